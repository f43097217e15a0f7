// The worker's end of the wire: frames come in on descriptor 3 and go out on 4.
import { writeSync } from "node:fs";
import { Socket } from "node:net";

/** @typedef {Record<string, any>} Frame */

/** @type {Socket | undefined} */
let input;
// A stage may replace these globals.
const { parse, stringify } = JSON;
const exit = process.exit.bind(process);

/** @type {((bytes: Buffer) => void) | undefined} */
let fakeCore;

export const limits = { valueBytes: Number.POSITIVE_INFINITY, callsAtOnce: 1 };

export function overValueLimit() {
  return new RangeError(`One value is over the limit of ${limits.valueBytes / 2 ** 20} MiB. Pass less.`);
}

/** @param {Frame} frame */
export function serialize(frame) {
  const bytes = Buffer.from(`${stringify(frame)}\n`);
  if (bytes.length > limits.valueBytes) throw overValueLimit();
  return bytes;
}

/**
 * Blocks until the core has taken the bytes: nothing is lost in a crash, and nothing piles up here.
 * @param {Buffer} bytes
 */
export function write(bytes) {
  if (fakeCore) return fakeCore(bytes);
  try {
    for (let sent = 0; sent < bytes.length; ) sent += writeSync(4, bytes, sent);
  } catch {
    exit(1); // the core is gone
  }
}

/** @param {Frame} frame */
export function send(frame) {
  write(serialize(frame));
}

/**
 * Answers requests locally, in place of the core, while `play` runs.
 * @param {(request: Frame) => Frame} answerTo
 * @param {(frame: Frame) => void} onFrame
 * @param {() => Promise<unknown>} play
 */
export async function withoutCore(answerTo, onFrame, play) {
  const onChunk = reader(onFrame);
  fakeCore = (bytes) => {
    const frame = parse(bytes.toString());
    if (frame.type === "request") queueMicrotask(() => onChunk(serialize(answerTo(frame)).toString()));
  };
  await play();
  fakeCore = undefined;
}

/** @param {(frame: Frame) => void} onFrame */
function reader(onFrame) {
  let partial = "";
  return (/** @type {string} */ chunk) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) onFrame(parse(line));
  };
}

/** @param {(frame: Frame) => void} onFrame */
export function receive(onFrame) {
  const onChunk = reader(onFrame);
  const buffer = Buffer.allocUnsafe(2 ** 16);
  /** @param {number} size */
  const callback = (size) => {
    onChunk(buffer.toString("latin1", 0, size)); // the core sends ASCII
    return true;
  };
  // `onread` avoids the overhead of a stream on each answer.
  input = new Socket({ fd: 3, readable: true, writable: false, onread: { buffer, callback } });
  input.on("close", () => exit(1));
}

/**
 * The wire keeps the process alive only while an answer is due, so `beforeExit` reveals a stage that is stuck.
 * @param {boolean} due
 */
export function expectAnswers(due) {
  if (due) input?.ref();
  else input?.unref();
}
