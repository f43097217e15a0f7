// What has the work been about? A model sorts the last 200 commits, and only the counts come back.
// This needs `ask`: have Pi's model run this file as a stage.
const kinds = ["feature", "fix", "docs", "tests", "upkeep"];
const schema = { type: "object", required: ["kind"], properties: { kind: { enum: kinds } } };

const log = await sh("git log -200 --no-merges --format='%h %s'");
if (log.exitCode !== 0) throw new Error(`This needs a git repository with commits. ${log.text}`);

const sorted: Record<string, string[]> = {};
await Promise.all(
  log.text
    .trim()
    .split("\n")
    .map(async (commit: string) => {
      // A question that fails must not cost the other answers, or vanish from the counts.
      const kind = await ask(`What kind of change is this commit?\n${commit}`, { schema }).then(
        ({ data }) => data.kind,
        (error: Error) => `unsorted (${error.message.slice(0, 60)})`,
      );
      sorted[kind] ??= [];
      sorted[kind].push(commit);
    }),
);
state.commits = sorted;
return Object.keys(sorted)
  .sort()
  .map((kind) => `${sorted[kind].length} ${kind}`)
  .join("\n");
