// Makes one call of a tool for the core, so that the user's hooks see all that the stage will get.
import { statSync } from "node:fs";
import type { ExtensionAPI, ExtensionToolContext, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import { textIn } from "./frames.ts";
import { afterHooks, type Interception, intercept, type RunResultHooks, userHooks } from "./hooks.ts";
import { uncut } from "./output.ts";

const OUTPUT_CHARS = 4096;

export type Executor = Pick<ExtensionToolContext, "executeTool">;
type Content = ToolResultEvent["content"];
type Result = { content?: Content; details?: unknown; structuredContent?: unknown };

interface Request {
  name: string;
  args: unknown;
  /** Shell code to go before the command. Hooks judge the command without it. */
  prelude?: string;
  /** The file on this machine that the call replaces as a whole. */
  replaces?: string;
}

const asContent = (text: string): Content => [{ type: "text", text }];
const textsIn = (content: Content = []) => content.flatMap((b) => (b.type === "text" ? b.text : []));
const imagesIn = (content: Content = []) => content.filter((block) => block.type === "image");

/** Only numbers and booleans: a hook that redacts a result's text leaves its details as they were. */
function flagsIn(details: unknown): Record<string, unknown> {
  const isFlag = (value: unknown) => typeof value === "number" || typeof value === "boolean";
  return Object.fromEntries(Object.entries(Object(details)).filter(([, value]) => isFlag(value)));
}

function timeOfSave(file: string): number | undefined {
  try {
    return statSync(file).mtimeMs;
  } catch {
    return undefined; // there is no such file, or the tool will report the cause
  }
}

/** The arguments of a search that decide which files and lines it finds. */
function scopeOf(input: unknown): string {
  const { pattern, path, glob } = Object(input);
  return JSON.stringify([pattern, path, glob].map((value) => value || ""));
}

/** What a stage gets as `data`. For `read` and `bash`, Pi's structured content only repeats the text. */
function dataIn(name: string, { structuredContent }: Result): unknown {
  if (name === "read" || name === "bash") return;
  return name.startsWith("mcp__") ? Object(structuredContent).structuredContent : structuredContent;
}

/** The result as the tool gave it, with the output that Pi cut put back. */
async function ownResult(name: string, result: Result, savedIn: unknown) {
  const { truncation, fullOutputPath = savedIn } = Object(result.details);
  const text = textIn(result.content ?? []);
  const restored = await uncut(name, text, fullOutputPath);
  const content = restored ? [...asContent(restored.text), ...imagesIn(result.content)] : result.content;
  const details = {
    ...flagsIn(result.details),
    ...(restored && { isPartial: restored.isCut }),
    truncation: truncation && flagsIn(truncation),
    outputChars: Object(result.structuredContent).output?.length,
  };
  return { content: content ?? [], texts: textsIn(content), details, structured: result.structuredContent };
}

/** Whether hooks leave a result's data unchanged. They look only at text, so they get the data as text. */
async function hooksPass(data: unknown, event: ToolResultEvent, run: RunResultHooks): Promise<boolean> {
  const escaped: string[] = []; // strings that JSON escapes, so that a hook's pattern would miss them
  const collect = (_: string, value: unknown) => {
    if (typeof value === "string" && /["\\\p{Cc}]/u.test(value)) escaped.push(value);
    return value;
  };
  const text = [JSON.stringify(data, collect, 1), ...escaped].join("\n");
  const shown = { ...event, content: asContent(text) };
  return textIn((await run(shown))?.content ?? shown.content).includes(text);
}

export async function execute(
  pi: ExtensionAPI,
  executor: Executor,
  { name, args, prelude, replaces }: Request,
  signal: AbortSignal,
  output: (text: string, isUnchecked: boolean) => void,
) {
  const { session, hooks } = userHooks(pi);
  const hasHooks = hooks.hasHandlers("tool_result");
  if (prelude && session.getToolDefinition(name)?.executionMode === "sequential") {
    throw new Error("This bash runs one command at a time, so none can stay in the background.");
  }
  let savedIn: unknown; // when a command fails, an older Pi names its file only in the updates
  const onUpdate = ({ content = [], details }: Result) => {
    savedIn = Object(details).fullOutputPath ?? savedIn;
    output(textIn(content).slice(-OUTPUT_CHARS), hasHooks);
  };
  let own: (Awaited<ReturnType<typeof ownResult>> & { isError?: boolean }) | undefined;
  let data: unknown;
  const savedAt = replaces && timeOfSave(replaces);
  const scope = name === "grep" && scopeOf(args);
  let isRedirected = false;
  const interception: Interception = {
    afterCallHooks(input) {
      isRedirected = Boolean(scope) && scopeOf(input) !== scope;
      // The user may have saved the file while a permission dialog was open.
      if (replaces && timeOfSave(replaces) !== savedAt) {
        throw new Error(`Someone changed ${input.path} meanwhile, so it was left as they saved it.`);
      }
      if (prelude) input.command = prelude + input.command;
    },
    async aroundResultHooks(event, run) {
      own = { ...(await ownResult(name, event, savedIn)), isError: event.isError };
      const shown = { ...event, content: own.content };
      const result = { ...shown, ...(await run(shown)) };
      data = dataIn(name, result);
      if (data === undefined || result.structuredContent === event.structuredContent) {
        const isKept = textIn(result.content).includes(own.texts.join("\n").trim());
        data = isKept ? dataIn(name, event) : undefined;
        if (data !== undefined && !(await hooksPass(data, event, run))) data = undefined;
      }
      return result;
    },
  };
  const call = () => executor.executeTool(name, args, { signal, onUpdate });
  const { result, isError } = await (hasHooks || prelude || replaces || scope
    ? intercept(interception, call)
    : call());
  let texts = textsIn(result.content);
  if (!own && !hasHooks) {
    own = await ownResult(name, result, savedIn);
    [texts, data] = [own.texts, dataIn(name, result)];
  }
  const ownText = (own?.texts ?? texts).join("\n");
  return {
    texts,
    images: imagesIn(result.content),
    isError,
    // The core compares `beforeHooks` with `texts`, and shows nothing that the hooks took out.
    beforeHooks: ownText === texts.join("\n") ? undefined : own?.texts,
    hasFailed: own?.isError ?? isError,
    terminate: result.terminate,
    hasDetails: Object.keys(Object(result.details)).length > 0,
    structuredIsText: (own?.structured ?? result.structuredContent) === ownText,
    structured: data,
    details: { ...own?.details, isRedirected },
  };
}

/** What the hooks make of a background command's log, shown to them as the result of that command. */
export async function checkOutput(
  pi: ExtensionAPI,
  { args, text, isRunning }: { args: object; text: string; isRunning: boolean },
) {
  const { hooks } = userHooks(pi);
  // An unfinished line waits for its end, since a hook would not recognise half of a secret.
  if (isRunning && hooks.hasHandlers("tool_result")) text = text.slice(0, text.lastIndexOf("\n") + 1);
  const content = await afterHooks(pi, "bash", { input: { ...args }, content: asContent(text) });
  return { beforeHooks: [text], texts: textsIn(content) };
}
