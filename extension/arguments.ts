// The forms in which models send a stage: JSON, or plain source where the provider has tools that take text.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { JOB_TOOL, STAGE_TOOL } from "./frames.ts";

/** Pi declares the tool as taking plain text to the models that allow it, and puts that text in `code`. */
export const ANY_TEXT: ToolDefinition["constrainedSampling"] = {
  type: "grammar",
  variants: { openai_lark: "start: /[\\s\\S]+/" },
};

/** A tool in a request to one of OpenAI's APIs. Chat Completions nests the fields under `custom`. */
interface Declaration {
  type?: string;
  name?: string;
  description?: string;
  strict?: boolean | null;
  custom?: Declaration;
}

interface Payload {
  tools?: Declaration[];
  input?: { tools?: Declaration[] }[];
}

/** Some models send null for what they leave out, and `texts` as a JSON string or as "". */
export function prepareArguments(args: unknown): Record<string, unknown> {
  const given = Object.fromEntries(Object.entries(Object(args)).filter(([, value]) => value !== null));
  if (typeof given.texts !== "string") return given;
  try {
    return { ...given, texts: JSON.parse(given.texts.trim() || "{}") ?? {} };
  } catch {
    return given; // Pi's validation reports the error
  }
}

/** Writes a stage's arguments as plain source, which the core's raw_source.py parses. */
function asRawSource({ code, texts = {}, timeout_ms }: Record<string, unknown>, language: string): string {
  const timeout = timeout_ms ? [`${language === "python" ? "#" : "//"} timeout_ms: ${timeout_ms}`] : [];
  const blocks = Object.entries(Object(texts)).map(
    ([name, text]) => `<<<${name}\n${String(text).replace(/\n$/, "")}\n>>>${name}`,
  );
  return [...timeout, code ?? "", ...blocks].join("\n");
}

/** How to write texts and the timeout inside the source, and in which language. */
export interface RawSourceGuide {
  text: string;
  language: string;
}

export function adaptRequests(pi: ExtensionAPI, guide: () => RawSourceGuide | undefined): void {
  // Only the request shows which form the model gets: a router may choose another model for each.
  pi.on("before_provider_request", ({ payload }) => {
    const { tools = [], input } = payload as Payload;
    const added = Array.isArray(input) ? input.flatMap((item) => item.tools ?? []) : [];
    for (const declaration of [...tools, ...added]) {
      const tool = declaration.custom ?? declaration;
      if (tool.name !== STAGE_TOOL && tool.name !== JOB_TOOL) continue;
      // With `strict: null` the provider chooses, and may make every optional argument required.
      if (tool.strict === null) tool.strict = false;
      const takesText = declaration.type === "custom" && tool.name === STAGE_TOOL;
      if (takesText) tool.description = `${tool.description}\n${guide()?.text ?? ""}`;
    }
  });
  // Pi replays only the `code` of another model's stages, which would hide what they wrote.
  pi.on("context", ({ messages }, ctx) => {
    if (Object(ctx.model?.compat).supportsOpenAIGrammarTools !== true) return;
    for (const block of messages.flatMap((message) =>
      message.role === "assistant" ? message.content : [],
    )) {
      if (block.type !== "toolCall" || block.name !== STAGE_TOOL) continue;
      block.arguments = { code: asRawSource(prepareArguments(block.arguments), guide()?.language ?? "") };
    }
  });
}
