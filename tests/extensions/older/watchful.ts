// An extension whose memory is only in its process, so that a second copy of it would know nothing.
import { appendFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function (pi: ExtensionAPI) {
  let isLocked = false;
  let count = 0;
  const registerCounter = (name: string) =>
    pi.registerTool({
      name,
      label: name,
      description: "Counts up.",
      parameters: Type.Object({ by: Type.Number() }),
      async execute(_, { by }) {
        count += by;
        return { content: [{ type: "text", text: `${count}` }], details: {} };
      },
    });
  registerCounter("count");
  pi.registerCommand("lock", {
    async handler(_, ctx) {
      isLocked = true;
      registerCounter("late");
      ctx.ui.notify("locked");
    },
  });
  pi.on("tool_call", ({ toolName }) => {
    if (isLocked && toolName === "write") return { block: true, reason: "Writing is locked." };
  });
  pi.on("session_start", (_, ctx) => appendFileSync(`${ctx.cwd}/events`, "start\n"));
  pi.on("session_shutdown", (_, ctx) => appendFileSync(`${ctx.cwd}/events`, "shutdown\n"));
}
