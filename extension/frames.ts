// The data that the core sends. docs/architecture.md lists the frames that carry it.
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";

export interface CallView {
  /** The call's place among the run's calls, from 0. */
  number: number;
  name: string;
  target: string;
  status: "running" | "ok" | "error" | "cancelled";
  ms: number;
  /** Shown only when the block is expanded. */
  folded?: boolean;
  exitCode?: number;
  error?: string;
  /** The end of a command's output. */
  output?: string;
}

/** The net change to one file. */
export interface ChangeView {
  path: string;
  verb?: "created" | "deleted";
  /** The diff in Pi's format, without its last `cutLines` lines. */
  diff?: string;
  cutLines?: number;
  added?: number;
  removed?: number;
}

export interface ChangesView {
  /** Only the first files, if very many changed. The counts cover all files. */
  files: ChangeView[];
  fileCount: number;
  added?: number;
  removed?: number;
}

export interface RunView {
  id: string;
  status: "running" | "succeeded" | "failed" | "cancelled" | "rejected" | "interrupted";
  language: "typescript" | "python";
  title: string;
  job: boolean;
  seconds: number;
  /** The end of what the run has printed, until the reply holds that output. */
  printed: string;
  /** The background commands that the run started. */
  started?: string[];
  /** Only the most informative calls, if the run made many. The counts cover all calls. */
  calls: CallView[];
  callCount: number;
  failedCount: number;
  toolCounts: [name: string, calls: number][];
  changes?: ChangesView;
}

/** What `/retype id` shows. */
export interface RunReport {
  run: RunView;
  code?: string;
  texts?: Record<string, string>;
  reply: string;
}

/** What `/retype` shows: the latest runs, and totals over all. */
export interface Overview {
  isOn: boolean;
  runs: (Pick<RunView, "id" | "status" | "job" | "seconds" | "callCount"> & { summary: string })[];
  stages: number;
  calls: number;
  /** Missing from the reports that release 0.1 stored. */
  archive?: ArchiveTotals;
}

export interface ArchiveTotals {
  times: number;
  stages: number;
  tokens: number;
  /** Earlier releases stored neither `shortened` nor `saved`. Without the model's prices, `dollars` is 0. */
  shortened?: number;
  saved?: { tokens: number; dollars: number };
  /** Why nothing more is archived. */
  off?: string;
}

export type Report = Overview | RunReport | { title: string; notes: string[]; changes?: ChangesView };

/** Stored in the session with each reply. */
export interface Details {
  id?: string | null;
  run?: RunView | null;
  /** The reply instructs the model, so it is never archived. */
  keep?: boolean;
}

export interface Reply {
  text: string;
  images: ImageContent[];
  isError: boolean;
  details: Details;
}

export interface JobsView {
  /** A background command has `startedBy`: the run of the stage that started it. */
  running: { id: string; title: string; seconds: number; startedBy?: string | null }[];
  undelivered: string[];
}

export interface StateChange {
  changes: Record<string, unknown>;
  removals: string[];
}

/** `origin` is our number for the model's call that opened the run. */
export interface Events {
  opened: { origin: number; id: string };
  changing: { id: string };
  progress: { origin: number; run: RunView };
  state: { origin: number } & StateChange;
  jobs: JobsView;
  notice: { text: string };
}

export const STAGE_TOOL = "retype";
export const JOB_TOOL = "retype_job";
export const REPORT_ENTRY = "retype-report";

/** Release 0.1 stored each diff with its call. */
export function changesOf({ changes, calls }: RunView): ChangesView {
  if (changes) return changes;
  const files = calls.map((call): ChangeView => ({ ...call, path: call.target }));
  const changed = files.filter(({ added, removed }) => added || removed);
  return { files: changed, fileCount: changed.length };
}

export function textIn(content: string | (TextContent | ImageContent)[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export function contentOf({ text, images }: Reply) {
  return [{ type: "text" as const, text }, ...images];
}
