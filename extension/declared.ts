// Which tools of other extensions the model keeps beside Retype's own.
//
// Pi gives a tool's usage rules only with its declaration, and saves only the results of direct calls, from
// which many tools rebuild their state. Nothing shows which tools do that, so all of them stay declared.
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
