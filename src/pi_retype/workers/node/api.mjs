// The names that a stage sees. Each only forwards: the rules live in the core.
import { Console } from "node:console";
import { createRequire } from "node:module";
import { format } from "node:util";
import { lastValue } from "./ending.mjs";
import { request } from "./requests.mjs";
import { Result } from "./result.mjs";
import { toData } from "./values.mjs";
import { send } from "./wire.mjs";

/** @param {string} method @param {Record<string, unknown>} params */
const call = (method, params) => request(method, params, (fields) => new Result(fields, String(params.name)));

/** @param {string} name @param {unknown} [args] */
const tool = (name, args = {}) => call("tool", { name, args });

/** @param {any} command A string, or a template's parts. @param {any[]} rest */
function sh(command, ...rest) {
  if (!Array.isArray(command?.raw)) return tool("bash", { command, ...rest[0] });
  return tool("bash", {
    command: String.raw(command, ...rest.map((value) => [value].flat().map(quote).join(" "))),
  });
}

/** @param {unknown} value What a tagged template holds stays one word of text. */
function quote(value) {
  const word = String(value);
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * A tool as a function. Its properties continue its name, for tools such as `github.search`.
 * @param {string} name
 * @returns {unknown}
 */
function toolFunction(name) {
  return new Proxy((/** @type {unknown} */ args) => tool(name, args), {
    get: (target, key) =>
      typeof key === "symbol" || key === "then" || key in target
        ? Reflect.get(target, key)
        : toolFunction(`${name}.${key}`),
  });
}

/** @param {PropertyKey} key Whether JavaScript itself asks for it, to await or print an object. */
const isProbe = (key) =>
  typeof key === "symbol" || key === "then" || key === "toJSON" || key in Object.prototype;

/** @param {string[]} names */
function makeTools(names) {
  const known = Object.fromEntries(names.map((name) => [name, toolFunction(name)]));
  return new Proxy(known, {
    get: (target, key) =>
      key in target || isProbe(key) ? Reflect.get(target, key) : toolFunction(String(key)),
  });
}

/** @param {Record<string, string>} texts */
function makeTexts(texts) {
  return new Proxy(texts, {
    get(target, key) {
      if (key in target || isProbe(key)) return Reflect.get(target, key);
      const given = Object.keys(target).join(", ") || "none";
      const fix = `Pass it beside code: {"code": "…", "texts": {"${String(key)}": "…"}}`;
      throw new ReferenceError(`texts.${String(key)} was not given (given: ${given}). ${fix}`);
    },
  });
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
 * Globals, so that a stage's own variables may shadow them.
 * @param {import("./wire.mjs").Frame} run
 * @param {string} filename
 */
export function defineApi({ tools, texts, state }, filename) {
  Object.assign(globalThis, {
    tools: makeTools(tools),
    tool,
    sh,
    describeTools: (/** @type {unknown[]} */ ...names) => request("describe", { names: names.flat() }),
    searchTools: (/** @type {unknown} */ query) => request("search", { query }),
    recall: (/** @type {unknown} */ id) => request("recall", { id }),
    src: {
      /** @param {unknown} pattern @param {unknown} [options] */
      find(pattern, options = {}) {
        const given = typeof options === "string" ? { path: options } : Object(options);
        if (!(pattern instanceof RegExp)) return call("src.find", { pattern, ...given });
        return call("src.find", { pattern: pattern.source, ignoreCase: pattern.ignoreCase, ...given });
      },
      show: (/** @type {unknown[]} */ ...places) => call("src.show", { places: places.flat() }),
      /** @param {unknown} path @param {unknown} text @param {object} [place] */
      insert: (path, text, place) => call("src.insert", { path, text, ...place }),
    },
    texts: makeTexts(texts),
    __texts: (/** @type {object} */ inlined) => Object.assign(texts, inlined),
    __last: lastValue,
    state,
    require: createRequire(filename),
  });
}
