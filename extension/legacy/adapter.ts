// Gives the rest of the extension, on Pi 0.84 to 0.87, the parts of the later API that it uses.
// Those releases no longer change, which is why this folder may lean on how they work inside.
import type { ExtensionAPI, ToolDefinition, ToolInfo } from "@earendil-works/pi-coding-agent";
import { sessionOf } from "../hooks.ts";
import { Declarations } from "./declarations.ts";
import { Events } from "./events.ts";
import { HeadlessSession } from "./headless.ts";
import { initialTools } from "./resuming.ts";

export function adapt(pi: ExtensionAPI): ExtensionAPI {
  const events = new Events(pi, () => sessionOf(pi).agent.hasQueuedMessages());
  const ownTools = new Map<string, ToolDefinition>();
  const declarations = new Declarations(pi, ownTools);
  /** Tools for stages only. Pi before 1.3 would offer them to the model, so only headless.ts gets them. */
  const nestedOnly: ToolDefinition[] = [];
  const failedCalls = new Set<string>();
  let headless: Promise<HeadlessSession> | undefined;

  pi.on("session_start", () => {
    declarations.attach(sessionOf(pi));
    declarations.prepare(initialTools(pi));
  });
  // Mark failures here: in an older Pi a tool can fail only by throwing, which loses its details and images.
  pi.on("tool_result", ({ toolCallId }) => (failedCalls.delete(toolCallId) ? { isError: true } : undefined));
  events.afterShutdown(async () => {
    declarations.detach();
    (await headless)?.dispose();
  });

  const executeTool: HeadlessSession["executeTool"] = async (...call) => {
    headless ??= HeadlessSession.open(sessionOf(pi), [...ownTools.keys()], nestedOnly, (name) =>
      events.emit(name),
    );
    return (await headless).executeTool(...call);
  };

  const registerTool = (tool: ToolDefinition) => {
    if (tool.exposure === "deferred") return void nestedOnly.push(tool);
    ownTools.set(tool.name, tool);
    pi.registerTool({
      ...tool,
      async execute(id, args, signal, onUpdate, ctx) {
        const result = await tool.execute(id, args, signal, onUpdate, Object.assign(ctx, { executeTool }));
        if (result.isError) failedCalls.add(id);
        return result;
      },
    });
  };

  return {
    ...pi,
    registerTool: registerTool as ExtensionAPI["registerTool"],
    on: events.on.bind(events) as ExtensionAPI["on"],
    sendMessage: events.sendMessage.bind(events),
    getAllTools: () => [
      ...pi.getAllTools().map((tool) => ({ ...tool, exposure: declarations.exposureOf(tool.name) })),
      ...(nestedOnly as unknown as ToolInfo[]),
    ],
    getSettings() {
      const { settingsManager } = sessionOf(pi);
      return { ...settingsManager.getGlobalSettings(), ...settingsManager.getProjectSettings() };
    },
  };
}
