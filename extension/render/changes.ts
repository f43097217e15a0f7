// Draws what a run changed: a diff for each file, or for many files a summary until the block is expanded.
import { renderDiff, type Theme } from "@earendil-works/pi-coding-agent";
import type { ChangesView, ChangeView } from "../frames.ts";
import { type Canvas, count, grouped, inert, inertLine } from "./canvas.ts";

const COLLAPSED_FILES = 8;
const DIFF_ROWS = 40; // shared by a run's diffs
const WHOLE_FILE_ROWS = 8;

export function drawChanges(canvas: Canvas, changes: ChangesView, id: string): void {
  const { theme, expanded } = canvas;
  const isWide = changes.fileCount > COLLAPSED_FILES;
  const files = expanded ? changes.files : changes.files.slice(0, COLLAPSED_FILES);
  canvas.gap();
  if (isWide) canvas.row(theme.bold(`${count(changes.fileCount, "file")} changed`), counts(theme, changes));
  for (const file of files) {
    const verb = theme.fg("muted", file.verb ?? "changed");
    canvas.row(`${verb} ${theme.fg("accent", inertLine(file.path))}`, counts(theme, file));
    const rows = Math.floor(DIFF_ROWS / files.length);
    if (expanded || !isWide) drawDiff(canvas, file, file.verb ? Math.min(WHOLE_FILE_ROWS, rows) : rows);
  }
  const unlisted = changes.fileCount - files.length;
  if (unlisted) canvas.row(theme.fg("dim", `… ${count(unlisted, "more file")}`));
  if (expanded && (unlisted || files.some(({ cutLines }) => cutLines)))
    canvas.row(theme.fg("dim", `All of it: pi-retype runs show ${inertLine(id)} --diff`));
  canvas.isFolded ||= isWide && !expanded;
}

function counts(theme: Theme, { added, removed }: Pick<ChangeView, "added" | "removed">): string {
  const parts = [
    added && theme.fg("toolDiffAdded", `+${grouped(added)}`),
    removed && theme.fg("toolDiffRemoved", `-${grouped(removed)}`),
  ];
  return parts.filter(Boolean).join(" ");
}

function drawDiff(canvas: Canvas, { diff, cutLines }: ChangeView, head: number): void {
  const lines = diff ? renderDiff(inert(diff)).split("\n") : [];
  // A diff starts with unchanged lines. Where rows are few, the changes matter more.
  const firstChange = diff?.split("\n").findIndex((line) => /^[+-]/.test(line)) ?? 0;
  const start = canvas.expanded || lines.length <= head + 1 ? 0 : Math.max(0, firstChange - 1);
  canvas.isFolded ||= start > 0;
  canvas.text(lines.slice(start), () => "  ", { head, cut: cutLines });
}
