// A sample stage that a worker runs while it is idle. Node compiles the type stripper and our own code on
// first use, which would otherwise delay the real stage.

const CODE = `import { basename } from "node:path";
type Row = { name: string; size?: number };
const names: string[] = ["a", 'b'], rows = new Map<string, Row>();
async function load(path: string): Promise<string> {
  try {
    return (await tools.read({ path, limit: 1 })).text;
  } catch (error: any) {
    throw new Error(\`\${path}: \${error?.message ?? ""}\`);
  }
}
const [first, ...rest] = await Promise.all(names.map((name) => load(name)));
let total = 0; // of lines
for (const name of names) if (!/^\\d+$/.test(name) && name !== "") rows.set(name, { name } as Row);
for (let i = 0; i < 2; i++) total += (await tools.read({ path: "a" })).text.split("\\n").length;
while (total > 9e9) { break }
const { text, exitCode } = await sh(texts.command);
console.log(typeof text, { exitCode });
state.total = exitCode === 0 ? total - 1 : null;
return [await src.find("a", { path: "b" }), await src.show("a"), { first, ...rows.get("a")!, ok: true }];`;

export const REHEARSAL = {
  code: CODE,
  functions: { sh: "sh", "src.find": "src.find", "src.show": "src.show" },
  aliases: {},
  tools: ["read", "bash"],
  texts: { command: "" },
  state: { total: 0 },
  limits: { valueBytes: 2 ** 20, callsAtOnce: 2 },
  env: {},
  cwd: "/",
};

/** @param {import("./wire.mjs").Frame} request */
export function rehearsedAnswer({ id }) {
  return { type: "answer", id, result: { $call: id, text: "a\nb\n" } };
}
