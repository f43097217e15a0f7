// The blocks that Retype adds to Pi's transcript, and its line in the footer.
import type { AgentToolResult, Theme, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Box, type Component } from "@earendil-works/pi-tui";
import type { Archiving } from "../archive/marks.ts";
import {
  type ArchiveTotals,
  type Details,
  type JobsView,
  type Overview,
  type Report,
  STAGE_TOOL,
  textIn,
} from "../frames.ts";
import { Canvas, component, count, duration, grouped, inert, inertLine, inertOutput } from "./canvas.ts";
import { drawChanges } from "./changes.ts";
import { drawRun, mark } from "./run.ts";
import { drawStage } from "./stage.ts";

export { inert, inertLine };

const TICK_MS = 200;
const COLLAPSED_RUNS = 12;
const PLAIN_COLUMNS = 100;

/** What the renderers of a tool's call and of its result share. */
interface State {
  language?: string;
  isFolded?: boolean;
  details?: Details;
  receivedAt?: number;
  tick?: NodeJS.Timeout;
}

type Context = Omit<Parameters<NonNullable<ToolDefinition["renderCall"]>>[2], "state"> & { state: State };

function title(theme: Theme, name: string, subject = ""): string {
  return `${theme.fg("toolTitle", theme.bold(name))} ${theme.fg("accent", inertLine(subject))}`;
}

export function toolCall(name: string, theme: Theme, context: Context, language: string): Component {
  const { state, expanded, isPartial, argsComplete, executionStarted } = context;
  const args = Object(context.args);
  return component(theme, expanded, (canvas) => {
    if (name !== STAGE_TOOL)
      return canvas.row(title(theme, name, `${args.action ?? "list"} ${args.id ?? ""}`));
    canvas.row(title(theme, name));
    drawStage(canvas, args, state.language ?? language, isPartial && !argsComplete && !executionStarted);
    state.isFolded = canvas.isFolded;
  });
}

export function toolResult({ content, details }: AgentToolResult<Details>, theme: Theme, context: Context) {
  const { state, expanded, isPartial } = context;
  state.language = details?.run?.language;
  if (details !== state.details) Object.assign(state, { details, receivedAt: performance.now() });
  clearTimeout(state.tick);
  return component(theme, expanded, (canvas) => {
    canvas.isFolded = state.isFolded ?? false;
    const age = isPartial ? (performance.now() - (state.receivedAt ?? 0)) / 1000 : undefined;
    drawRun(canvas, details?.run, textIn(content), age);
    // Set while drawing, so that a block that has left the screen stops ticking.
    if (isPartial) state.tick = setTimeout(context.invalidate, TICK_MS).unref();
  });
}

export function jobMessage(reply: string, details: Details | undefined, theme: Theme, expanded: boolean) {
  const run = details?.run;
  const hasFailed = run?.status !== "succeeded";
  return boxed(theme, hasFailed ? "toolErrorBg" : "toolSuccessBg", expanded, (canvas) => {
    const kind = run?.job === false ? "run" : "job";
    canvas.row(`${title(theme, kind, details?.id ?? "")} ${theme.fg("muted", inertLine(run?.title ?? ""))}`);
    drawRun(canvas, run, reply);
  });
}

export function report(data: Report, theme: Theme, expanded: boolean): Component {
  return boxed(theme, "customMessageBg", expanded, (canvas) => drawReport(canvas, data));
}

/** Draws an archiving as one quiet line, and when expanded with the note that the model reads. */
export function archiving(
  { runs, cuts = {}, tokens, note }: Archiving,
  theme: Theme,
  expanded: boolean,
): Component {
  const box = new Box(1, 0);
  const shortened = Object.keys(cuts).length;
  const also = shortened ? ` and shortened ${count(shortened, "old message")}` : "";
  const line = `Archived ${count(runs.length, "old stage")}${also}, ${aboutTokens(tokens)}. The model can recall them.`;
  box.addChild(
    component(theme, expanded, (canvas) => {
      canvas.row(theme.fg("dim", line));
      const lines = inert(note)
        .split("\n")
        .map((text) => theme.fg("muted", text));
      if (expanded) canvas.text(lines, () => theme.fg("dim", "│ "), {});
    }),
  );
  return box;
}

export function aboutTokens(tokens: number): string {
  return `about ${count(Number(tokens.toPrecision(2)), "token")}`;
}

export function savings({ saved: { tokens, dollars } = { tokens: 0, dollars: 0 } }: ArchiveTotals): string {
  const money = dollars ? ` and ${dollars.toLocaleString("en", { style: "currency", currency: "USD" })}` : "";
  return `${tokens.toLocaleString("en", { notation: "compact" })} tokens${money}`;
}

/** The report as plain text, for a client that does its own drawing. */
export function reportAsText(data: Report, theme: Theme): string {
  const canvas = new Canvas(PLAIN_COLUMNS, theme, true);
  drawReport(canvas, data);
  return canvas.plainText();
}

export function footer(jobs: JobsView["running"]): string {
  const each = jobs.map(
    ({ id, seconds }) => `${id} ${seconds < 120 ? `${Math.floor(seconds)} s` : duration(seconds)}`,
  );
  const subject = jobs.length === 1 ? ` · ${inertLine(inertOutput(jobs[0]?.title ?? ""))}` : "";
  return `● ${count(jobs.length, "job")}: ${each.join(", ")}${subject}`;
}

function boxed(
  theme: Theme,
  colour: Parameters<Theme["bg"]>[0],
  expanded: boolean,
  draw: (c: Canvas) => void,
) {
  const box = new Box(1, 1, (text) => theme.bg(colour, text));
  box.addChild(component(theme, expanded, draw));
  return box;
}

function drawReport(canvas: Canvas, data: Report): void {
  if ("runs" in data) {
    drawOverview(canvas, data);
    return;
  }
  if ("notes" in data) {
    canvas.row(title(canvas.theme, "diff", data.title));
    if (data.changes) drawChanges(canvas, data.changes, "<id>");
    for (const note of data.notes) canvas.text([canvas.theme.fg("muted", inertLine(note))], () => "", {});
    return;
  }
  canvas.row(title(canvas.theme, data.run.job ? "job" : "run", data.run.id));
  drawStage(canvas, data, data.run.language);
  drawRun(canvas, data.run, data.reply);
}

function drawOverview(canvas: Canvas, overview: Overview): void {
  const { isOn, runs, stages, calls, archive } = overview;
  const { theme } = canvas;
  canvas.row(title(theme, "Retype", isOn ? "is on" : "is off"));
  canvas.gap();
  if (stages === 0) {
    canvas.row(theme.fg("muted", "No stage has run in this conversation."));
    return;
  }
  const isRecent = (index: number) => canvas.expanded || index >= runs.length - COLLAPSED_RUNS;
  const shown = runs.filter(({ status }, index) => isRecent(index) || status === "running");
  if (shown.length < stages) canvas.row(theme.fg("dim", `… ${count(stages - shown.length, "earlier run")}`));
  const digits = Math.max(...shown.map((run) => grouped(run.callCount).length));
  for (const { id, status, job, seconds, callCount, summary } of shown) {
    const state = [job && "job", status !== "succeeded" && status].filter(Boolean).join(" ");
    const left = `${mark(theme, status, `${id} ${state}`.trim())} ${theme.fg("text", inertLine(summary))}`;
    const made = count(callCount, "call").padStart(digits + (callCount === 1 ? 5 : 6));
    canvas.row(left, theme.fg("dim", `${made.padEnd(digits + 6)} ${duration(seconds).padStart(7)}`));
  }
  canvas.gap();
  const strong = (text: string) => theme.bold(text);
  const totals = [`${strong(count(stages, "stage"))} made ${strong(count(calls, "call"))}.`];
  if (archive?.times) {
    const [archived, tokens] = [count(archive.stages, "stage"), aboutTokens(archive.tokens)];
    const cuts = archive.shortened ? `, and shortened ${count(archive.shortened, "old message")}` : "";
    const times = count(archive.times, "archiving");
    totals.push(`${times} took ${strong(archived)}, ${strong(tokens)}, out of its context${cuts}.`);
    const net = "net of lost cache and of what was fetched again";
    if (archive.saved) totals.push(`That has saved ${strong(savings(archive))}, ${net}.`);
  }
  if (archive?.off && isOn) totals.push(`The archive is off: ${archive.off}.`);
  for (const line of totals) canvas.text([line], () => "", { head: 3 });
  canvas.row(theme.fg("dim", "/retype <id> · cancel <id> · undo [id] · redo · diff · archive · on · off"));
}
