// Hooks the drawing into Pi. Without a terminal, Pi starts without the code that draws.
import type { AgentToolResult, ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { ARCHIVE_ENTRY, type Mark } from "../archive/marks.ts";
import type { Connection } from "../connection.ts";
import { type Details, type JobsView, REPORT_ENTRY, type Report, textIn } from "../frames.ts";
import { JOB_MESSAGE } from "../session.ts";

const FOOTER_TICK_MS = 1000;

let loading: Promise<typeof import("./blocks.ts")> | undefined;

export function loadBlocks() {
  loading ??= import("./blocks.ts");
  return loading;
}

// Pi's renderers cannot wait, and a resumed session is drawn before any event.
const blocks = process.stdout.isTTY ? await loadBlocks() : undefined;

/** Registers the renderers of messages and entries. Returns a function that gives a tool's renderers. */
export function addDrawing(pi: ExtensionAPI, connection: Connection, language: () => string) {
  showJobsInFooter(connection);
  if (!blocks) return () => ({});

  pi.registerMessageRenderer<Details>(JOB_MESSAGE, ({ content, details }, { expanded }, theme) =>
    blocks.jobMessage(textIn(content), details, theme, expanded),
  );
  pi.registerEntryRenderer<Report>(
    REPORT_ENTRY,
    ({ data }, { expanded }, theme) => data && blocks.report(data, theme, expanded),
  );
  pi.registerEntryRenderer<Mark>(ARCHIVE_ENTRY, ({ data }, { expanded }, theme) =>
    data?.event === "archived" ? blocks.archiving(data, theme, expanded) : undefined,
  );

  return (name: string): Pick<ToolDefinition, "renderCall" | "renderResult"> => ({
    renderCall: (_, theme, context) => blocks.toolCall(name, theme, context, language()),
    renderResult: (result, _, theme, context) =>
      blocks.toolResult(result as AgentToolResult<Details>, theme, context),
  });
}

function showJobsInFooter(connection: Connection): void {
  let tick: NodeJS.Timeout | undefined;
  const show = async (jobs: JobsView["running"]) => {
    if (!connection.ctx?.hasUI) return;
    const { footer } = await loadBlocks();
    clearTimeout(tick);
    const { ctx } = connection;
    if (!ctx) return;
    const text = jobs.length > 0 ? footer(jobs) : undefined;
    const ticks = text && ctx.mode === "tui";
    ctx.ui.setStatus("retype", ticks ? ctx.ui.theme.fg("accent", text) : text);
    if (ticks) tick = setTimeout(() => refresh().catch(() => {}), FOOTER_TICK_MS).unref();
  };
  const refresh = async () => show(await connection.ask("activities"));
  connection.on("jobs", ({ running }) => show(running).catch(() => {}));
  connection.on("death", () => show([]).catch(() => {}));
}
