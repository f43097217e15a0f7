// Asks the core which old stages to archive, and applies its edits. Only a long conversation loads this.
import { isDeepStrictEqual } from "node:util";
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ContextEditEntryDraft, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../connection.ts";
import { withoutImages } from "./entries.ts";
import type { Archiving } from "./marks.ts";

export { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";

type Content = NonNullable<ContextEditEntryDraft["replacement"]>["content"];

/** A message's new blocks: a number keeps the block with that index, a string is new text. Null omits it. */
type Revision = (number | string)[] | null;

interface Planned {
  mark: Archiving;
  /** `stored` applies to the session's message, and `sent` to the request's. */
  edits: { id: string; stored: Revision; sent: Revision }[];
  /** Whether the edits make the conversation small enough for Pi not to compact it. */
  fits: boolean;
}

export interface Draft extends Planned {
  /** The request's messages, and the entries that make Pi send the same from then on. */
  messages: AgentMessage[];
  entries: ContextEditEntryDraft[];
}

/** Drafts an archiving of `request`, whose messages other extensions may already have changed. */
export async function draft(
  connection: Connection,
  ctx: ExtensionContext,
  params: { pi: object; forced: boolean },
  request?: AgentMessage[],
): Promise<Draft | "pruned" | null> {
  const { entries, messages } = ctx.sessionManager.buildSessionProjection();
  const stored = new Map(
    entries.flatMap(({ sourceEntry, messages }) =>
      messages.filter(({ role }) => role !== "system").map((message) => [sourceEntry.id, message] as const),
    ),
  );
  const sent = new Map((request ?? messages).map((message) => [identityOf(message), message]));
  const changed: Record<string, object | null> = {};
  for (const [id, message] of stored) {
    const copy = sent.get(identityOf(message));
    if (!isDeepStrictEqual(blocksOf(copy), blocksOf(message)))
      changed[id] = copy ? withoutImages(copy) : null;
  }
  const planned = await connection.ask<Planned | "pruned" | null>("archive", { ...params, changed });
  if (!planned || planned === "pruned") return planned;

  const revisions = new Map(
    planned.edits.map((edit) => [sent.get(identityOf(stored.get(edit.id))), edit.sent]),
  );
  return {
    ...planned,
    messages: (request ?? messages).flatMap((message) => {
      const revision = revisions.get(message);
      if (revision === undefined) return message;
      return revision ? ({ ...message, content: revised(message, revision) } as AgentMessage) : [];
    }),
    entries: planned.edits.map((edit) => ({
      type: "context_edit",
      targetId: edit.id,
      replacement: edit.stored && { content: revised(stored.get(edit.id), edit.stored) },
    })),
  };
}

function revised(message: AgentMessage | undefined, revision: (number | string)[]): Content {
  const blocks = blocksOf(message);
  return revision.map((text) =>
    typeof text === "number" ? blocks[text] : { type: "text", text },
  ) as Content;
}

function blocksOf(message: AgentMessage | undefined): object[] {
  const { content = [] } = Object(message);
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

/** A request holds copies of the session's messages, without the ids of their entries. */
function identityOf(message: AgentMessage | undefined): string {
  const { role, timestamp, toolCallId, customType, details } = Object(message);
  const [call] = role === "assistant" ? blocksOf(message).filter((block) => "id" in block) : [];
  return [role, timestamp, toolCallId, customType, customType && details?.id, call?.id].join(" ");
}
