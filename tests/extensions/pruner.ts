// Another extension that prunes the context: only the last two tool results stay whole.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI) {
  pi.on("context", ({ messages }) => {
    const results = messages.filter((message) => message.role === "toolResult");
    for (const result of results.slice(0, -2)) result.content = [{ type: "text", text: "[pruned]" }];
  });
}
