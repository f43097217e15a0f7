// What the providers demand of a conversation's history. docs/archive.md has the rules.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Api, Model } from "@earendil-works/pi-ai";

/** Pi's own APIs, which get the whole history in each request. An extension's API may keep its own copy. */
const KNOWN_APIS = new Set([
  "anthropic-messages",
  "azure-openai-responses",
  "bedrock-converse-stream",
  "google-generative-ai",
  "google-interactions",
  "google-vertex",
  "mistral-conversations",
  "openai-codex-responses",
  "openai-completions",
  "openai-responses",
  "pi-messages",
]);
const MISTRAL = /mi[sx]tral|(code|dev|magi|mini)stral/i;

export function isKnownRoute(model: Model<Api> | undefined): model is Model<Api> {
  return KNOWN_APIS.has(model?.api ?? "");
}

/** Mistral refuses a user's message right after a tool result, so Retype's messages join that result. */
export function joinedToResults(messages: AgentMessage[], model: Model<Api> | undefined): AgentMessage[] {
  if (!MISTRAL.test(`${model?.api} ${model?.id}`)) return messages;
  const joined: AgentMessage[] = [];
  for (const message of messages) {
    const previous = joined.at(-1);
    const isOurs = message.role === "custom" && message.customType.startsWith("retype-");
    if (isOurs && previous?.role === "toolResult") {
      const { content } = message;
      previous.content.push(
        ...(typeof content === "string" ? [{ type: "text" as const, text: content }] : content),
      );
    } else joined.push(message);
  }
  return joined;
}
