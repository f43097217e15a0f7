// Which tools of other extensions the model keeps beside Retype's own.
//
// Pi gives a tool's usage rules only with its declaration, and saves only the results of direct calls, from
// which many tools rebuild their state. Nothing shows which tools do, so all stay as their authors made them.
import type { ExtensionAPI, ToolInfo } from "@earendil-works/pi-coding-agent";
import type { Settings } from "./connection.ts";

const STANDARD_TOOLS = ["read", "bash", "edit", "write", "grep", "find", "ls"];
/** An extension with more tools is a catalogue, and is treated like an MCP server. */
const TOOLS_OF_ONE_EXTENSION = 10;

export function isStandard(name: string): boolean {
  return STANDARD_TOOLS.includes(name);
}

function isExtensionsOwn({ name, exposure, namespace, sourceInfo }: ToolInfo): boolean {
  if (exposure !== "direct") return false;
  const isServers = namespace !== undefined || name.startsWith("mcp__");
  const isPis = sourceInfo.source === "builtin" || isStandard(name);
  return !isServers && !isPis;
}

/** The tools that both the model and its stages can call. The user's own list replaces the default. */
export function directTools(pi: ExtensionAPI, settings: Settings): string[] {
  if (settings.directTools) return settings.directTools;
  const byExtension = Map.groupBy(pi.getAllTools().filter(isExtensionsOwn), (tool) => tool.sourceInfo.path);
  return [...byExtension.values()]
    .filter((tools) => tools.length <= TOOLS_OF_ONE_EXTENSION)
    .flatMap((tools) => tools.map(({ name }) => name));
}

/** Warns the model, once for each tool, when a stage has called one whose result Pi would have saved. */
export class StagedCalls {
  #directTools: () => string[];
  #seen = new Set<string>();
  #untold: string[] = [];

  constructor(directTools: () => string[]) {
    this.#directTools = directTools;
  }

  add(name: string): void {
    if (!this.#seen.has(name) && this.#directTools().includes(name)) this.#untold.push(name);
    this.#seen.add(name);
  }

  takeNote(): string {
    const names = this.#untold.splice(0).join(", ");
    return names && `\n[If ${names} keeps state, call it directly too: only direct calls survive a reload.]`;
  }
}
