// The archive's own entries in Pi's session. What the model is sent changes only by Pi's `context_edit` entries.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";

export const ARCHIVE_ENTRY = "retype-archive";

/** The fields that the extension reads. src/pi_retype/hosts/pi/archiving writes them all. */
export interface Archiving {
  event: "archived";
  /** The runs that were taken out of the model's context. `tokens` estimates all that was taken out. */
  runs: string[];
  tokens: number;
  /** The answers and messages that were shortened, by id. */
  cuts?: Record<string, number>;
  note: string;
}

export type Mark = Archiving | { event: "asked" } | { event: "refused"; error: string };

export function latestArchiving(branch: SessionEntry[]): Archiving | undefined {
  return branch
    .flatMap((entry) =>
      entry.type === "custom" && entry.customType === ARCHIVE_ENTRY ? [entry.data as Mark] : [],
    )
    .findLast((mark) => mark.event === "archived");
}
