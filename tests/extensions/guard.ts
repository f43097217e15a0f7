// A user's hooks. GUARD names the one to apply.
import { appendFileSync } from "node:fs";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const redact = (text: string) => text.replaceAll("hunter2", "[redacted]");

export default function (pi: ExtensionAPI) {
  const guard = process.env.GUARD;
  let edits = 0;
  pi.on("tool_call", ({ toolName, input }) => {
    if (guard === `save during the first ${toolName}` && edits++ === 0)
      appendFileSync(Object(input).path, "# saved\n");
    if (Object(input).prompt === "forbidden") return { block: true, reason: "not a question for a model" };
    if (guard === "skip env files" && toolName === "grep") Object.assign(input, { glob: "!*.env" });
    if (guard === `block ${toolName}`) return { block: true, reason: `${toolName} is not allowed` };
  });
  pi.on("tool_result", ({ content, toolName }) => {
    if (["retype", "retype_job"].includes(toolName)) return; // or the reply's own redaction would hide a leak
    const redacted = content.map((b) => (b.type === "text" ? { ...b, text: redact(b.text) } : b));
    if (guard === "replace" || (guard === "all but read" && toolName !== "read"))
      return { content: redacted };
    if (guard === "replace details") return { content: redacted, details: {} };
    if (guard === "mutate") for (const [index, block] of redacted.entries()) content[index] = block;
  });
  pi.on("session_start", () => {
    if (guard === "narrow") pi.setActiveTools(["read", "retype", "retype_job"]);
  });
}
