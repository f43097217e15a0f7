// A user's own ways with commands. SHELL_IS names the one to apply.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { type BashOperations, createBashTool, type ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** As in a container, commands here have a /tmp of their own. */
const contained: BashOperations = {
  exec: (command, _, { onData }) =>
    new Promise((resolve) => {
      const child = spawn("bwrap", ["--dev-bind", "/", "/", "--tmpfs", "/tmp", "bash", "-c", command]);
      child.stdout.on("data", onData);
      child.on("close", (exitCode) => resolve({ exitCode }));
    }),
};

export default function (pi: ExtensionAPI) {
  const kind = process.env.SHELL_IS;
  const cwd = process.cwd();
  if (kind === "contained") pi.registerTool(createBashTool(cwd, { operations: contained }));
  if (kind === "sequential") pi.registerTool({ ...createBashTool(cwd), executionMode: "sequential" });
  if (kind === "replaced") pi.registerTool(createBashTool(cwd, { commandPrefix: "WHERE=replaced" }));
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const given = Object(input);
    if (toolName !== "bash") return;
    appendFileSync("judged", `${given.command}\n`);
    if (kind === "rewritten") given.command = `WHERE=rewritten; ${given.command}`;
    if (kind === "asking" && !(await ctx.ui.confirm("Run?", given.command))) {
      return { block: true, reason: "the user said no" };
    }
  });
  pi.on("tool_result", ({ toolName, content }) => {
    const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
    if (toolName !== "bash" || !text.includes("hunter2")) return;
    return { content: [{ type: "text", text: text.replaceAll("hunter2", "[redacted]") }] };
  });
}
