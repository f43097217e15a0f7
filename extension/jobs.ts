// Gives the model each job's reply, once.
//
// A reply stays in the core, where `retype_job` can still claim it, until it can go straight into the
// session: between two turns, or while Pi is idle. Pi's message queues would not do, as Escape empties them.
import { type ExtensionAPI, type ExtensionContext, resizeImage } from "@earendil-works/pi-coding-agent";
import type { Connection } from "./connection.ts";
import { contentOf, JOB_TOOL, type JobsView, type Reply } from "./frames.ts";
import { afterHooks } from "./hooks.ts";
import { JOB_MESSAGE, runsOf } from "./session.ts";

const RETRY_MS = 500;
const CLOSE_MS = 3000;

export class Jobs {
  view: JobsView = { running: [], undelivered: [] };
  #pi: ExtensionAPI;
  #connection: Connection;
  /** Jobs that the model still waits for, but that an earlier core ran. */
  #orphans: string[] = [];
  /** Jobs from earlier prompts that the model has not waited for since. Escape leaves them running. */
  #earlier = new Set<string>();
  /** The user has stopped the model, so replies wait for the user's next prompt. */
  #isStopped = false;
  #unread = false;
  #isClosing = false;
  #retry?: NodeJS.Timeout;
  #stopWatchingTurns?: () => void;

  constructor(pi: ExtensionAPI, connection: Connection, isTerminated: () => boolean) {
    this.#pi = pi;
    this.#connection = connection;
    connection.on("jobs", (view) => this.#update(view));
    connection.on("death", () => {
      this.#orphans.push(...this.view.running.map(({ id }) => id), ...this.view.undelivered);
      this.#update({ running: [], undelivered: [] });
    });
    pi.on("session_start", (_, ctx) => this.#findOrphans(ctx));
    pi.on("session_tree", (_, ctx) => this.#findOrphans(ctx));
    pi.on("before_agent_start", () => this.#deliver());
    let signal: AbortSignal | undefined; // before 1.1, `agent_settled` does not say whether Pi was stopped
    pi.on("turn_start", (_, ctx) => {
      signal = ctx.signal;
      this.#unread = false;
    });
    pi.on("agent_before_settle", async ({ outcome }, ctx) => {
      if (outcome !== "completed" || isTerminated()) return;
      // Wait only if Pi is about to exit. In other modes a job can wake the model later.
      const willExit = ctx.mode === "print" || ctx.mode === "json";
      if (willExit && !this.#unread && this.view.running.some(({ startedBy }) => !startedBy)) {
        await connection.ask("await_job").catch(() => {}); // a dead core leaves orphans
      }
      await this.#deliver();
      return this.#unread ? { continue: true } : undefined;
    });
    pi.on("tool_execution_start", ({ toolName, args }) => {
      if (toolName !== JOB_TOOL || args?.action !== "wait") return;
      if (args.id) this.#earlier.delete(args.id);
      else this.#earlier.clear();
    });
    pi.on("agent_settled", async ({ aborted = signal?.aborted === true }) => {
      this.#isStopped = aborted;
      for (const { id, startedBy } of this.view.running) {
        // As in plain Pi, Escape stops the work that is under way. A server is not such work.
        if (aborted && !startedBy && !this.#earlier.has(id)) await connection.inform("cancel_job", { id });
      }
      this.#earlier = new Set(this.view.running.map(({ id }) => id));
      if (aborted) await this.#deliver();
    });
  }

  /** Cancels all runs, and puts their replies in the session. */
  async close(reason: string): Promise<void> {
    this.#isClosing = true;
    const closing = async () => {
      await this.#connection.inform("close", { reason });
      await this.#deliver();
    };
    await Promise.race([closing(), new Promise((resolve) => setTimeout(resolve, CLOSE_MS).unref())]);
  }

  get #isDue(): boolean {
    return this.#orphans.length + this.view.undelivered.length > 0;
  }

  #findOrphans(ctx: ExtensionContext): void {
    const known = [...this.view.running.map(({ id }) => id), ...this.view.undelivered];
    const runs = runsOf(ctx);
    const awaited = [...runs].flatMap(([id, { run }]) => [
      ...(run?.status === "running" ? [id] : []),
      ...(run?.started ?? []).filter((command) => !runs.has(command)),
    ]);
    this.#orphans = awaited.filter((id) => !known.includes(id));
  }

  #update(view: JobsView): void {
    this.view = view;
    this.#stopWatchingTurns?.();
    this.#stopWatchingTurns = undefined;
    if (!this.#isDue) return;
    // Listen only while a reply is due: with a `turn_end` handler, Pi copies the session after every turn.
    this.#stopWatchingTurns = this.#pi.on("turn_end", () => this.#deliver());
    this.#wakeModel();
  }

  #wakeModel(): void {
    clearTimeout(this.#retry);
    const { ctx } = this.#connection;
    if (!ctx || !this.#isDue || this.#isClosing) return;
    if (ctx.isIdle() && (ctx.mode === "tui" || ctx.mode === "rpc"))
      void this.#deliver({ wake: !this.#isStopped });
    else this.#retry = setTimeout(() => this.#wakeModel(), RETRY_MS).unref();
  }

  /** Pi runs hooks on a tool's result and resizes its images, but does neither for a message. */
  async #asResult(reply: Reply) {
    const { details, isError } = reply;
    const call = { toolCallId: `job-${details.id}`, input: { action: "get", id: details.id } };
    const result = { ...call, content: contentOf(reply), details, isError };
    const content = await afterHooks(this.#pi, JOB_TOOL, result);
    if (this.#pi.getSettings().images?.autoResize === false) return content;
    const limits = this.#connection.ctx?.model?.inputLimits?.images?.resize;
    return Promise.all(
      content.map(async (block) => {
        if (block.type !== "image") return block;
        const { data, mimeType } =
          (await resizeImage(Buffer.from(block.data, "base64"), block.mimeType, limits)) ?? block;
        return { ...block, data, mimeType };
      }),
    );
  }

  async #deliver({ wake = false } = {}): Promise<void> {
    if (!this.#isDue) return;
    const orphans = this.#orphans.splice(0);
    try {
      const replies = await this.#connection.ask<Reply[]>("take", { orphans });
      for (const reply of replies) {
        const content = await this.#asResult(reply);
        const triggerTurn = wake && reply === replies.at(-1) && this.#connection.ctx?.isIdle() === true;
        const message = { content, details: reply.details, display: true };
        this.#pi.sendMessage({ customType: JOB_MESSAGE, ...message }, { triggerTurn });
        this.#unread = true;
      }
    } catch {
      // The core or the conversation has ended. The session still shows these jobs as awaited.
      this.#orphans.push(...orphans);
    }
  }
}
