// The archive's own entries in Pi's session. What the model is sent changes only by Pi's `context_edit` entries.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export const ARCHIVE_ENTRY = "retype-archive";

export interface Archiving {
  event: "archived";
  /** The entries that left the context, the runs that they tell of, and their estimated size. */
  ids: string[];
  runs: string[];
  tokens: number;
  note: string;
  /** The entry to which the note is appended. */
  carrier: string;
}

export type Mark = Archiving | { event: "asked" } | { event: "refused"; error: string };

export interface Standing {
  /** By the id of its mark, oldest first. */
  archivings: Map<string, Archiving>;
  isForced: boolean;
  isStopped: boolean;
}

/** What the marks on a branch add up to. */
export function standingOf(branch: SessionEntry[]): Standing {
  const archivings = new Map<string, Archiving>();
  let [isAsked, isStopped] = [false, false];
  // A mark precedes its turn and its edits follow it, so a crash or a fork can come between the two.
  let unfinished: [string, Archiving] | undefined;
  for (const entry of branch) {
    if (entry.type === "custom" && entry.customType === ARCHIVE_ENTRY) {
      const mark = entry.data as Mark;
      unfinished = mark.event === "archived" ? [entry.id, mark] : undefined;
      isAsked = mark.event === "asked";
      isStopped = mark.event === "refused";
    } else if (entry.type === "context_edit" && unfinished?.[1].carrier === entry.targetId) {
      archivings.set(...unfinished);
      unfinished = undefined;
    } else if (entry.type === "message" && entry.message.role === "assistant") {
      isAsked &&= !isAnswered(entry.message);
    }
  }
  return { archivings, isForced: isAsked || unfinished !== undefined, isStopped };
}

/** Pi sends the model no message that failed or was interrupted. */
export function isAnswered({ stopReason }: { stopReason: string }): boolean {
  return stopReason !== "error" && stopReason !== "aborted";
}
