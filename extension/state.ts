// `state` in Pi's session: each stage's changes are one entry, so that it follows the branch.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Entries } from "./session.ts";

/** `stored` names, for each large value, the run whose record holds it. */
export function stateOf(ctx: ExtensionContext) {
  const branch = new Set<string | null>(ctx.sessionManager.getBranch().map((entry) => entry.id));
  const [values, stored] = [new Map<string, unknown>(), new Map<string, string>()];
  for (const entry of ctx.sessionManager.getEntries()) {
    if (entry.type !== "custom" || entry.customType !== "retype-state") continue;
    const change = entry.data as Entries["retype-state"];
    if (!branch.has(change.anchor)) continue;
    for (const key of [...change.removals, ...Object.keys(change.stored ?? {})]) values.delete(key);
    for (const key of [...change.removals, ...Object.keys(change.changes)]) stored.delete(key);
    for (const [key, value] of Object.entries(change.changes)) values.set(key, value);
    for (const [key, runId] of Object.entries(change.stored ?? {})) stored.set(key, runId);
  }
  return { values: Object.fromEntries(values), stored: Object.fromEntries(stored) };
}
