// Before 1.3, Pi resumes a conversation with its default tools, and not with those that it had.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { JOB_TOOL, STAGE_TOOL } from "../frames.ts";
import { latest } from "../session.ts";

const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];

/** The built-in tools that are active until someone narrows them, and Retype's own. */
export function initialTools(pi: ExtensionAPI): string[] {
  const names = [...DEFAULT_TOOLS, STAGE_TOOL, JOB_TOOL];
  return pi.getAllTools().flatMap(({ name }) => (names.includes(name) ? name : []));
}

export function keepSearchToolsOnResume(pi: ExtensionAPI): void {
  pi.on("session_start", ({ reason }, ctx) => {
    const active = pi.getActiveTools();
    const isNarrowed = [STAGE_TOOL, ...initialTools(pi)].some((name) => !active.includes(name));
    if (reason === "reload" || isNarrowed || latest(ctx, "retype-switch")?.on === false) return;
    const added = latest(ctx, "retype-tools")?.added;
    if (added) pi.setActiveTools([...new Set([...active, ...added])]);
  });
}
