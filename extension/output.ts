// Restores output that Pi cut for the model, from the file in which Pi saved it.
import { open } from "node:fs/promises";

const END_BYTES = 2 * 2 ** 20;
const EXIT_STATUS = /^(\n\nCommand exited with code -?\d+)?$/;

/** The uncut form of a command's or an MCP server's `text`. Of a very long one, the two ends. */
export async function uncut(tool: string, text: string, path: unknown) {
  const isCutByPi = tool === "bash" || text.startsWith("Warning: truncated output");
  if (!isCutByPi || typeof path !== "string") return;
  const notice = text.lastIndexOf(path);
  const status = text.slice(text.indexOf("]", notice + path.length) + 1);
  if (notice < 0 || !EXIT_STATUS.test(status)) return;
  const file = await open(path).catch(() => {}); // the file may be on another machine
  if (!file) return;
  try {
    const { size } = await file.stat();
    if (size <= 2 * END_BYTES) return { text: (await file.readFile("utf8")) + status, isCut: false };
    const read = async (position: number) => (await file.read(Buffer.alloc(END_BYTES), { position })).buffer;
    const [start, end] = [await read(0), await read(size - END_BYTES)];
    // Cut between lines, since a hook would not recognise half of a secret.
    const head = start.subarray(0, start.lastIndexOf("\n") + 1 || undefined);
    const tail = end.subarray(end.subarray(0, -1).indexOf("\n") + 1);
    const mark = `[cut by Retype: ${size - head.length - tail.length} bytes are missing]`;
    return { text: `${head}${mark}\n${tail}${status}`, isCut: true };
  } finally {
    await file.close();
  }
}
