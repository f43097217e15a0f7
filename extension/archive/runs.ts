// The conversation's runs as Pi's session has them. The session outlives their records.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { prepareArguments } from "../arguments.ts";
import { type Details, type RunView, STAGE_TOOL, textIn } from "../frames.ts";
import { repliesOf } from "../session.ts";

export interface StoredRun {
  id: string;
  code: string;
  texts: unknown;
  reply: string;
  diff: string;
  calls: RunView["calls"];
}

/** All on this branch or only `ids`, oldest first. */
export function storedRuns(ctx: ExtensionContext, ids?: string[]): StoredRun[] {
  const stages = stagesOf(ctx);
  const runs = new Map<string, StoredRun>();
  for (const { content, details } of repliesOf(ctx)) {
    const { id, run } = details ?? {};
    // `retype_job` can give a run's id again, with nothing new.
    if (!id || (ids && !ids.includes(id)) || (runs.has(id) && !run)) continue;
    const { code = "", texts = {} } = prepareArguments(stages.get(id));
    const diff = run ? diffOf(run) : "";
    runs.set(id, { id, code: String(code), texts, reply: textIn(content), diff, calls: run?.calls ?? [] });
  }
  return [...runs.values()];
}

export function changesOf({ calls }: RunView) {
  return calls
    .filter(({ added, removed }) => added || removed)
    .map((call) => ({ ...call, path: call.target }));
}

function diffOf(run: RunView): string {
  const parts = changesOf(run).map(({ path, diff, cutLines }) =>
    [path, diff, cutLines && `[${cutLines} lines of this diff were not kept]`].filter(Boolean).join("\n"),
  );
  return parts.join("\n\n");
}

/** What the model sent, by the id of the run that it opened. */
function stagesOf(ctx: ExtensionContext) {
  const sent = new Map<string, Record<string, unknown>>();
  const stages = new Map<string, Record<string, unknown> | undefined>();
  for (const entry of ctx.sessionManager.getBranch()) {
    const message = entry.type === "message" ? entry.message : undefined;
    for (const block of message?.role === "assistant" ? message.content : []) {
      if (block.type === "toolCall") sent.set(block.id, block.arguments);
    }
    if (message?.role !== "toolResult" || message.toolName !== STAGE_TOOL) continue;
    const { id }: Details = Object(message.details);
    if (id) stages.set(id, sent.get(message.toolCallId));
  }
  return stages;
}
