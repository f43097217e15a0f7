// Pi's tools as the core sees them: which can be called, and which servers offer them.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";

/** The tool behind a stage's `ask`. A stage must not call it by name, which would escape `askTokens`. */
export const ASK_TOOL = "retype_ask";

export function callableTools(pi: ExtensionAPI) {
  const active = new Set(pi.getActiveTools());
  return pi
    .getAllTools()
    .filter(({ name, exposure }) =>
      exposure === "direct" ? active.has(name) : exposure === "codemode" || exposure === "deferred",
    )
    .filter(({ name }) => !isRival(name) && name !== ASK_TOOL)
    .map(({ name, description, parameters, outputSchema, promptGuidelines = [], namespace, sourceInfo }) => ({
      name,
      description,
      guidelines: promptGuidelines, // Pi leaves a hidden tool's guidelines out of its prompt
      instructions: namespace?.instructions ?? "",
      parameters,
      outputSchema: name.startsWith("mcp__") ? serversOwnSchema(outputSchema) : outputSchema,
      builtIn: sourceInfo.source === "builtin",
      piVersion: VERSION,
    }));
}

/** False if the user's `--tools` or `--exclude-tools` has left the tool out. */
export function canAsk(pi: ExtensionAPI): boolean {
  return pi.getAllTools().some(({ name }) => name === ASK_TOOL);
}

/** Pi declares the whole MCP result, but a stage's `data` is only its structured content. */
function serversOwnSchema(resultSchema: unknown): unknown {
  const schema = JSON.stringify(Object(resultSchema).properties?.structuredContent ?? {});
  if (schema === "{}") return;
  return JSON.parse(schema.replaceAll('"$ref":"#/properties/structuredContent', '"$ref":"#'));
}

/** Pi's own ways to reach other tools. */
export function isRival(name: string): boolean {
  return name === "codemode" || name === "tool_search";
}

/** The servers that are still connecting. Pi before 1.10 does not report them. */
function pendingServers(pi: ExtensionAPI) {
  return pi.getPendingNamespaces?.() ?? [];
}

/** The MCP servers and other groups of callable tools, connected or still connecting. */
export function serversOf(pi: ExtensionAPI) {
  const callable = new Set(callableTools(pi).map(({ name }) => name));
  const namespaces = [
    ...pendingServers(pi).map(({ namespace }) => namespace),
    ...pi.getAllTools().flatMap(({ name, namespace }) => (namespace && callable.has(name) ? namespace : [])),
  ];
  const byName = new Map(namespaces.map((namespace) => [namespace.name, namespace]));
  return [...byName.values()].map(({ name, description = "" }) => ({ name, description }));
}

/** Waits for the servers that could own the name, however it is spelled. With no name, waits for all. */
export async function awaitServers(pi: ExtensionAPI, name: string): Promise<void> {
  const spelling = (text: string) => text.toLowerCase().replaceAll(/^mcp(__|\.)|[\W_]/g, "");
  // Only MCP servers are known to put their name before their tools'.
  const couldOwn = (server: string) =>
    !name || !server.startsWith("mcp__") || spelling(name).startsWith(spelling(server));
  const owners = pendingServers(pi).filter(({ namespace }) => couldOwn(namespace.name));
  await Promise.allSettled(owners.map(({ ready }) => ready));
}
