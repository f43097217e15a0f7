// The lines of one block on the screen. None is wider than the terminal, or holds a text's control codes.
import { stripVTControlCharacters } from "node:util";
import type { Theme } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

/** How many rows of a text to show from its start and from its end, unless the block is expanded. */
export interface Fold {
  head?: number;
  tail?: number;
  /** How many lines the core has already cut from the text's end. */
  cut?: number;
}

/** For code and diffs, in which nothing may be hidden: each control character leaves a mark. */
export function inert(text: string): string {
  return text
    .toWellFormed()
    .replaceAll(/\r(?=\n|$)/g, "")
    .replaceAll("\t", "   ")
    .replaceAll(/[^\P{Cc}\n]|[\u2028-\u202e\u2066-\u2069]/gu, "\ufffd");
}

export function inertLine(text: string): string {
  return inert(text).replaceAll("\n", " ");
}

/** For what programs print, whose colours and progress bars would leave only noise. */
export function inertOutput(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colours and "erase the line"
  return inert(text.replaceAll(/\x1b\[[\d;]*[mK]/g, "").replaceAll(/\r+\n?/g, "\n")).trimEnd();
}

export function count(number: number, noun: string): string {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function grouped(number: number): string {
  return String(number).replaceAll(/\B(?=(\d{3})+$)/g, ",");
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}

function clip(text: string, width: number): string {
  if (visibleWidth(text) <= width) return text;
  // Pi ends what it cuts with a full reset, which would end the block's background too.
  return truncateToWidth(text, Math.max(width, 0), "…").replaceAll("\x1b[0m", "\x1b[22;27;39m");
}

export class Canvas {
  readonly lines: string[] = [];
  readonly width: number;
  readonly theme: Theme;
  readonly expanded: boolean;
  /** Whether expanding would show more. */
  isFolded = false;

  constructor(width: number, theme: Theme, expanded: boolean) {
    this.width = width;
    this.theme = theme;
    this.expanded = expanded;
  }

  /** One row. `right` stands at the right edge, and `left` gives way to it. */
  row(left: string, right = ""): void {
    if (right) {
      const available = this.width - visibleWidth(right);
      const start = clip(left, available - 2);
      this.row(start + " ".repeat(Math.max(0, available - visibleWidth(start))) + right);
    } else this.lines.push(clip(left, this.width));
  }

  gap(): void {
    if (this.lines.at(-1) !== "") this.lines.push("");
  }

  /** Styled lines, wrapped beside a margin. `margin` gets a line's index on its first row only. */
  text(lines: string[], margin: (index?: number) => string, { head = 0, tail = 0, cut = 0 }: Fold): void {
    const available = Math.max(2, this.width - visibleWidth(margin()));
    const wrap = (index: number) => {
      const line = lines[index] ?? "";
      const rows = wrapTextWithAnsi(
        this.expanded ? line : clip(line, available * (head + tail + 2)),
        available,
      );
      // A style that is still open at the end of a row must not reach the padding.
      return rows.map((row, n) => ({ index, text: `${margin(n ? undefined : index)}${row}\x1b[27;39m` }));
    };
    const isNear = (index: number) => this.expanded || index <= head || index >= lines.length - tail - 1;
    const rows = [...lines.keys()].filter(isNear).flatMap(wrap);
    if (this.expanded || (rows.length <= head + tail + 1 && lines.length <= head + tail + 1)) {
      for (const { text } of rows) this.row(text);
      if (cut) this.row(margin() + this.theme.fg("dim", `… ${count(cut, "line")} not kept for display`));
      return;
    }
    this.isFolded = true;
    const [start, end] = [rows.slice(0, head), rows.slice(rows.length - tail)];
    const hidden = (end[0]?.index ?? lines.length + cut) - (start.at(-1)?.index ?? -1) - 1;
    // A first line of "…" means that the core cut the text's start, so the hidden lines cannot be counted.
    const isCounted = hidden > 0 && stripVTControlCharacters(lines[0] ?? "") !== "…";
    const note = isCounted ? `… ${count(hidden, head ? "more line" : "earlier line")}` : "…";
    for (const { text } of [...start, { text: margin() + this.theme.fg("dim", note) }, ...end])
      this.row(text);
  }

  plainText(): string {
    return stripVTControlCharacters(this.lines.join("\n")).trim();
  }
}

/** Draws once for each width. Pi asks for a new component whenever anything else changes. */
export function component(theme: Theme, expanded: boolean, draw: (canvas: Canvas) => void): Component {
  let drawn: Canvas | undefined;
  return {
    render(width) {
      if (drawn?.width === width) return drawn.lines;
      drawn = new Canvas(width, theme, expanded);
      try {
        draw(drawn);
      } catch (error) {
        drawn.row(inertLine(`Retype could not draw this: ${error}`)); // an uncaught error would end Pi
      }
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}
