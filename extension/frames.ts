// The data that the core sends. docs/architecture.md lists the frames that carry it.
import type { ImageContent } from "@earendil-works/pi-ai";

export interface CallView {
  name: string;
  target: string;
  status: "running" | "ok" | "error" | "cancelled";
  ms: number;
}

export interface RunView {
  id: string;
  status: "running" | "succeeded" | "failed" | "cancelled" | "rejected" | "interrupted";
  language: "typescript" | "python";
  title: string;
  job: boolean;
  seconds: number;
  calls: CallView[];
}

/** Stored in the session with each reply. */
export interface Details {
  id?: string | null;
  run?: RunView | null;
}

export interface Reply {
  text: string;
  images: ImageContent[];
  isError: boolean;
  details: Details;
}

export interface JobsView {
  running: { id: string; title: string; seconds: number }[];
  undelivered: string[];
}

export interface StateChange {
  changes: Record<string, unknown>;
  removals: string[];
}

/** `origin` is our number for the model's call that opened the run. */
export interface Events {
  opened: { origin: number; id: string };
  progress: { origin: number; run: RunView };
  state: { origin: number } & StateChange;
  jobs: JobsView;
  notice: { text: string };
}

export interface ToolDescription {
  name: string;
  description: string;
  parameters: unknown;
  builtIn: boolean;
}

export const STAGE_TOOL = "retype";
export const JOB_TOOL = "retype_job";

export function contentOf({ text, images }: Reply) {
  return [{ type: "text" as const, text }, ...images];
}
