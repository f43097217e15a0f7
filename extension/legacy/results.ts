// What a later Pi puts in a tool's result, and an earlier one leaves to be worked out.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { AgentToolResult } from "@earendil-works/pi-agent-core";

const OUTPUT_BYTES = 2 ** 20;

export function textOf({ content }: AgentToolResult<unknown>): string {
  return (content ?? []).flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

/** The output of a command that `bash` cut at 50 KiB. Only its updates name the log if it failed. */
export async function wholeOutput(lastUpdate?: AgentToolResult<unknown>) {
  const { fullOutputPath } = Object(lastUpdate?.details);
  if (typeof fullOutputPath !== "string") return;
  try {
    const start = Math.max(0, (await stat(fullOutputPath)).size - OUTPUT_BYTES);
    const output = await buffer(createReadStream(fullOutputPath, { start }));
    return { output: output.toString(), truncated: start > 0 };
  } catch {
    return; // the log is gone, or is on another machine: the cut text stands
  }
}
