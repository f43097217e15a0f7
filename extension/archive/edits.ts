// Turns the policy's plan into edits: for the request that is being sent, and then for Pi's session.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ContextEditEntryDraft, ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";
import { textIn } from "../frames.ts";
import { isSent, messageOf } from "./entries.ts";
import type { Archiving } from "./marks.ts";
import { losesReasoning } from "./routes.ts";
import { tokensIn } from "./tokens.ts";

const PRUNED_FROM_TOKENS = 200;

type Content = NonNullable<ContextEditEntryDraft["replacement"]>["content"];
type Block = Exclude<Content, string>[number];

export interface Edit {
  id: string;
  message: AgentMessage;
  /** Null omits the message. A function, so that what other extensions changed in the request stays changed. */
  revise: ((content: Block[]) => Block[]) | null;
}

/** The first tool result after what goes. A user's message carries the note only if no result is left. */
export function carrierOf(context: ProjectedSessionEntry[], ids: string[]): string | undefined {
  const going = new Set(ids);
  const last = context.findLastIndex(({ sourceEntry, messages }) => messages[0] && going.has(sourceEntry.id));
  const staying = (role: string) => (entry: ProjectedSessionEntry) =>
    entry.messages[0]?.role === role && !going.has(entry.sourceEntry.id);
  const carrier =
    context.slice(last).find(staying("toolResult")) ??
    context.findLast(staying("toolResult")) ??
    context.findLast(staying("user"));
  return carrier?.sourceEntry.id;
}

export function editsOf(context: ProjectedSessionEntry[], archiving: Archiving, earlier?: Archiving): Edit[] {
  const going = new Set(archiving.ids);
  const lastAnswer = context.findLastIndex(
    ({ messages: [message] }) =>
      isSent(message) &&
      message.role === "assistant" &&
      !message.content.some(({ type }) => type === "toolCall"),
  );
  const edits: Edit[] = [];
  let previous: AgentMessage | undefined;
  for (const [index, { sourceEntry, messages }] of context.entries()) {
    const { id } = sourceEntry;
    const [message] = messages;
    if (!isSent(message)) continue;
    if (going.has(id)) {
      // A job's reply that woke the model opens a turn, and Gemini refuses calls that follow an answer.
      const wokeModel = message.role === "custom" && previous?.role === "assistant";
      edits.push({ id, message, revise: wokeModel ? firstLine : null });
    } else if (id === archiving.carrier || id === earlier?.carrier) {
      const notes = id === archiving.carrier ? [noteBlock(archiving)] : [];
      const isOldNote = (block: Block) =>
        earlier && block.type === "text" && block.text === noteBlock(earlier).text;
      edits.push({ id, message, revise: (content) => [...content.filter((b) => !isOldNote(b)), ...notes] });
    } else if (
      message.role === "assistant" &&
      losesReasoning(message, index <= lastAnswer, edits.length > 0)
    ) {
      edits.push({ id, message, revise: (content) => content.filter(({ type }) => type !== "thinking") });
    }
    previous = message;
  }
  return edits;
}

export function applied(edits: Edit[], messages: AgentMessage[]): AgentMessage[] {
  const revisions = new Map(edits.map(({ message, revise }) => [identityOf(message), revise]));
  return messages.flatMap((message) => {
    const revise = revisions.get(identityOf(message));
    if (revise === undefined) return message;
    return revise ? ({ ...message, content: revise(blocksOf(message)) } as AgentMessage) : [];
  });
}

export function asEntries(edits: Edit[]): ContextEditEntryDraft[] {
  return edits.map(({ id, message, revise }) => ({
    type: "context_edit",
    targetId: id,
    replacement: revise && { content: revise(blocksOf(message)) as Content },
  }));
}

/** Whether the request lacks most of some tool result that the archive has not taken. */
export function isPrunedByOthers(
  context: ProjectedSessionEntry[],
  sent: AgentMessage[],
  archivings: Archiving[],
): boolean {
  const archived = new Set(archivings.flatMap(({ ids }) => ids));
  const results = sent.filter(({ role }) => role === "toolResult");
  const sizes = new Map(results.map((message) => [identityOf(message), tokensIn(message)]));
  return context.some(({ sourceEntry }) => {
    const message = messageOf(sourceEntry);
    if (message?.role !== "toolResult" || archived.has(sourceEntry.id)) return false;
    const tokens = tokensIn(message);
    return tokens >= PRUNED_FROM_TOKENS && (sizes.get(identityOf(message)) ?? 0) < tokens / 2;
  });
}

/** A request holds copies of the session's messages, without the ids of their entries. */
function identityOf(message: AgentMessage): string {
  const parts: unknown[] = [message.role, message.timestamp];
  if (message.role === "toolResult") parts.push(message.toolCallId);
  if (message.role === "custom") parts.push(message.customType, Object(message.details).id);
  if (message.role === "assistant")
    parts.push(message.content.find((block) => block.type === "toolCall")?.id);
  return parts.join(" ");
}

function blocksOf(message: AgentMessage): Block[] {
  const { content } = message as { content: Content };
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function noteBlock({ note }: Archiving) {
  return { type: "text" as const, text: `\n${note}` };
}

function firstLine(content: Block[]): Block[] {
  const [line] = textIn(content.filter((block) => block.type === "text")).split("\n", 1);
  return [{ type: "text", text: `${line} [archived]` }];
}
