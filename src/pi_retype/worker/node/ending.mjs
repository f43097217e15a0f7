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
    // The usual end, seen without parsing: a `return` that is in no block.
    if (last.startsWith("return") && last.split("}").length <= last.split("{").length) break;
    // What comes before parses only if this is the top level. The added `@` finds a start inside a comment.
    if (!parses(before) || parses(`${before}@`)) continue;
    if (NO_VALUE.test(last) || (/^[^\w$"'{]/.test(last) && !/(^|[;}])\s*$/.test(before))) break;
    const ended = `${before};return __last(${last.replace(/;(?=\s*(\/\/[^\n"'`]*\s*)*$)/, "")}\n)`;
    return parses(ended) ? ended : body;
  }
  return body;
}

/**
 * A stage that is one function is called. A handle, such as a timer or a process, is not worth a reply.
 * @param {unknown} expression
 */
export async function lastValue(expression) {
  const value = await (typeof expression === "function" && expression.length === 0
    ? expression()
    : expression);
  const isHandle = typeof value === "function" || (Object(value) === value && "unref" in value);
  return isHandle ? undefined : value;
}
