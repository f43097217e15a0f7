// A TypeScript worker: warms up, executes the one stage that it is sent, reports, and waits to be killed.
import { createRequire } from "node:module";
import { join } from "node:path";
import { capturePrinting, defineApi } from "./api.mjs";
import { enforceBoundary, refusals, restrictedRequire } from "./boundary.mjs";
import { CompileError, compile } from "./compile.mjs";
import { REHEARSAL, rehearsedAnswer } from "./rehearsal.mjs";
import { allAnswered, answer, closeRequests } from "./requests.mjs";
import { enterFolder, pendingIoFinished, trackTimers } from "./unrestricted.mjs";
import { describeError, toSettledData } from "./values.mjs";
import { expectAnswers, limits, receive, send, withoutCore } from "./wire.mjs";

const STAGE_FILE = "[stage]";
const { process } = globalThis; // the real `process`, which `enforceBoundary` replaces
const sandbox = process.argv[2];
let hasFailed = false;

/** @param {unknown} error */
function failureOf(error) {
  const frame = error instanceof Error && /^ +at .*\[stage\]:(\d+):\d+\)?$/m.exec(error.stack ?? "");
  const line = error instanceof CompileError ? error.line : frame ? Number(frame[1]) : undefined;
  return { message: describeError(error).slice(0, 2 ** 20), line, bare: !(error instanceof Error) };
}

/** @param {unknown} error */
async function fail(error) {
  if (hasFailed) return;
  hasFailed = true;
  send({ type: "end", failures: [failureOf(error)], refusals: [...refusals], unsent: await closeRequests() });
}

/** @param {Record<string, string>} before Each key's JSON. */
async function stateChanges(before) {
  const { state } = /** @type {any} */ (globalThis);
  const after = /** @type {Record<string, unknown>} */ (await toSettledData({ ...state }, true));
  const changed = Object.entries(after).filter(([key, value]) => JSON.stringify(value) !== before[key]);
  return {
    changes: Object.fromEntries(changed),
    removals: Object.keys(before).filter((key) => !Object.hasOwn(after, key)),
  };
}

// A rejection may find its handler later, so it counts only if it has none at the end.
const unhandled = new Map();

/**
 * @param {import("./wire.mjs").Frame} run
 * @param {() => Promise<unknown>} finished Resolves when the work that the stage left behind is done.
 */
async function execute(run, finished) {
  Object.assign(limits, run.limits);
  Object.assign(process.env, run.env);
  const filename = join(run.cwd, STAGE_FILE);
  const before = Object.fromEntries(Object.entries(run.state).map(([k, v]) => [k, JSON.stringify(v)]));
  defineApi(run, sandbox === "runtime" ? restrictedRequire : createRequire(filename));
  expectAnswers(false);

  const returned = await compile(run.code, filename)();
  await allAnswered();
  const value = returned === undefined ? undefined : await toSettledData(returned);
  await finished();
  const changes = await stateChanges(before);
  const failures = [...unhandled.values()].slice(0, 100).map(failureOf);
  send({ type: "end", value, failures, refusals: [...refusals], unawaited: true, ...changes });
}

/** @param {import("./wire.mjs").Frame} frame */
function substitute({ id, source, flags, replacement, texts }) {
  try {
    const regex = new RegExp(source, `${flags.replace("g", "")}g`);
    const results = texts.map((/** @type {string} */ text) => {
      const count = text.match(regex)?.length ?? 0;
      return [count, count ? text.replace(regex, replacement) : ""];
    });
    send({ type: "substituted", id, results });
  } catch (error) {
    send({ type: "substituted", id, error: describeError(error) });
  }
}

function failAsStuck() {
  fail(unhandled.values().next().value ?? new Error("The stage awaits a promise that nothing can settle."));
}

async function ownIoFinished() {
  process.off("beforeExit", failAsStuck);
  await pendingIoFinished();
  process.once("beforeExit", failAsStuck);
}

/** @param {import("./wire.mjs").Frame} run */
async function perform(run) {
  if (sandbox === "runtime")
    process.cwd = () => run.cwd; // `--permission` forbids chdir
  else enterFolder(run.cwd);
  process.on("uncaughtException", fail);
  process.once("beforeExit", failAsStuck);
  await execute(run, sandbox === "off" ? ownIoFinished : allAnswered);
  closeRequests();
}

Error.stackTraceLimit = 50;
process.on("unhandledRejection", (reason, promise) => unhandled.set(promise, reason));
process.on("rejectionHandled", (promise) => unhandled.delete(promise));
capturePrinting();
if (sandbox === "runtime") enforceBoundary();
if (sandbox === "off") trackTimers();
await withoutCore(rehearsedAnswer, answer, () => execute(REHEARSAL, allAnswered));
expectAnswers(true);
receive((frame) => {
  if (frame.type === "run") perform(frame).catch(fail);
  else if (frame.type === "substitute") substitute(frame);
  else answer(frame);
});
send({ type: "ready" });
