// Asks the core for things, a limited number at a time, and knows when all have been answered.
import { expectAnswers, limits, serialize, write } from "./wire.mjs";

/** @typedef {{resolve(value: any): void, reject(error: Error): void, error: Error}} Pending */

/** @type {Map<number, Pending>} */
const unanswered = new Map();
/** @type {Map<number, Buffer>} */
const unsent = new Map();
let lastId = 0;
let lastSentId = 0;
let closed = false;
let onIdle = () => {};
let onProgress = () => {};
const STALL_MS = 1000;

class ToolError extends Error {
  name = "ToolError";
}

/**
 * A promise that forgives `await sh("ls").text`, and will not turn into "[object Promise]".
 * @extends {Promise<any>}
 */
class Answer extends Promise {
  static get [Symbol.species]() {
    return Promise;
  }
}
const listOrText = "length split trim includes slice match replace replaceAll map filter forEach".split(" ");
for (const key of ["toString", Symbol.iterator, ...listOrText]) {
  Object.defineProperty(Answer.prototype, key, {
    get() {
      throw new TypeError("A call was used without `await`. Write (await call).text");
    },
  });
}
for (const key of [
  "id",
  "text",
  "stdout",
  "data",
  "exitCode",
  "error",
  "value",
  "logs",
  "calls",
  "code",
  "reply",
  "diff",
  "texts",
]) {
  Object.defineProperty(Answer.prototype, key, {
    get() {
      return new Answer((resolve) => resolve(this.then((/** @type {any} */ answer) => answer[key])));
    },
  });
}

/**
 * @param {string} method
 * @param {Record<string, unknown>} params
 * @param {(answer: any) => unknown} [convert]
 * @returns {Promise<any>}
 */
export function request(method, params, convert = (answer) => answer) {
  const error = new ToolError(); // made now, so that its stack has the stage's line
  return new Answer((resolve, reject) => {
    if (closed) return;
    const frame = serialize({ type: "request", id: lastId + 1, method, params });
    unsent.set(++lastId, frame);
    unanswered.set(lastId, { resolve: (answer) => resolve(convert(answer)), reject, error });
    sendMore();
  });
}

function sendMore() {
  while (unsent.size > 0 && unanswered.size - unsent.size < limits.callsAtOnce) {
    write(/** @type {Buffer} */ (unsent.get(++lastSentId)));
    unsent.delete(lastSentId);
  }
  expectAnswers(unanswered.size > 0);
}

/** @param {import("./wire.mjs").Frame} frame */
export function answer({ id, result, error }) {
  const pending = unanswered.get(id);
  if (!pending) return;
  unanswered.delete(id);
  if (closed) {
    onProgress();
  } else if (error === undefined) {
    pending.resolve(result);
  } else {
    pending.error.message = error;
    pending.reject(pending.error);
  }
  sendMore();
  if (unanswered.size === 0 && !closed) onIdle();
}

/** Resolves once every request is answered, those that the answers lead to included. */
export async function allAnswered() {
  do {
    if (unanswered.size > 0) await new Promise((resolve) => (onIdle = () => resolve(undefined)));
    await new Promise(setImmediate);
  } while (unanswered.size > 0);
}

/**
 * The stage gets no more answers, so one that has failed does no more. The calls that it has already made
 * and that wait their turn still go out, as long as turns keep coming.
 * @returns {Promise<number>} How many never went out.
 */
export async function closeRequests() {
  closed = true;
  for (let moves = true; moves && unsent.size > 0; ) {
    moves = await new Promise((resolve) => {
      onProgress = () => resolve(true);
      setTimeout(resolve, STALL_MS, false);
    });
  }
  return unsent.size;
}
