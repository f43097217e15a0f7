// Gives the core the entries of Pi's session, of which it keeps a copy.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

const PAGE_ENTRIES = 100;

/** The branch's next entries after the one with this id, or its first entries if it has no such id. */
export function entriesAfter({ sessionManager }: ExtensionContext, after: string | null) {
  const branch = sessionManager.getBranch();
  const start = branch.findLastIndex(({ id }) => id === after) + 1;
  const entries = branch.slice(start, start + PAGE_ENTRIES).map((entry) => {
    if (entry.type === "custom" && entry.customType !== "retype-archive") return { id: entry.id };
    return withoutImages(entry);
  });
  return { start, entries, isLast: start + PAGE_ENTRIES >= branch.length };
}

export function imagesOf({ sessionManager }: ExtensionContext, id: string) {
  const entry = Object(sessionManager.getEntry(id));
  const { content } = entry.message ?? entry;
  return Array.isArray(content) ? content.filter(({ type }) => type === "image") : [];
}

export function withoutImages(value: object): object {
  const json = JSON.stringify(value, (_, part) => (part?.type === "image" ? { type: "image" } : part));
  return JSON.parse(json);
}
