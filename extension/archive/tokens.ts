// Estimates sizes as the policy's `tokens_in` does, so that no text needs to travel to the core.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ProjectedSessionEntry } from "@earendil-works/pi-coding-agent";

const BYTES_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 1500;
const SAMPLE_TOKENS = 5000;
const LARGEST_CORRECTION = 3;

export function tokensIn(message: AgentMessage | string): number {
  if (typeof message === "string") return Math.round(Buffer.byteLength(message) / BYTES_PER_TOKEN);
  if (!("content" in message)) return tokensIn("summary" in message ? message.summary : message.output);
  if (typeof message.content === "string") return tokensIn(message.content);
  let tokens = 0;
  for (const block of message.content ?? []) {
    if (block.type === "image") tokens += IMAGE_TOKENS;
    else if (block.type === "toolCall") tokens += tokensIn(JSON.stringify(block.arguments ?? {}));
    else tokens += tokensIn(block.type === "text" ? block.text : block.thinking);
  }
  // Providers show only a summary of the reasoning that they are sent back.
  const hasReasoning =
    message.role === "assistant" && message.content?.some(({ type }) => type === "thinking");
  return hasReasoning ? Math.max(tokens, message.usage.output) : tokens;
}

/**
 * By what factor the provider counts more than the estimate, as it does for numbers and for hidden reasoning.
 * It compares how much the requests have grown since the history last changed.
 */
export function correctionFor(context: ProjectedSessionEntry[]): number {
  const [first] = context;
  const compactedAt = first?.sourceEntry.type === "compaction" ? Date.parse(first.sourceEntry.timestamp) : 0;
  const start = context.findLastIndex(({ sourceEntry }) => sourceEntry.type === "context_edit") + 1;
  const requests: { counted: number; estimated: number }[] = [];
  let estimated = 0;
  for (const message of context.slice(start).flatMap(({ messages }) => messages)) {
    if (message.role === "assistant" && message.timestamp > compactedAt) {
      const counted = message.usage.input + message.usage.cacheRead + message.usage.cacheWrite;
      if (counted > 0) requests.push({ counted, estimated });
    }
    estimated += tokensIn(message);
  }
  const [earliest, latest] = [requests[0], requests.at(-1)];
  if (!earliest || !latest || latest.estimated - earliest.estimated < SAMPLE_TOKENS) return 1;
  const factor = (latest.counted - earliest.counted) / (latest.estimated - earliest.estimated);
  return Math.min(Math.max(1, factor), LARGEST_CORRECTION);
}
