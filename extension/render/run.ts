// Draws what a run did: its calls with their output, its changes, its reply, and how it stands.
import { keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { type CallView, changesOf, type RunView } from "../frames.ts";
import { type Canvas, count, duration, grouped, inertLine, inertOutput } from "./canvas.ts";
import { drawChanges } from "./changes.ts";

const LIVE_ROWS = 5;
const ENDED_ROWS = 3;
const REPLY_FOLD = { head: 5, tail: 4 };

const MARKS = {
  running: ["accent", "●"],
  ok: ["success", "✓"],
  succeeded: ["success", "✓"],
  error: ["error", "✗"],
  failed: ["error", "✗"],
  rejected: ["error", "✗"],
  cancelled: ["warning", "■"],
  interrupted: ["warning", "■"],
} as const;

export function mark(theme: Theme, status: keyof typeof MARKS, label = ""): string {
  const [colour, sign] = MARKS[status];
  return theme.fg(colour, `${sign} ${label}`);
}

/** `age` is given while the view is live: the seconds since the core sent it. */
export function drawRun(canvas: Canvas, run: RunView | null | undefined, reply: string, age?: number): void {
  const { theme } = canvas;
  const text = inertOutput(run?.job ? reply.replace(/^Job \w+ \w+ after .*:\n/, "") : reply);
  if (run?.callCount) drawCalls(canvas, run, text, age ?? 0);
  const changes = run && changesOf(run);
  if (run && changes?.fileCount) drawChanges(canvas, changes, run.id);

  // Hide the reply of a run that is still going: it only repeats the calls that are drawn above.
  const isGoing = run?.status === "running";
  const printed = inertOutput(run?.printed ?? "");
  const body = (isGoing && !canvas.expanded ? "" : text) || printed;
  canvas.isFolded ||= isGoing && text !== "" && !canvas.expanded;
  if (body) {
    canvas.gap();
    const lines = body.split("\n").map((line, index) => {
      return theme.fg(index === 0 && run && MARKS[run.status][0] === "error" ? "error" : "text", line);
    });
    canvas.text(lines, () => theme.fg("dim", "│ "), body === printed ? { tail: LIVE_ROWS } : REPLY_FOLD);
  }
  if (run) drawStatus(canvas, run, age);
}

function drawStatus(canvas: Canvas, run: RunView, age?: number): void {
  const { theme } = canvas;
  const isGoing = run.status === "running";
  const time = duration(run.seconds + (age ?? 0));
  const words = isGoing && run.job ? "goes on as job" : run.status === "succeeded" ? "" : run.status;
  const status = theme.fg(MARKS[run.status][0], words && `${words} `);
  const left = status + theme.fg("dim", inertLine(`${run.id} · ${time}`));
  canvas.gap();
  canvas.row(
    left,
    canvas.isFolded ? keyHint("app.tools.expand", canvas.width < 70 ? "more" : "to expand") : "",
  );
}

function drawCalls(canvas: Canvas, run: RunView, reply: string, age: number): void {
  const { theme } = canvas;
  const calls = run.calls.filter((call) => canvas.expanded || !call.folded);
  canvas.gap();
  if (calls.length < run.calls.length || calls.length < run.callCount) {
    const tools = run.toolCounts.map(([name, times]) => `${inertLine(name)} ×${grouped(times)}`).join(", ");
    const failed = run.failedCount ? theme.fg("error", `${grouped(run.failedCount)} failed`) : "";
    canvas.row(theme.bold(count(run.callCount, "call")) + theme.fg("muted", `: ${tools}`), failed);
  }
  const skipped = (number: number) => {
    if (number > 0) canvas.row(theme.fg("dim", `… ${count(number, "more call")}`));
  };
  let next = 0;
  for (const call of calls) {
    if (canvas.expanded) skipped(call.number - next);
    next = call.number + 1;
    // A crash leaves calls that never ended.
    const status = call.status === "running" && run.status !== "running" ? "cancelled" : call.status;
    drawCallRow(canvas, { ...call, status }, age);
    drawOutput(canvas, call, run.status === "running" ? "" : reply);
  }
  skipped(run.callCount - (canvas.expanded ? next : calls.length));
  canvas.isFolded ||= calls.length < run.calls.length;
}

function drawCallRow(canvas: Canvas, call: CallView, age: number): void {
  const { theme } = canvas;
  const seconds = call.ms / 1000 + (call.status === "running" ? age : 0);
  const facts = [
    call.exitCode && theme.fg("error", `exit ${call.exitCode}`),
    call.status === "cancelled" && theme.fg("warning", "cancelled"),
    theme.fg("dim", duration(seconds).padStart(7)),
  ];
  const name = theme.fg("toolTitle", theme.bold(inertLine(call.name)));
  const target = theme.fg("accent", inertLine(call.target));
  const sign = mark(theme, call.exitCode ? "error" : call.status);
  canvas.row(`${sign}${name} ${target}`, facts.filter(Boolean).join(" "));
}

function drawOutput(canvas: Canvas, call: CallView, reply: string): void {
  const text = inertOutput(call.error ?? call.output ?? "");
  if (!text) return;
  const lines = text.split("\n");
  if (!canvas.expanded && reply.includes((call.error ? lines[0] : lines.at(-1)) ?? "")) return;
  const fold = call.error
    ? { head: ENDED_ROWS }
    : { tail: call.status === "running" ? LIVE_ROWS : ENDED_ROWS };
  const styled = lines.map((line) => canvas.theme.fg(call.error ? "error" : "toolOutput", line));
  canvas.text(styled, () => "  ", fold);
}
