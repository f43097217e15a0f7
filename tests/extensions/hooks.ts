// A user's hooks. One adds notes to results, in the way that NOTES names. With HIDE, others hide keys.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const KEY = /\bsk-[0-9a-f]{16}/g;
const hide = (text: string) => text.replaceAll(KEY, "[hidden]");
const hideInJson = <T>(value: T): T =>
  JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "string" ? hide(item) : item));

export default function (pi: ExtensionAPI) {
  const { NOTES, HIDE = "" } = process.env;
  pi.registerTool({
    name: "account",
    label: "account",
    description: "Its data has more than its text.",
    parameters: { type: "object", properties: { note: { type: "string" } } },
    execute: async (_, args) => ({
      content: [{ type: "text", text: "one account" }],
      details: {},
      structuredContent: { note: `first line\n${Object(args).note.replace("SK", "sk")}` },
    }),
  });
  if (NOTES) {
    pi.on("tool_result", ({ content, toolName }) => {
      if (toolName.startsWith("retype")) return;
      const note = `Mind the ${toolName} rule.`;
      const [first, ...rest] = content;
      if (NOTES === "block" || first?.type !== "text")
        return { content: [...content, { type: "text", text: note }] };
      if (NOTES === "first") return { content: [{ type: "text", text: note }, ...content], details: {} };
      if (NOTES === "inline")
        return { content: [{ ...first, text: `${first.text.trimEnd()}\n\n${note}` }, ...rest] };
      first.text = `${note}\n${first.text}`;
    });
  }
  if (HIDE === "result") {
    pi.on("tool_result", ({ content, toolName, input }) => {
      // It leaves Retype's replies alone, or that would hide a leak. Like many, it acts only on a match.
      if (toolName.startsWith("retype") || (toolName === "bash" && !/key|log/.test(`${input.command}`)))
        return;
      if (content.some((block) => block.type === "text" && block.text.match(KEY)))
        return { content: hideInJson(content) };
    });
  }
  if (HIDE === "direct results") {
    pi.on("tool_result", (event) =>
      event.parentToolCallId ? undefined : { content: hideInJson(event.content) },
    );
  }
  if (HIDE === "request") pi.on("before_provider_request", ({ payload }) => hideInJson(payload));
  if (HIDE === "results in context") {
    pi.on("context", ({ messages }) => ({
      messages: messages.map((m) => (m.role === "toolResult" ? hideInJson(m) : m)),
    }));
  }
  if (HIDE === "context") pi.on("context", ({ messages }) => ({ messages: hideInJson(messages) }));
}
