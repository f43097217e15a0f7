// Defines a stage's globals. They only forward calls to the core, which holds the logic.
import { Console } from "node:console";
import { format } from "node:util";
import { lastValue } from "./ending.mjs";
import { request } from "./requests.mjs";
import { Result } from "./result.mjs";
import { toData } from "./values.mjs";
import { send } from "./wire.mjs";

/** @param {string} name @param {unknown} [args] */
const tool = (name, args = {}) => request("tool", { name, args }, asResult);

/** @param {string} name */
const toolFunction = (name) => (/** @type {unknown} */ args) => tool(name, args);

/** @param {any} answer */
const asResult = (answer) => (typeof answer?.$call === "number" ? new Result(answer) : answer);

/** @param {unknown} value */
const tagRegex = (value) => (value instanceof RegExp ? { $regex: value.source, flags: value.flags } : value);

/** @param {any} value An argument, or an object of named ones. */
const withRegex = (value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, tagRegex(each)]))
    : tagRegex(value);

/**
 * A function from the core's table of stage functions. The core checks its arguments.
 * @param {string} name
 */
function stageFunction(name) {
  return (/** @type {any[]} */ ...values) => {
    if (Array.isArray(values[0]?.raw)) values = [commandOf(values[0], values.slice(1))];
    return request(name, { values: values.map(withRegex), keywords: {} }, asResult);
  };
}

/** @param {TemplateStringsArray} parts @param {unknown[]} values */
function commandOf(parts, values) {
  return String.raw(parts, ...values.map((value) => [value].flat().map(quote).join(" ")));
}

/** @param {unknown} value A value in a tagged template, to be quoted as one shell word. */
function quote(value) {
  const word = String(value);
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {PropertyKey} key Whether JavaScript itself asks for it, to await or print an object. */
const isProbe = (key) =>
  typeof key === "symbol" || key === "then" || key === "toJSON" || key in Object.prototype;

/**
 * An object whose unknown properties come from `otherwise`.
 * @param {object} known
 * @param {(name: string) => unknown} otherwise
 */
function withFallback(known, otherwise) {
  return new Proxy(known, {
    get: (target, key) => (key in target || isProbe(key) ? Reflect.get(target, key) : otherwise(String(key))),
  });
}

/** @param {Record<string, string>} texts @param {string} name */
function missingText(texts, name) {
  const fix = `Pass it beside code: {"code": "…", "texts": {"${name}": "…"}}`;
  throw new ReferenceError(
    `texts.${name} was not given (given: ${Object.keys(texts).join(", ") || "none"}). ${fix}`,
  );
}

/** @param {unknown[]} values */
function print(...values) {
  const [first] = values;
  const isFormat = typeof first === "string" && values.length > 1 && /%[sdifjoO](?![\w%])/.test(first);
  send({ type: "print", values: isFormat ? [format(...values)] : toData(values) });
}

/** Sends all that the stage prints over the wire, so that it keeps its order and survives a crash. */
export function capturePrinting() {
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (/** @type {string | Uint8Array} */ chunk, /** @type {any[]} */ ...rest) => {
      send({ type: "write", text: typeof chunk === "string" ? chunk : Buffer.from(chunk).toString() });
      const done = rest.at(-1);
      if (typeof done === "function") queueMicrotask(done);
      return true;
    };
  }
  const methods = { log: print, info: print, debug: print, warn: print, error: print };
  globalThis.console = Object.assign(new Console(process.stdout), methods, { Console });
}

/**
 * Defines the API as globals, so that a stage's own variables may shadow it.
 * @param {import("./wire.mjs").Frame} run
 * @param {(specifier: string) => unknown} require
 */
export function defineApi({ functions, aliases, tools, texts, state }, require) {
  Result.aliases = aliases;
  const src = {};
  for (const [spelling, name] of Object.entries(functions)) {
    const member = spelling.replace(/^src\./, "");
    Object.assign(member === spelling ? globalThis : src, { [member]: stageFunction(name) });
  }
  const known = Object.fromEntries(tools.map((/** @type {string} */ name) => [name, toolFunction(name)]));
  Object.assign(globalThis, {
    tools: withFallback(known, toolFunction),
    tool,
    src: withFallback(src, (name) => stageFunction(`src.${name}`)),
    texts: withFallback(texts, (name) => missingText(texts, name)),
    __texts: (/** @type {object} */ inlined) => Object.assign(texts, inlined),
    __last: lastValue,
    state,
    require,
  });
}
