// What Retype keeps in Pi's session, so that it survives a resume and follows the branch.
import type { CustomMessageEntry, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Details, JOB_TOOL, STAGE_TOOL, type StateChange } from "./frames.ts";

export const JOB_MESSAGE = "retype-job";

export interface Entries {
  /** `anchor` is the entry at which the stage was sent. Its job may end while another branch is open. */
  "retype-state": StateChange & { anchor: string | null; stored?: Record<string, string> };
  /** The one-line descriptions of servers that the prompt has given, by the server's name. */
  "retype-servers": Record<string, string>;
  "retype-run": { id: string };
  "retype-switch": { on: boolean };
  /** Which of Pi's search tools Retype activates, and whether they are active from here on. */
  "retype-tools": { added: string[]; active: boolean };
}

export function store<Type extends keyof Entries>(pi: ExtensionAPI, type: Type, data: Entries[Type]): void {
  pi.appendEntry(type, data);
}

export function latest<Type extends keyof Entries>(ctx: ExtensionContext, type: Type) {
  const entry = ctx.sessionManager.getBranch().findLast((e) => e.type === "custom" && e.customType === type);
  return entry?.type === "custom" ? (entry.data as Entries[Type]) : undefined;
}

/** Whether the search tools were active at the branch's last request, whose tools Pi restores. */
export function hadSearchTools(ctx: ExtensionContext): boolean | undefined {
  let active = false;
  let atLastRequest: boolean | undefined;
  for (const entry of ctx.sessionManager.getBranch()) {
    if (entry.type === "message" && entry.message.role === "assistant") atLastRequest = active;
    if (entry.type !== "custom" || entry.customType !== "retype-tools") continue;
    ({ active } = entry.data as Entries["retype-tools"]);
  }
  return atLastRequest;
}

/** All that Retype has sent the model on this branch. */
export function repliesOf(ctx: ExtensionContext) {
  return ctx.sessionManager.getBranch().flatMap((entry): object[] => {
    if (entry.type === "custom_message") return entry.customType === JOB_MESSAGE ? [entry] : [];
    if (entry.type !== "message" || entry.message.role !== "toolResult") return [];
    return [STAGE_TOOL, JOB_TOOL].includes(entry.message.toolName) ? [entry.message] : [];
  }) as Pick<CustomMessageEntry<Details>, "content" | "details">[];
}

/** The last that the model was told of each run on this branch, oldest run first. */
export function runsOf(ctx: ExtensionContext): Map<string, Details> {
  return new Map(repliesOf(ctx).flatMap(({ details }) => (details?.id ? [[details.id, details]] : [])));
}
