// `/retype [id|cancel id|undo id|redo|diff all|archive|on|off]`. Of what it shows, only an undo reaches the model.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Archive } from "./archive/index.ts";
import type { Connection } from "./connection.ts";
import { type Overview, REPORT_ENTRY, type Report, type RunReport, type RunView, textIn } from "./frames.ts";
import type { Jobs } from "./jobs.ts";
import type { Loadout } from "./loadout.ts";
import { loadBlocks } from "./render/index.ts";
import { repliesOf, runsOf } from "./session.ts";
import { addUndo } from "./undoing.ts";

const USAGE =
  "Use /retype alone, or with <id>, cancel <id>, undo [id], redo, diff [all], archive, on or off.";
const LISTED_RUNS = 100;
const SUMMARY_CHARS = 160;

export function addCommand(
  pi: ExtensionAPI,
  connection: Connection,
  loadout: Loadout,
  jobs: Jobs,
  archive: Archive,
): void {
  const undo = addUndo(pi, connection);
  pi.registerCommand("retype", {
    description:
      "List, show or cancel runs, undo or diff a request, archive old runs, or switch Retype on or off",
    getArgumentCompletions: complete,
    handler: (line, ctx) =>
      handle(line.split(/\s+/).filter(Boolean), ctx).catch((error) => {
        if (connection.ctx) connection.notify(error.message);
      }),
  });

  async function handle(words: string[], ctx: ExtensionContext): Promise<void> {
    const [first, second] = words;
    const takesWord = first === "cancel" || first === "undo" || (first === "diff" && second === "all");
    if (words.length > (takesWord ? 2 : 1)) throw new Error(USAGE);
    if (first === undefined) return show(await overview(ctx), ctx);
    if (first === "cancel") return cancel(second, ctx);
    if (first === "undo" || first === "redo") return void (await undo(first, second, ctx));
    if (first === "diff") return show(await connection.ask("diff", { of_all: !!second }), ctx);
    if (first === "archive") return archiveNow(ctx);
    if (first === "on" || first === "off") return switchTo(first === "on", ctx);
    const found = await lookUp(first, ctx);
    if (!found) throw new Error(`No such run: ${first.slice(0, 40)}. ${USAGE}`);
    await show(found, ctx);
  }

  async function switchTo(on: boolean, ctx: ExtensionContext): Promise<void> {
    await loadout.switch(on, ctx);
    if (on && !loadout.isOn) throw new Error("retype is not among Pi's active tools. See --tools.");
    const state = on ? "on" : "off: the model calls Pi's tools directly";
    say(`Retype is ${state} in this conversation.${on ? "" : archive.warning(ctx)}`, ctx);
  }

  async function archiveNow(ctx: ExtensionContext): Promise<void> {
    const tokens = await archive.ask(ctx);
    if (!tokens) return say("Nothing to archive: the latest stages always stay.", ctx);
    say(
      `From the next request on, ${(await loadBlocks()).aboutTokens(tokens)} of old stages are archived.`,
      ctx,
    );
  }

  async function cancel(given: string | undefined, ctx: ExtensionContext): Promise<void> {
    const running = jobs.view.running.map(({ id }) => id);
    const id = given ?? (running.length === 1 ? running[0] : undefined);
    if (id && (await connection.ask("cancel_job", { id }))) return say(`Cancelled job ${id}.`, ctx);
    const problem = id ? `${id.slice(0, 40)} is not a running job.` : "cancel needs a job's id.";
    throw new Error(`${problem} Running: ${running.join(", ") || "none"}.`);
  }

  /** Prefers the session's view of an ended run, which is there even if the record was deleted. */
  async function lookUp(id: string, ctx: ExtensionContext): Promise<RunReport | undefined> {
    const found = await connection.ask<RunReport | null>("look_up", { id });
    const { content = "", details } = repliesOf(ctx).findLast((reply) => reply.details?.id === id) ?? {};
    const stored = details?.run;
    if (stored && stored.status !== "running") return { ...found, run: stored, reply: textIn(content) };
    return found ?? (stored ? { run: { ...stored, status: "interrupted" }, reply: "" } : undefined);
  }

  async function overview(ctx: ExtensionContext): Promise<Overview> {
    const stored = runsOf(ctx);
    const isOn = loadout.isOn;
    const runs: RunView[] = [];
    for (const id of new Set([...stored.keys(), ...jobs.view.running.map((job) => job.id)])) {
      const known = stored.get(id)?.run;
      const run = known && known.status !== "running" ? known : (await lookUp(id, ctx))?.run;
      if (run) runs.push(run);
    }
    const listed = runs.filter(
      (run, index) => run.status === "running" || index >= runs.length - LISTED_RUNS,
    );
    return {
      isOn,
      runs: listed.map((run) => {
        const { id, status, job, seconds, callCount } = run;
        return { id, status, job, seconds, callCount, summary: summaryOf(run) };
      }),
      stages: runs.length,
      calls: runs.reduce((total, run) => total + run.callCount, 0),
      archive: await archive.totals(ctx),
    };
  }

  async function show(report: Report, ctx: ExtensionContext): Promise<void> {
    if (ctx.mode === "tui") pi.appendEntry(REPORT_ENTRY, report);
    else say((await loadBlocks()).reportAsText(report, ctx.ui.theme), ctx);
  }

  async function complete(typed: string) {
    const { inertLine } = await loadBlocks();
    const { ctx } = connection;
    if (!ctx) return null;
    const stored = [...runsOf(ctx)].reverse();
    const runs = stored.map(([id, { run }]) => [id, run ? summaryOf(run) : ""]);
    const undoable = stored.flatMap(([id, { run }]) =>
      run?.changes && typed.startsWith("undo ") ? [[`undo ${id}`, summaryOf(run)]] : [],
    );
    const choices = [
      ...jobs.view.running.map(({ id, title }) => [`cancel ${id}`, title]),
      ["undo", "Take back what the latest request changed"],
      ...undoable,
      ["redo", "Take back the latest undo"],
      ["diff", "Show what the latest request changed"],
      ["diff all", "Show what this conversation has changed"],
      ["archive", "Take old stages out of the model's context now"],
      ["on", "The model works through stages"],
      ["off", "The model calls Pi's tools directly"],
      ...runs,
    ];
    // Offer nothing for a complete argument: with the list open, Enter would not send the line.
    if (choices.some(([value]) => value === typed)) return null;
    return choices
      .map(([value = "", text = ""]) => ({ value, label: value, description: inertLine(text) }))
      .filter(({ value }) => value.startsWith(typed));
  }
}

function say(text: string, ctx: ExtensionContext): void {
  if (ctx.hasUI) ctx.ui.notify(text, "info");
  else console.error(text);
}

/** A run in one line: its calls, which say more than the start of its code. */
function summaryOf({ calls, callCount, toolCounts, title }: RunView): string {
  const parts =
    callCount <= 3
      ? calls.map(({ name, target }) => `${name} ${target}`)
      : toolCounts.map(([name, times]) => (times > 1 ? `${name} ×${times}` : name));
  return parts.join(", ").slice(0, SUMMARY_CHARS) || title;
}
