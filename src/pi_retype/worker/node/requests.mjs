// Sends the stage's requests to the core, a limited number at a time, and tracks which are unanswered.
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
 * A promise on which `await sh("ls").text` works, and which throws instead of becoming "[object Promise]".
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
for (const key of "id text stdout data exitCode error value logs calls code reply diff texts".split(" ")) {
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
  const error = new ToolError(); // created now, so that its stack has the stage's line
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
 * Stops delivering answers, so that a failed stage cannot continue. Requests that are already queued are
 * still sent, unless a second passes in which no request is answered.
 * @returns {Promise<number>} The number of requests that were never sent.
 */
export async function closeRequests() {
  closed = true;
  for (let progressed = true; progressed && unsent.size > 0; ) {
    progressed = await new Promise((resolve) => {
      onProgress = () => resolve(true);
      setTimeout(resolve, STALL_MS, false);
    });
  }
  return unsent.size;
}
