// A call's result. It also supports the most common wrong guesses about its shape, such as `result.split`.
import { request } from "./requests.mjs";

// Optional fields, and what Node itself looks for to await, serialize or inspect an object.
const ABSENT_FIELDS = ["data", "exitCode", "truncated", "images", "then", "toJSON", "href"];

export class Result {
  /** @type {Record<string, string>} */
  static aliases = {};
  #call;
  /** @param {Record<string, any>} fields */
  constructor({ $call, ...fields }) {
    this.#call = $call;
    Object.assign(this, fields);
  }
  /** @param {Result} result */
  static callOf(result) {
    return result.#call;
  }
  /** @param {any} result @param {string | symbol} key Not one of its fields. */
  static guess(result, key) {
    if (!(#call in result)) return undefined;
    const { text, data } = /** @type {any} */ (result);
    const [ofText, ofList] = [key in String.prototype, Array.isArray(data) && key in data];
    if (ofList && (!ofText || key === Symbol.iterator)) return member(data, key);
    if (key === Symbol.iterator) return member(text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [], key);
    if (typeof key === "symbol") return undefined;
    if (ofList) throw new TypeError(`Write .text.${key} or .data.${key}: this result has both.`);
    if (ofText) return member(text, key);
    if (key in Result.aliases) return Reflect.get(result, Result.aliases[key] ?? "");
    request("missing", { field: key, fields: Object.keys(result) });
    return key === "stderr" ? "" : undefined;
  }
  text = "";
  toString() {
    return this.text;
  }
}

/** @param {any} owner @param {PropertyKey} key */
function member(owner, key) {
  return typeof owner[key] === "function" ? owner[key].bind(owner) : owner[key];
}

// Real fields never reach the proxy, so it does not slow them down.
for (const key of ABSENT_FIELDS) Object.defineProperty(Result.prototype, key, { writable: true });
Object.setPrototypeOf(
  Result.prototype,
  new Proxy(
    {},
    { get: (base, key, self) => (key in base ? Reflect.get(base, key, self) : Result.guess(self, key)) },
  ),
);
