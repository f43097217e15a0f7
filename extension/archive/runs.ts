// The conversation's runs as Pi's session has them. The session outlives their records.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { prepareArguments } from "../arguments.ts";
import { type ChangesView, changesOf, type Details, type RunView, STAGE_TOOL, textIn } from "../frames.ts";
import { repliesOf } from "../session.ts";

export interface StoredRun {
  id: string;
  code: string;
  texts: unknown;
  reply: string;
  diff: string;
  calls: RunView["calls"];
  /** The paths of the files that it changed. */
  changed: string[];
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
    const changes = run ? changesOf(run) : { files: [], fileCount: 0 };
    runs.set(id, {
      id,
      code: String(code),
      texts,
      reply: textIn(content),
      diff: diffOf(changes),
      calls: run?.calls ?? [],
      changed: changes.files.map(({ path }) => path),
    });
  }
  return [...runs.values()];
}

function diffOf({ files, fileCount }: ChangesView): string {
  const parts = files.map(({ path, diff, cutLines }) =>
    [path, diff, cutLines && `[${cutLines} lines of this diff were not kept]`].filter(Boolean).join("\n"),
  );
  if (fileCount > files.length) parts.push(`[${fileCount - files.length} more files were not kept]`);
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
