// Turns any value into readable JSON data.
import { isUtf8 } from "node:buffer";
import { inspect, types } from "node:util";
import { Result } from "./result.mjs";
import { limits, overValueLimit } from "./wire.mjs";

const MAX_DEPTH = 100;

/** @param {unknown} error */
export function describeError(error) {
  if (!(error instanceof Error)) return typeof error === "string" ? error : inspect(error);
  const name = error.name === "ToolError" ? "" : `${error.name}: `;
  const inner = error instanceof AggregateError ? error.errors : error.cause ? [error.cause] : [];
  const causes = inner.map((cause) => (cause instanceof Error ? cause.message : inspect(cause)));
  return `${name}${error.message}${causes.length > 0 ? ` (${causes.join("; ")})` : ""}`;
}

/**
 * @param {unknown} root
 * @param {boolean} [dropUndefined] Leaves out a key whose value is undefined, as JSON does.
 * @param {(promise: Promise<unknown>) => unknown} resolve Gives the replacement for a promise inside the value.
 */
export function toData(root, dropUndefined = false, resolve = () => "[Promise: await it]") {
  const ancestors = new Set();
  let size = 0;

  /** @param {any} value @returns {unknown} */
  function convert(value) {
    size += typeof value === "string" ? value.length + 2 : 2;
    if (size > limits.valueBytes) throw overValueLimit();
    if (value === null || typeof value === "string" || typeof value === "boolean") return value;
    if (typeof value === "number" && Number.isFinite(value)) return value;
    const isLiteral = !dropUndefined && (value === undefined || typeof value === "number");
    if (typeof value !== "object") return isLiteral ? { $literal: inspect(value) } : inspect(value);
    if (ancestors.has(value)) return "[Circular]";
    if (ancestors.size >= MAX_DEPTH) return `[nested deeper than ${MAX_DEPTH}]`;
    ancestors.add(value);
    const data = convertObject(value);
    ancestors.delete(value);
    return data;
  }

  /** @param {Iterable<[any, unknown]>} entries */
  function convertEntries(entries) {
    const kept = Array.from(entries).filter(([, value]) => !dropUndefined || value !== undefined);
    return Object.fromEntries(kept.map(([key, value]) => [key, convert(value)]));
  }

  /** @param {any} value @returns {unknown} */
  function convertObject(value) {
    if (Array.isArray(value)) return Array.from(value, convert);
    if (value instanceof Result)
      return { $call: Result.callOf(value), ...convertEntries(Object.entries(value)) };
    if (types.isPromise(value)) return convert(resolve(value));
    if (value instanceof Error) return convert(describeError(value));
    if (value instanceof Uint8Array) {
      const bytes = Buffer.from(value);
      return convert(isUtf8(bytes) ? bytes.toString() : `base64:${bytes.toString("base64")}`);
    }
    if (value instanceof Map && value.size > 0 && [...value.keys()].every((key) => typeof key === "string")) {
      return convertEntries(value);
    }
    if (typeof value.toJSON === "function") return convert(value.toJSON() ?? inspect(value));
    if (Symbol.iterator in value && value.size !== 0) return Array.from(value, convert);
    const keys = Object.keys(value);
    const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(value));
    if (keys.length === 0 && !isPlain) return inspect(value);
    return convertEntries(keys.map((key) => [key, property(value, key)]));
  }

  return convert(root);
}

/** @param {any} owner @param {string} key */
function property(owner, key) {
  try {
    return owner[key];
  } catch (error) {
    return error; // a getter threw
  }
}

/**
 * `toData`, with every promise inside the value awaited.
 * @param {unknown} root
 * @param {boolean} [dropUndefined]
 */
export async function toSettledData(root, dropUndefined) {
  const settled = new Map();
  for (;;) {
    /** @type {Set<Promise<unknown>>} */
    const open = new Set();
    const data = toData(root, dropUndefined, (promise) =>
      settled.has(promise) ? settled.get(promise) : open.add(promise).size,
    );
    if (open.size === 0) return data;
    await Promise.all([...open].map(async (promise) => settled.set(promise, await promise)));
  }
}
