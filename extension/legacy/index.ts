// Makes a Pi before 1.3 behave as the rest of the extension expects. A later Pi loads none of this folder.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { withTrimmedPrompt } from "./prompt.ts";
import { keepSearchToolsOnResume } from "./resuming.ts";

export async function modernize(pi: ExtensionAPI): Promise<ExtensionAPI> {
  keepSearchToolsOnResume(pi);
  const lacksExecuteTool = Number(/^0\.(\d+)/.exec(VERSION)?.[1]) < 99;
  return lacksExecuteTool ? (await import("./adapter.ts")).adapt(pi) : withTrimmedPrompt(pi);
}
