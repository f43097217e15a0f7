// What is this repository? Its purpose, languages, folders, largest files and latest commits.
const listed: string[] = (await tools.find({ pattern: "*", limit: 50_000 })).data;

const LANGUAGES: Record<string, string> = {
  c: "C", h: "C", cc: "C++", cpp: "C++", cs: "C#", go: "Go", java: "Java", js: "JavaScript",
  mjs: "JavaScript", jsx: "JavaScript", kt: "Kotlin", md: "Markdown", php: "PHP", py: "Python", rb: "Ruby",
  rs: "Rust", rst: "reStructuredText", sh: "Shell", swift: "Swift", ts: "TypeScript", tsx: "TypeScript",
};
const languageOf = (path: string) => LANGUAGES[path.match(/\.(\w+)$/)?.[1] ?? ""];

// Every file is read, and none of its text reaches the reply.
const files: { path: string; lines: number }[] = [];
await Promise.allSettled(
  listed.filter(languageOf).map(async (path) => {
    const { text } = await tools.read({ path });
    files.push({ path, lines: text ? text.replace(/\n$/, "").split("\n").length : 0 });
  }),
);
if (files.length === 0) return "No source files here.";

function linesBy(group: (path: string) => string, most: number): string {
  return [...Map.groupBy(files, (file) => group(file.path))]
    .map(([name, members]) => ({ name, lines: members.reduce((sum, file) => sum + file.lines, 0) }))
    .sort((a, b) => b.lines - a.lines || a.name.localeCompare(b.name))
    .slice(0, most)
    .map(({ name, lines }) => `${lines.toLocaleString("en").padStart(9)}  ${name}`)
    .join("\n");
}

const readme = listed.find((path) => /^readme(\.\w+)?$/i.test(path));
const paragraphs = readme ? (await tools.read({ path: readme })).text.split(/\n\s*\n/) : [];
const log = await sh("git log -5 --format='%as  %s' 2>/dev/null || true");

const sections = {
  About: paragraphs.find((text: string) => /^\p{L}/u.test(text) && !/\n[=-]{3}/.test(text))?.trim(),
  [`Lines by language, in ${files.length} files`]: linesBy(languageOf, 8),
  "Lines by folder": linesBy((path) => path.match(/^([^/]+\/){1,2}/)?.[0] ?? "./", 10),
  "Largest files": linesBy((path) => path, 5),
  "Latest commits": log.text.trim(),
};
return Object.entries(sections)
  .filter(([, text]) => text)
  .map(([title, text]) => `${title}\n${text}`)
  .join("\n\n");
