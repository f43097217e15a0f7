// Describes Pi's context to the archive's policy, which is in the core: the kinds and sizes of its entries.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Api, Model, ToolCall } from "@earendil-works/pi-ai";
import type { ProjectedSessionEntry, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Details, JOB_TOOL, STAGE_TOOL } from "../frames.ts";
import { JOB_MESSAGE } from "../session.ts";
import { isAnswered, type Standing } from "./marks.ts";
import { hasOpeningReasoning } from "./routes.ts";
import { correctionFor, tokensIn } from "./tokens.ts";

const RUN_ID = /\b[a-z]\d{6}\b/g;

/** `Entry` in src/pi_retype/archive/entries.py. */
export interface Entry {
  id: string;
  kind: "user" | "calls" | "result" | "report" | "answer" | "note" | "other";
  tokens: number;
  pinned?: boolean;
  /** The runs that a stage recalls. The core adds the files that it read. */
  reads?: string[];
  run?: string | null;
  archived?: boolean;
}

export function entriesOf(
  context: ProjectedSessionEntry[],
  { archivings }: Standing,
  runs: Map<string, Details>,
): Entry[] {
  const archived = new Set([...archivings.values()].flatMap(({ ids }) => ids));
  const latestNote = [...archivings.keys()].at(-1);
  const entries: Entry[] = [];
  let openings: Entry[] = [];
  let calls: ToolCall[] = [];
  for (const { sourceEntry: stored, messages } of context) {
    const { id } = stored;
    const note = archivings.get(id)?.note;
    if (note) entries.push({ id, kind: "note", tokens: tokensIn(note), archived: id !== latestNote });
    const message = archived.has(id) ? messageOf(stored) : messages.at(-1);
    if (!isSent(message)) continue;

    const entry = { id, ...describe(message, stored, runs), archived: archived.has(id) };
    if (message.role === "assistant") calls = message.content.filter((block) => block.type === "toolCall");
    if (message.role === "toolResult")
      entry.reads = recalledBy(calls.find(({ id }) => id === message.toolCallId));
    if (entry.kind === "answer") openings = [];
    const opens =
      entry.kind === "calls" && entries.findLast(({ kind }) => kind !== "note")?.kind !== "result";
    if (opens && message.role === "assistant" && hasOpeningReasoning(message)) openings.push(entry);
    entries.push(entry);
  }
  for (const entry of openings) entry.pinned = true;
  const correction = correctionFor(context);
  return entries.map((entry) => ({ ...entry, tokens: Math.round(entry.tokens * correction) }));
}

function describe(
  message: AgentMessage,
  stored: SessionEntry,
  runs: Map<string, Details>,
): Omit<Entry, "id"> {
  if (message.role === "assistant") {
    const tools = message.content.flatMap((block) => (block.type === "toolCall" ? block.name : []));
    const pinned = tools.some((name) => name !== STAGE_TOOL && name !== JOB_TOOL);
    return { kind: tools.length > 0 ? "calls" : "answer", tokens: tokensIn(message), pinned };
  }
  const tokens = tokensIn(messageOf(stored) ?? message); // without a note that it carries
  const isReport = message.role === "custom" && message.customType === JOB_MESSAGE;
  if (!isReport && message.role !== "toolResult")
    return { kind: message.role === "user" ? "user" : "other", tokens };

  const isOurs = message.role !== "toolResult" || [STAGE_TOOL, JOB_TOOL].includes(message.toolName);
  const { id: run, keep }: Details = isOurs ? Object(message.details) : {};
  const isOpenJob = runs.get(run ?? "")?.run?.status === "running";
  return { kind: isReport ? "report" : "result", tokens, run, pinned: keep || isOpenJob };
}

function recalledBy(call: ToolCall | undefined): string[] {
  const code = String(call?.arguments.code);
  return (code.includes("recall") && code.match(RUN_ID)) || [];
}

/** Whether it is part of the conversation that the model reads, and not of its prompt. */
export function isSent(message: AgentMessage | undefined): message is AgentMessage {
  return message?.role === "assistant"
    ? isAnswered(message)
    : message !== undefined && message.role !== "system";
}

/** As it was before any edit. */
export function messageOf(entry: SessionEntry): AgentMessage | undefined {
  if (entry.type === "message") return entry.message;
  if (entry.type === "custom_message")
    return { ...entry, role: "custom", timestamp: Date.parse(entry.timestamp) };
}

/** Seconds since the provider's cache was last used or warmed, or null if this model has none yet. */
export function idleSeconds(branch: SessionEntry[], model: Model<Api>): number | null {
  for (const entry of branch.toReversed()) {
    if (entry.type === "usage" && entry.kind === "cache_warm")
      return (Date.now() - Date.parse(entry.timestamp)) / 1000;
    if (entry.type !== "message" || entry.message.role !== "assistant" || !isAnswered(entry.message))
      continue;
    const { provider, model: id, timestamp } = entry.message;
    return provider === model.provider && id === model.id ? (Date.now() - timestamp) / 1000 : null;
  }
  return null;
}

export function pricesOf({ cost, promptCache }: Model<Api>) {
  return {
    input: cost.input,
    output: cost.output,
    cache_read: cost.cacheRead,
    cache_write: cost.cacheWrite,
    cache_seconds: promptCache?.[process.env.PI_CACHE_RETENTION === "long" ? "long" : "short"],
  };
}
