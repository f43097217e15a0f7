// Draws what the model wrote: a stage's code and its texts.
import { getLanguageFromPath, highlightCode } from "@earendil-works/pi-coding-agent";
import { type Canvas, count, type Fold, inert, inertLine } from "./canvas.ts";

const CODE_ROWS = 10;
const TEXT_ROWS = 6;
const COLLAPSED_TEXTS = 4;
const HIGHLIGHTED_CHARS = 32_000; // a stage that streams is highlighted anew for every frame

/** A stage's arguments. While they stream in, any may be missing. A model may also send the wrong types. */
export interface Stage {
  code?: unknown;
  texts?: unknown;
}

export function drawStage(canvas: Canvas, stage: Stage, language: string, isStreaming = false): void {
  const code = typeof stage.code === "string" ? stage.code : "";
  const texts = Object.entries(Object(stage.texts)).filter(
    (entry): entry is [string, string] => typeof stage.texts === "object" && typeof entry[1] === "string",
  );
  const follows = isStreaming && texts.length === 0;
  if (code) drawSource(canvas, code, language, follows ? { tail: CODE_ROWS } : { head: CODE_ROWS });

  const { theme } = canvas;
  const shown = canvas.expanded ? texts : texts.slice(-COLLAPSED_TEXTS);
  if (shown.length < texts.length) {
    canvas.row(theme.fg("dim", `… ${count(texts.length - shown.length, "earlier text")}`));
  }
  for (const entry of shown) {
    const [name, text] = entry;
    const lines = count(text.trimEnd().split("\n").length, "line");
    canvas.row(theme.fg("accent", inertLine(`texts.${name}`)) + theme.fg("dim", ` · ${lines}`));
    // Once the stage runs, its diffs show where the texts went.
    if (canvas.expanded || (isStreaming && entry === shown.at(-1))) {
      drawSource(canvas, text, languageOfText(name, code), { tail: TEXT_ROWS });
    } else canvas.isFolded = true;
  }
}

function drawSource(canvas: Canvas, source: string, language: string | undefined, fold: Fold): void {
  const { theme } = canvas;
  const text = inert(source).trimEnd();
  const lines =
    language && text.length <= HIGHLIGHTED_CHARS
      ? reopenColours(highlightCode(text, language))
      : text.split("\n").map((line) => theme.fg("toolOutput", line));
  // The line numbers match those in error messages.
  const digits = String(lines.length).length;
  const margin = (index?: number) =>
    theme.fg("dim", `${String(index === undefined ? "" : index + 1).padStart(digits)} `);
  canvas.text(lines, margin, fold);
}

/** The highlighter colours a multi-line string or comment only at its start, so repeat that on each line. */
function reopenColours(lines: string[]): string[] {
  let open = "";
  return lines.map((line) => {
    const reopened = open + line;
    // biome-ignore lint/suspicious/noControlCharactersInRegex: foreground colours
    open = reopened.match(/\x1b\[[39]\d[\d;]*m/g)?.at(-1) ?? "";
    return reopened;
  });
}

/** A text's language: by its name's suffix, or else by the last file that the code names before using it. */
function languageOfText(name: string, code: string): string | undefined {
  const before = code.split(`texts.${name}`, 1)[0]?.slice(-2000) ?? "";
  const suffixes = before.match(/\.\w+(?=["'`])/g) ?? [];
  return getLanguageFromPath(name) ?? getLanguageFromPath(suffixes.at(-1) ?? "");
}
