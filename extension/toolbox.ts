// Pi's tools as the core sees them: which can be called, and what a call gave.
import type { ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import type { ToolDescription } from "./frames.ts";

const OUTPUT_CHARS = 4096;

export type Executor = Pick<ExtensionToolContext, "executeTool">;
type Outcome = Awaited<ReturnType<Executor["executeTool"]>>;

export function callableTools(pi: ExtensionAPI): ToolDescription[] {
  const active = new Set(pi.getActiveTools());
  return pi
    .getAllTools()
    .filter(({ name, exposure }) =>
      exposure === "direct" ? active.has(name) : exposure === "codemode" || exposure === "deferred",
    )
    .filter(({ name }) => !isRival(name))
    .map(({ name, description, parameters, promptGuidelines = [], sourceInfo }) => ({
      name,
      // Pi leaves a hidden tool's guidelines out of its prompt.
      description: [description, ...promptGuidelines].join("\n"),
      parameters,
      builtIn: sourceInfo.source === "builtin",
    }));
}

/** Pi's own ways to reach other tools. */
export function isRival(name: string): boolean {
  return name === "codemode" || name === "tool_search";
}

/** The servers that are still connecting. Pi tells since 1.10. */
export function pendingServers(pi: ExtensionAPI) {
  return pi.getPendingNamespaces?.() ?? [];
}

/** Waits for the servers that could own the name, however it is spelled. Without a name, for all. */
export async function awaitServers(pi: ExtensionAPI, name: string): Promise<void> {
  const spelling = (text: string) => text.toLowerCase().replaceAll(/^mcp(__|\.)|[\W_]/g, "");
  // Only MCP servers are known to put their name before their tools'.
  const couldOwn = (server: string) =>
    !name || !server.startsWith("mcp__") || spelling(name).startsWith(spelling(server));
  const owners = pendingServers(pi).filter(({ namespace }) => couldOwn(namespace.name));
  await Promise.allSettled(owners.map(({ ready }) => ready));
}

function textOf({ content }: Outcome["result"]): string {
  return (content ?? []).flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export async function execute(
  executor: Executor,
  { name, args }: { name: string; args: unknown },
  signal: AbortSignal,
  output: (text: string) => void,
) {
  const onUpdate = (partial: Outcome["result"]) => output(textOf(partial).slice(-OUTPUT_CHARS));
  const { result, isError } = await executor.executeTool(name, args, { signal, onUpdate });
  const text = textOf(result);
  const { truncation, diff } = Object(result.details);
  return {
    text,
    images: (result.content ?? []).filter((block) => block.type === "image"),
    isError,
    terminate: result.terminate,
    ...(result.structuredContent === text
      ? { structuredIsText: true }
      : { structured: result.structuredContent }),
    details: {
      truncation: truncation && { ...truncation, content: undefined },
      diff: typeof diff === "string" ? diff : undefined,
    },
  };
}
