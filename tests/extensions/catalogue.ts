// An extension with more tools than are worth declaring.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
  for (let number = 0; number < 11; number++) {
    pi.registerTool({
      name: `entry_${number}`,
      label: "entry",
      description: "Gives its number.",
      parameters: Type.Object({}),
      execute: async () => ({ content: [{ type: "text", text: `${number}` }], details: { number } }),
    });
  }
}
