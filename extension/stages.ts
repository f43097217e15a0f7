// Passes the model's calls to the core, and serves the runs that they open for as long as those last.
import type {
  AgentToolResult,
  AgentToolUpdateCallback,
  ExtensionAPI,
  ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import type { Asking } from "./asking.ts";
import { checkOutput, type Executor, execute } from "./calls.ts";
import type { Connection } from "./connection.ts";
import { CoreDied } from "./core.ts";
import { isStandard } from "./declared.ts";
import { contentOf, type Details, JOB_TOOL, type Reply, STAGE_TOOL } from "./frames.ts";
import { isReadGuarded } from "./hooks.ts";
import type { Loadout } from "./loadout.ts";
import { latest, store } from "./session.ts";
import { stateOf } from "./state.ts";
import { awaitServers, callableTools, canAsk } from "./toolbox.ts";

const INTERRUPT_MS = 3000;
/** While a user's message is waiting, a new stage gets this long to finish before it becomes a job. */
const STEERED_MS = 2000;

/** One tool call that the model made. */
interface Origin {
  executor: Executor;
  anchor: string | null;
  onUpdate?: AgentToolUpdateCallback<Details>;
  runId?: string;
  /** Whether the call's run, or a background command that the run started, is a job. */
  isJob?: boolean;
  isAnswered?: boolean;
  terminate?: boolean;
  /** A tool put a question to the user, so the reply holds their answer. */
  hasAskedUser?: boolean;
}

export class Stages {
  /** Whether a tool asked, in the last stage, that the agent stop. */
  terminated = false;
  #pi: ExtensionAPI;
  #connection: Connection;
  #asking: Asking;
  #origins = new Map<number, Origin>();
  #lastOrigin = 0;
  #sentTools = "";
  #stateIsStale = true;
  #seenTools = new Set<string>();
  /** Warnings for the next reply that a tool may lose its state: Pi saves no result of a stage's calls. */
  #warnings: string[] = [];
  #dialogs = 0;
  /** Whether the user has sent a message that waits for this turn's calls to end. */
  #isSteered = false;
  #endWait?: () => void;

  constructor(pi: ExtensionAPI, connection: Connection, loadout: Loadout, asking: Asking) {
    this.#asking = asking;
    this.#pi = pi;
    this.#connection = connection;
    connection.serve<Parameters<typeof checkOutput>[1]>("check", (_, log) => checkOutput(pi, log));
    connection.serve<{ waitFor: string }>("tools", async (_, { waitFor }) => {
      await awaitServers(pi, waitFor);
      this.#sentTools = "";
      return callableTools(pi);
    });
    connection.onRequest = async (method, params, signal, output) => {
      const origin = [...this.#origins.values()].find(({ runId }) => runId === params.run);
      if (!origin || !connection.ctx) throw new Error("The run has ended.");
      const dialogsBefore = this.#dialogs;
      const answer = await (method === "chat"
        ? asking.ask(origin.executor, params.args, signal)
        : execute(pi, origin.executor, params, signal, output));
      if (params.name === "grep" && connection.ctx) {
        // Plain Pi has grep switched off, so the user's hooks may guard only `read`.
        const isOurs = latest(connection.ctx, "retype-tools")?.added.includes("grep") ?? true;
        Object.assign(answer.details, { mustCheck: isOurs && isReadGuarded(pi) });
      }
      const isDirect = () => !isStandard(params.name) && loadout.directTools.includes(params.name);
      origin.hasAskedUser ||= this.#dialogs > dialogsBefore && isDirect();
      if (answer.hasDetails && !this.#seenTools.has(params.name)) {
        this.#seenTools.add(params.name);
        const fix = "call it directly too: only direct calls survive a reload";
        if (isDirect()) this.#warnings.push(`\n[If ${params.name} keeps state, ${fix}.]`);
      }
      origin.terminate ||= answer.terminate;
      return answer;
    };
    connection.on("opened", ({ origin, id }) =>
      Object.assign(this.#origins.get(origin) ?? {}, { runId: id }),
    );
    connection.on("progress", ({ origin, run }) => {
      this.#origins.get(origin)?.onUpdate?.({ content: [], details: { id: run.id, run } });
    });
    connection.on("state", ({ origin, ...change }) => {
      this.#stateIsStale = true;
      store(pi, "retype-state", { ...change, anchor: this.#origins.get(origin)?.anchor ?? null });
    });
    connection.on("jobs", ({ running }) => {
      asking.count();
      for (const [number, origin] of this.#origins) {
        origin.isJob = running.some(({ id, startedBy }) => (startedBy ?? id) === origin.runId);
        if (origin.isAnswered && !origin.isJob) this.#origins.delete(number);
      }
    });
    connection.on("death", () => {
      this.#origins.clear();
      this.#sentTools = "";
      this.#stateIsStale = true;
    });
    pi.on("session_tree", () => {
      this.#stateIsStale = true;
    });
    pi.on("agent_start", () => {
      this.terminated = false;
    });
    pi.on("input", ({ streamingBehavior }) => {
      if (streamingBehavior !== "steer") return;
      this.#isSteered = true;
      this.#endWait?.();
    });
    pi.on("turn_start", () => {
      this.#isSteered = false;
    });
    pi.on("ui_prompt_start", () => {
      this.#dialogs++;
      return connection.inform("pause_clock", {});
    });
    pi.on("ui_prompt_end", () => connection.inform("resume_clock", {}));
  }

  async call(
    name: string,
    args: unknown,
    signal: AbortSignal | undefined,
    onUpdate: AgentToolUpdateCallback<Details> | undefined,
    ctx: ExtensionToolContext,
  ): Promise<AgentToolResult<Details>> {
    signal?.throwIfAborted();
    const number = ++this.#lastOrigin;
    const origin: Origin = { executor: ctx, anchor: ctx.sessionManager.getLeafId(), onUpdate };
    this.#origins.set(number, origin);
    const unanswered = Promise.withResolvers<never>();
    const interrupt = () => {
      this.#connection.inform("interrupt", { origin: number });
      setTimeout(() => unanswered.reject(new Error("The stage was cancelled.")), INTERRUPT_MS).unref();
    };
    signal?.addEventListener("abort", interrupt);
    try {
      const asked = this.#connection.ask<Reply>("call", {
        origin: number,
        name,
        args,
        ...this.#updates(ctx),
      });
      if (name === JOB_TOOL && Object(args).action === "wait") {
        this.#endWait = () => this.#connection.inform("interrupt", { origin: number });
        if (this.#isSteered) this.#endWait();
      } else if (name === STAGE_TOOL) {
        this.#endWait = () => this.#connection.inform("to_background", { origin: number });
        if (this.#isSteered) setTimeout(this.#endWait, STEERED_MS).unref();
      }
      const reply = await Promise.race([asked, unanswered.promise]);
      this.terminated = Boolean(origin.terminate);
      const content = contentOf({ ...reply, text: reply.text + this.#warnings.splice(0).join("") });
      const details = { ...reply.details, ...(origin.hasAskedUser && { keep: true }) };
      const usage = this.#asking.takeUncounted();
      return { content, details, usage, isError: reply.isError, terminate: origin.terminate };
    } catch (error) {
      if (!(error instanceof CoreDied)) throw error;
      const record = origin.runId ? ` recall("${origin.runId}") has what the stage did.` : "";
      const text = `Interrupted: Retype's core died (${error.message}).${record} The next stage will work.`;
      return { content: [{ type: "text", text }], details: { id: origin.runId }, isError: true };
    } finally {
      signal?.removeEventListener("abort", interrupt);
      origin.onUpdate = this.#endWait = undefined;
      origin.isAnswered = true;
      if (!origin.isJob) this.#origins.delete(number);
    }
  }

  /** The tools and `state` are sent only if they have changed since the last call. */
  #updates(ctx: ExtensionToolContext) {
    const tools = callableTools(this.#pi);
    const listed = tools.map(({ name, description }) => name + description).join();
    const updates = {
      can_ask: canAsk(this.#pi),
      tools: listed === this.#sentTools ? undefined : tools,
      state: this.#stateIsStale ? stateOf(ctx) : undefined,
    };
    this.#sentTools = listed;
    this.#stateIsStale = false;
    return updates;
  }
}

/**
 * Stages in one message follow each other faster than workers start. So while the model works, the core
 * expects as many as one message has ever held. They are counted as they stream in.
 */
export function announceStages(pi: ExtensionAPI, connection: Connection): void {
  let most = 1;
  const expect = (count: number) => void (most > 1 && connection.inform("expect_stages", { count }));
  pi.on("message_update", ({ assistantMessageEvent: event }) => {
    if (event.type !== "toolcall_start") return;
    const stages = event.partial.content.filter(
      (part) => part.type === "toolCall" && part.name === STAGE_TOOL,
    );
    if (stages.length <= most) return;
    most = stages.length;
    expect(most);
  });
  pi.on("agent_start", () => expect(most));
  pi.on("agent_settled", () => expect(1));
}
