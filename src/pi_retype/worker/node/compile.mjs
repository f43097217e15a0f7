// Makes an async function of a stage, with its types stripped and every line left in its place.
import { stripTypeScriptTypes } from "node:module";
import { constants, runInThisContext } from "node:vm";
import { withEnding } from "./ending.mjs";

const IMPORT =
  /\bimport(?!\s*[(.])\s*(?:(type\s)?([^"';]*?)\s*from\s*)?(["'][^"'\n]*["'])(\s*with\s*\{[^}]*\})?;?/;
const [OPENING, CLOSING] = ["(async function () {", "\n})"];
const EXPORT = /\bexport\s+(?:default\s+)?/;

export class CompileError extends SyntaxError {
  /** @param {string} message @param {number | undefined} line */
  constructor(message, line) {
    super(message);
    this.line = line;
  }
}

/**
 * @param {string} code
 * @param {string} filename Names the stage in stacks, and anchors its relative imports.
 * @returns {() => Promise<unknown>}
 */
export function compile(code, filename) {
  for (;;) {
    try {
      const body = stripTypeScriptTypes(OPENING + code + CLOSING).slice(OPENING.length, -CLOSING.length);
      return runInThisContext(OPENING + withEnding(body) + CLOSING, {
        filename,
        importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
      });
    } catch (thrown) {
      const { message, stack } = /** @type {Error} */ (thrown);
      const line = Number(/^.*:(\d+)\n/.exec(stack ?? "")?.[1]) || undefined;
      // The parser says where a module statement is, so look-alikes in strings stay untouched.
      const rewritten = line && message.includes("'import', and 'export'") && rewriteAt(code, line);
      if (!rewritten || rewritten === code) throw new CompileError(message, line);
      code = rewritten;
    }
  }
}

/** @param {string} code @param {number} line */
function rewriteAt(code, line) {
  const lines = code.split("\n");
  const before = lines.slice(0, line - 1);
  const rest = lines.slice(line - 1).join("\n");
  const isExport = /^\s*export\s/.test(rest);
  const rewritten = rest.replace(isExport ? EXPORT : IMPORT, (statement, ...parts) => {
    const replacement = isExport
      ? unexported(code, rest)
      : asExpression(parts[0], parts[1], parts[2], parts[3]);
    return replacement + "\n".repeat(statement.split("\n").length - 1);
  });
  return [...before, rewritten].join("\n");
}

/**
 * The text that replaces `export`. A default function that is never called becomes an expression, so that it runs.
 * @param {string} code
 * @param {string} statement
 */
function unexported(code, statement) {
  const found = /^\s*export\s+default\s+(?:async\s+)?function\s*([\w$]*)/.exec(statement);
  const isCalled = found?.[1] && code.split(`${found[1]}(`).length > 2;
  return found && !isCalled ? ";null ?? " : "";
}

/**
 * @param {string | undefined} typeOnly
 * @param {string | undefined} clause
 * @param {string} source
 * @param {string | undefined} attributes
 */
function asExpression(typeOnly, clause = "", source, attributes) {
  if (typeOnly) return ";";
  const options = attributes ? `, {${attributes.replace("with", "with:").replaceAll(/\s+/g, " ")}}` : "";
  const module = `await import(${source}${options})`;
  const bindings = clause.replaceAll(/\/\/.*|\/\*[\s\S]*?\*\//g, "").replaceAll(/\s+/g, " ");
  const names = (/\{(.*)\}/.exec(bindings)?.[1] ?? "").split(",").map((name) => name.trim());
  const named = names.filter((name) => name && !name.startsWith("type ")).map((n) => n.replace(" as ", ": "));
  const byDefault = /^ ?([\w$]+)/.exec(bindings)?.[1];
  const namespace = /\* ?as ([\w$]+)/.exec(bindings)?.[1];
  if (byDefault) named.push(`default: ${byDefault}`);
  return `;const {${named.join(", ")}} = ${module}${namespace ? `, ${namespace} = ${module}` : ""};`;
}
