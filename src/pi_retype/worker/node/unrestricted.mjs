// What a stage needs when it may use all of Node: a real working directory, and time to finish its own I/O.
import { mkdtempSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** @param {string} folder If it is gone, relative paths must fail, and not mean some other folder. */
export function enterFolder(folder) {
  try {
    process.chdir(folder);
  } catch {
    process.chdir(mkdtempSync(join(tmpdir(), "retype-")));
    rmdirSync(process.cwd());
  }
}

/** @type {Set<NodeJS.Timeout>} */
const timers = new Set();
let hasReturned = false;

/** Remembers the stage's timers, so that a forgotten interval or timeout cannot delay the reply. */
export function trackTimers() {
  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    const apply = (/** @type {any} */ start, /** @type {unknown} */ self, /** @type {unknown[]} */ args) => {
      const timer = Reflect.apply(start, self, args);
      if (hasReturned) timer.unref();
      else timers.add(timer);
      return timer;
    };
    Object.assign(globalThis, { [name]: new Proxy(globalThis[name], { apply }) });
  }
}

/** Resolves when a plain script would exit, timers aside: its streams, requests and children have finished. */
export function pendingIoFinished() {
  hasReturned = true;
  for (const timer of timers) timer.unref();
  return new Promise((resolve) => process.once("beforeExit", resolve));
}
