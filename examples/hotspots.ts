// Where is the next bug likely to be? In long files that change often.
const log = await sh("git log -1000 --no-merges --relative --name-only --format= -z");
if (log.exitCode !== 0) throw new Error(`This needs a git repository with commits. ${log.text}`);

const changes = Map.groupBy(log.text.split("\0").filter(Boolean), (path: string) => path);
const spots: { path: string; commits: number; lines: number }[] = [];
// Files that have since been deleted fail to read, and drop out.
await Promise.allSettled(
  [...changes].map(async ([path, { length: commits }]) => {
    if (/(^|[-./])lock(\.|$)/.test(path)) return;
    const { text } = await tools.read({ path });
    if (!text.includes("\0")) spots.push({ path, commits, lines: text.trimEnd().split("\n").length });
  }),
);

const rows = spots
  .sort((a, b) => b.commits * b.lines - a.commits * a.lines)
  .slice(0, 10)
  .map(({ path, commits, lines }) => `${String(commits).padStart(7)} ${String(lines).padStart(6)}  ${path}`);
return ["commits  lines  file", ...rows].join("\n");
