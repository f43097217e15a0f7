// Joins the parts of the extension, and registers the two tools.
import { readFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Archive } from "./archive/index.ts";
import { ANY_TEXT, adaptRequests, prepareArguments } from "./arguments.ts";
import { Asking } from "./asking.ts";
import { addCommand } from "./command.ts";
import { Connection } from "./connection.ts";
import type { Core } from "./core.ts";
import { JOB_TOOL, STAGE_TOOL } from "./frames.ts";
import { Jobs } from "./jobs.ts";
import { Loadout } from "./loadout.ts";
import { addDrawing } from "./render/index.ts";
import { addSignatures } from "./signatures.ts";
import { announceStages, Stages } from "./stages.ts";

const PARAMETERS = new URL("../src/pi_retype/parameters.json", import.meta.url);
const ENDINGS = { quit: "Pi exited.", reload: "Pi reloaded its extensions." };

export function register(pi: ExtensionAPI, starting?: Promise<Core>): void {
  const connection = new Connection(starting);
  pi.on("session_start", (_, ctx) => connection.begin(ctx));
  connection.on("notice", ({ text }) => connection.notify(text));

  const loadout = new Loadout(pi, connection);
  const stages = new Stages(pi, connection, loadout, new Asking(pi));
  announceStages(pi, connection);
  addSignatures(pi, connection, loadout);
  const jobs = new Jobs(pi, connection, () => stages.terminated);
  const renderersOf = addDrawing(pi, connection, () => loadout.rawSourceGuide?.language ?? "typescript");
  adaptRequests(pi, () => loadout.rawSourceGuide);
  addCommand(pi, connection, loadout, jobs, new Archive(pi, connection, loadout));

  const parameters = JSON.parse(readFileSync(PARAMETERS, "utf8"));
  for (const name of [STAGE_TOOL, JOB_TOOL]) {
    pi.registerTool({
      name,
      label: name,
      ...renderersOf(name),
      description: "Retype", // a placeholder until the core has given the real description
      promptSnippet: name === STAGE_TOOL ? "calls the tools" : undefined,
      parameters: parameters[name],
      prepareArguments,
      constrainedSampling: name === STAGE_TOOL ? ANY_TEXT : undefined,
      exposure: "model-only",
      executionMode: "sequential",
      // Before 1.10, Pi cannot tell which servers are connecting, and must wait for all of them itself.
      reachesTools: () => ("getPendingNamespaces" in pi ? [] : "all"),
      prepareLoadout: (tools) => loadout.prepare(tools),
      execute: (_, args, signal, onUpdate, ctx) => stages.call(name, args, signal, onUpdate, ctx),
    });
  }

  pi.on("session_shutdown", async ({ reason }) => {
    try {
      await jobs.close(ENDINGS[reason as keyof typeof ENDINGS] ?? "The user left the conversation.");
    } finally {
      connection.close();
    }
  });
}
