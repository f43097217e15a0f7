// A TypeScript worker: warms up, executes the one stage that it is sent, reports, and waits to be killed.
import { join } from "node:path";
import { capturePrinting, defineApi } from "./api.mjs";
import { CompileError, compile } from "./compile.mjs";
import { allAnswered, answer, closeRequests } from "./requests.mjs";
import { describeError, toData, toSettledData } from "./values.mjs";
import { expectAnswers, limits, receive, send } from "./wire.mjs";

const STAGE_FILE = "[stage]";

/** @param {unknown} error */
function failureOf(error) {
  const frame = error instanceof Error && /^ +at .*\[stage\]:(\d+):\d+\)?$/m.exec(error.stack ?? "");
  const line = error instanceof CompileError ? error.line : frame ? Number(frame[1]) : undefined;
  return { message: describeError(error).slice(0, 2 ** 20), line };
}

/** @param {unknown} error */
function fail(error) {
  closeRequests();
  send({ type: "end", failures: [failureOf(error)] });
}

/** @param {Record<string, string>} before Each key's JSON. */
function stateChanges(before) {
  const { state } = /** @type {any} */ (globalThis);
  const kept = Object.entries(Object(state)).filter(([, value]) => value !== undefined);
  const after = /** @type {Record<string, unknown>} */ (toData(Object.fromEntries(kept)));
  const changed = Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== before[key]);
  return {
    changes: Object.fromEntries(changed),
    removals: Object.keys(before).filter((key) => !Object.hasOwn(after, key)),
  };
}

/** @param {import("./wire.mjs").Frame} run */
async function execute(run) {
  Object.assign(limits, run.limits);
  Object.assign(process.env, run.env);
  process.chdir(run.cwd);
  const filename = join(run.cwd, STAGE_FILE);
  const before = Object.fromEntries(Object.entries(run.state).map(([k, v]) => [k, JSON.stringify(v)]));
  defineApi(run, filename);

  // A rejection may find its handler later, so it counts only if it has none at the end.
  const unhandled = new Map();
  process.on("unhandledRejection", (reason, promise) => unhandled.set(promise, reason));
  process.on("rejectionHandled", (promise) => unhandled.delete(promise));
  process.on("uncaughtException", fail);
  process.once("beforeExit", () => {
    fail(unhandled.values().next().value ?? "The stage awaits a promise that nothing can settle.");
  });
  expectAnswers(false);

  const returned = await compile(run.code, filename)();
  await allAnswered();
  const value = returned === undefined ? undefined : await toSettledData(returned);
  await allAnswered();
  closeRequests();
  const failures = [...unhandled.values()].slice(0, 100).map(failureOf);
  send({ type: "end", value, failures, unawaited: true, ...stateChanges(before) });
}

Error.stackTraceLimit = 50;
capturePrinting();
// The first use of the type stripper takes 50 ms.
await toSettledData(await compile("const warm: string[] = [`up`]; return { warm }", STAGE_FILE)());
receive((frame) => (frame.type === "run" ? execute(frame).catch(fail) : answer(frame)));
send({ type: "ready" });
