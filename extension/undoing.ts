// The user's own undo, and how the model learns of it.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "./connection.ts";
import { contentOf, type Reply } from "./frames.ts";
import { JOB_MESSAGE, repliesOf } from "./session.ts";

const FILE_TOOLS = ["read", "edit", "write"];

export class Undoing {
  #pi: ExtensionAPI;
  #connection: Connection;

  constructor(pi: ExtensionAPI, connection: Connection) {
    this.#pi = pi;
    this.#connection = connection;
    // `pi-retype undo` may have run since the last prompt. A notice that is missed here joins the next reply.
    pi.on("before_agent_start", async (_, ctx) => {
      if (repliesOf(ctx).length > 0) await this.#tellModel().catch(() => {});
    });
  }

  /** Gives what the user must still be told, or rejects with the reason why nothing was undone. */
  async undo(id: string | undefined, ctx: ExtensionContext): Promise<string | undefined> {
    const replaced = this.#pi
      .getAllTools()
      .find(({ name, sourceInfo }) => FILE_TOOLS.includes(name) && sourceInfo.source !== "builtin");
    if (replaced) {
      throw new Error(
        `An extension has replaced ${replaced.name}, so the files may be on another machine. ` +
          "Ask the model to call undo(), which goes through that tool.",
      );
    }
    if (!ctx.isIdle()) throw new Error("The model is at work. Wait or press Escape, and then undo.");
    const undone = await this.#connection.ask<{ id: string; text: string } | { refusal: string }>("undo", {
      id: id ?? null,
    });
    if ("refusal" in undone) throw new Error(undone.refusal);
    const isOnScreen = (await this.#tellModel()).includes(undone.id) && ctx.mode === "tui";
    return isOnScreen ? undefined : undone.text;
  }

  /** An undo is a run, so it enters the session as a job's reply does. Gives the runs' ids. */
  async #tellModel() {
    const replies = await this.#connection.ask<Reply[]>("take_undos");
    for (const reply of replies) {
      const message = { content: contentOf(reply), details: reply.details, display: true };
      this.#pi.sendMessage({ customType: JOB_MESSAGE, ...message }, { triggerTurn: false });
    }
    return replies.map(({ details }) => details.id);
  }
}
