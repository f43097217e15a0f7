// Returns a stage's last expression, for models that write as they would in a REPL.
import { Script } from "node:vm";

const TRIES = 20;
const STATEMENT_START = /(?=[^\s;)\]}.])(?!\/[/*])(?<=^|\n|; *)/g;
const NO_VALUE =
  /^(?:return|(?:async\s+)?function\s+[\w$]+|class|delete|Object\.assign)\b|^[\w$.[\]"']+\s*(?:[-+*/|&?]*=(?![=>])|\+\+|--|\.(?:push|set|add|write|writeSync)\()/;

/** @param {string} body */
function parses(body) {
  try {
    return Boolean(new Script(`(async function () {${body}\n})`));
  } catch {
    return false;
  }
}

/**
 * The body with its last statement passed to `__last` and returned, if that statement is an expression.
 * @param {string} body JavaScript.
 */
export function withEnding(body) {
  const starts = Array.from(body.matchAll(STATEMENT_START), (match) => match.index);
  for (const start of starts.slice(-TRIES).reverse()) {
    const [before, last] = [body.slice(0, start), body.slice(start)];
    // Most stages end in a top-level `return`, which can be recognized without parsing.
    if (last.startsWith("return") && last.split("}").length <= last.split("{").length) break;
    // Only at the top level does the code before it parse. If it also parses with `@`, it ends in a comment.
    if (!parses(before) || parses(`${before}@`)) continue;
    if (NO_VALUE.test(last) || (/^[^\w$"'{]/.test(last) && !/(^|[;}])\s*$/.test(before))) break;
    const ended = `${before};return __last(${last.replace(/;(?=\s*(\/\/[^\n"'`]*\s*)*$)/, "")}\n)`;
    return parses(ended) ? ended : body;
  }
  return body;
}

/**
 * Calls a last expression that is a function. Drops a handle, such as a timer, which would be noise in the reply.
 * @param {unknown} expression
 */
export async function lastValue(expression) {
  const value = await (typeof expression === "function" && expression.length === 0
    ? expression()
    : expression);
  const isHandle = typeof value === "function" || (Object(value) === value && "unref" in value);
  return isHandle ? undefined : value;
}
