// Adds the archive's note, and the files that stages changed, to what Pi's compaction summarises.
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import { changesOf } from "../frames.ts";
import { runsOf } from "../session.ts";
import { ARCHIVE_ENTRY, latestArchiving } from "./marks.ts";

export function complete(
  { preparation, branchEntries }: SessionBeforeCompactEvent,
  ctx: ExtensionContext,
): void {
  // Pi's own list lacks the changes of archived stages and of jobs, and those with large arguments.
  for (const { run } of runsOf(ctx).values()) {
    for (const { path } of run ? changesOf(run).files : []) preparation.fileOps.edited.add(path);
  }
  // Pi shows its summariser only the start of a tool result, and the note stands at the end of one.
  const note = latestArchiving(branchEntries)?.note;
  const { messagesToSummarize, turnPrefixMessages } = preparation;
  const summarized = messagesToSummarize.length > 0 ? messagesToSummarize : turnPrefixMessages;
  if (!note) return;
  summarized.push({
    role: "custom",
    customType: ARCHIVE_ENTRY,
    content: note,
    display: false,
    timestamp: Date.now(),
  });
}
