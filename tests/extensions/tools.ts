// Another extension, which knows nothing of Retype.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const says = (text: string) => ({ content: [{ type: "text" as const, text }], details: {} });

export default function (pi: ExtensionAPI) {
  const none = Type.Object({});
  pi.registerTool({
    name: "add-numbers",
    label: "add",
    description: "Adds two numbers. Both are required.",
    promptGuidelines: ["Never add in your head."],
    parameters: Type.Object({ a: Type.Number(), b: Type.Number() }),
    execute: async (_, { a, b }) => ({ ...says(`${a + b}`), structuredContent: { sum: a + b } }),
  });
  pi.registerTool({
    name: "finish",
    label: "finish",
    description: "Ends the work.",
    parameters: none,
    execute: async () => ({ ...says("finished"), terminate: true }),
  });
  pi.registerTool({
    name: "ask",
    label: "ask",
    description: "Asks the user.",
    parameters: none,
    execute: async (_id, _args, _signal, _update, ctx) => says(`${await ctx.ui.confirm("Go on?", "")}`),
  });
  pi.registerTool({
    name: "plan",
    label: "plan",
    description: "Only the model may call this.",
    parameters: none,
    exposure: "model-only",
    execute: async () => says("planned"),
  });
  pi.registerCommand("restart", { handler: (_, ctx) => ctx.reload() });
  pi.registerCommand("back-to", {
    handler: async (prompt, ctx) => {
      const entry = ctx.sessionManager.getEntries().find((e) => JSON.stringify(e).includes(`"${prompt}"`));
      await ctx.navigateTree(entry?.id ?? "");
      ctx.ui.notify("moved");
    },
  });
}
