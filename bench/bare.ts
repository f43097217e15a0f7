// The least that a gateway can cost: one small extension, whose tool makes its calls inside Pi's own process.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function bare(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "bare",
    label: "bare",
    description: "Reads file.txt many times, and counts the characters.",
    parameters: Type.Object({ count: Type.Number(), atOnce: Type.Boolean() }),
    executionMode: "sequential",
    async execute(_id, { count, atOnce }, _signal, _update, ctx) {
      const reads = [];
      for (let i = 0; i < count; i++) {
        const read = ctx.executeTool("read", { path: "file.txt" });
        reads.push(atOnce ? read : await read);
      }
      const texts = (await Promise.all(reads)).map(({ result }) => result.structuredContent);
      return { content: [{ type: "text", text: `${texts.join("").length}` }], details: {} };
    },
  });
}
