// The user's undo, redo and restore, and how the model learns of them. The core plans them.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "./connection.ts";
import { contentOf, type Reply } from "./frames.ts";
import { loadBlocks } from "./render/index.ts";
import { JOB_MESSAGE, store } from "./session.ts";

const FILE_TOOLS = ["read", "edit", "write"];
/** A fork loads the extension anew, so the notice of a restore waits here for the new session. */
const shared = globalThis as { retypeForkNotices?: Reply[] };

/** The session's entries on all branches, with just enough to tell which runs belong to which request. */
function outline(ctx: ExtensionContext) {
  return ctx.sessionManager.getEntries().map((entry) => {
    const { role, toolName, customType, details, data } = Object("message" in entry ? entry.message : entry);
    const { id, timestamp } = entry;
    return { id, timestamp, role, name: toolName ?? customType, run: (details ?? data)?.id };
  });
}

/** Listens for the events that concern undo, and returns the function behind `/retype undo` and `redo`. */
export function addUndo(pi: ExtensionAPI, connection: Connection) {
  connection.serve("outline", outline);
  // A crash leaves no reply in the session, so a run is noted there before it changes anything.
  connection.on("changing", ({ id }) => store(pi, "retype-run", { id }));
  // `pi-retype undo` may have run since the last prompt. A notice that is missed here joins the next reply.
  pi.on("before_agent_start", async (_, ctx) => {
    if (hasRuns(ctx)) await tellModel().catch(() => {});
  });
  let target = "";
  pi.on("session_before_tree", ({ preparation }) => {
    target = preparation.targetId;
  });
  pi.on("session_tree", async (_, ctx) => void (await offerRestore(target, ctx)));
  pi.on("session_before_fork", async ({ entryId }, ctx) => {
    shared.retypeForkNotices = await offerRestore(entryId, ctx);
  });
  pi.on("session_start", ({ reason }) => {
    if (reason === "fork") send(shared.retypeForkNotices?.splice(0) ?? []);
  });
  return undo;

  /** Undoes or redoes, and returns what the model was told. Rejects with the reason if nothing was undone. */
  async function undo(verb: string, target: string | undefined, ctx: ExtensionContext): Promise<Reply[]> {
    if (!ctx.isIdle()) throw new Error("The model is at work. Wait or press Escape, and then undo.");
    await tellModel();
    const plan = await connection.ask<{ question: string; details: string } | null>("plan_undo", {
      verb,
      target: target ?? null,
    });
    if (!plan) return [];
    const replaced = pi
      .getAllTools()
      .find(({ name, sourceInfo }) => FILE_TOOLS.includes(name) && sourceInfo.source !== "builtin");
    if (replaced) {
      throw new Error(
        `An extension has replaced ${replaced.name}, so the files may be on another machine. ` +
          "Ask the model to call undo(), which goes through that tool.",
      );
    }
    const { inert } = await loadBlocks();
    if (ctx.hasUI && !(await ctx.ui.confirm(inert(plan.question), inert(plan.details)))) return [];
    const { text } = await connection.ask<{ text: string }>("confirm_undo");
    const told = await tellModel();
    if (!ctx.hasUI) console.error(inert(text));
    else if (ctx.mode !== "tui") ctx.ui.notify(inert(text), "info");
    return told;
  }

  async function offerRestore(entryId: string, ctx: ExtensionContext): Promise<Reply[]> {
    const time = ctx.sessionManager.getEntry(entryId)?.timestamp;
    if (!time || !ctx.hasUI || !hasRuns(ctx)) return [];
    return undo("restore", time, ctx).catch((error) => {
      connection.notify(`The files were not restored. ${error.message}`);
      return [];
    });
  }

  async function tellModel(): Promise<Reply[]> {
    return send(await connection.ask<Reply[]>("take_undos"));
  }

  /** An undo is a run, so it enters the session as a job's reply does. */
  function send(replies: Reply[]): Reply[] {
    for (const reply of replies) {
      const message = { content: contentOf(reply), details: reply.details, display: true };
      pi.sendMessage({ customType: JOB_MESSAGE, ...message }, { triggerTurn: false });
    }
    return replies;
  }
}

function hasRuns(ctx: ExtensionContext): boolean {
  return outline(ctx).some(({ name, run }) => run && name?.startsWith("retype"));
}
