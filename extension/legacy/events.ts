// Builds a later Pi's events and message delivery from those of an older Pi.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

type Handler = (event: object, ctx: ExtensionContext) => unknown;
type Sent = Parameters<ExtensionAPI["sendMessage"]>;

const EMULATED = ["agent_before_settle", "agent_settled", "turn_end", "session_shutdown"];

export class Events {
  #pi: ExtensionAPI;
  #handlers = new Map<string, Set<Handler>>();
  #ctx?: ExtensionContext;
  #outcome = "completed";
  /** Messages in Pi's queue, which Escape empties. */
  #queued: Sent[0][] = [];

  constructor(pi: ExtensionAPI, hasQueuedMessages: () => boolean) {
    this.#pi = pi;
    pi.on("session_start", (_, ctx) => {
      this.#ctx = ctx;
    });
    pi.on("turn_end", async (event, ctx) => {
      const failed = event.message.role === "assistant" && event.message.stopReason === "error";
      this.#outcome = ctx.signal?.aborted ? "aborted" : failed ? "error" : "completed";
      // A message that was queued now would start the model again.
      if (this.#outcome === "completed") await this.emit("turn_end", event);
    });
    // The run goes on if a handler has queued a message.
    pi.on("agent_end", async () => void (await this.emit("agent_before_settle", { outcome: this.#outcome })));
    pi.on("message_end", ({ message }) => {
      if (message.role !== "custom") return;
      this.#queued = this.#queued.filter(({ content }) => content !== message.content);
    });
    pi.on("agent_settled", async () => {
      if (!hasQueuedMessages()) for (const message of this.#queued.splice(0)) pi.sendMessage(message);
      await this.emit("agent_settled", { aborted: this.#outcome === "aborted" });
    });
  }

  on(name: string, handler: Handler): () => void {
    const handlers = this.#handlers.get(name) ?? new Set();
    if (!this.#handlers.has(name) && !EMULATED.includes(name)) {
      const on = this.#pi.on as (name: string, handler: Handler) => void;
      on(name, (event, ctx) => this.emit(name, event, ctx));
    }
    this.#handlers.set(name, handlers.add(handler));
    return () => handlers.delete(handler);
  }

  /** Resolves with the last answer that a handler gave. */
  async emit(type: string, event: object = {}, ctx = this.#ctx): Promise<unknown> {
    let answer: unknown;
    for (const handler of [...(this.#handlers.get(type) ?? [])]) {
      if (ctx) answer = (await handler({ type, ...event }, ctx)) ?? answer;
    }
    return answer;
  }

  afterShutdown(cleanUp: () => Promise<void>): void {
    this.#pi.on("session_shutdown", async (event, ctx) => {
      await this.emit("session_shutdown", event, ctx).finally(cleanUp);
      this.#ctx = undefined;
    });
  }

  /** While the agent is busy, only a steering message reaches the model in every older Pi. */
  sendMessage(...[message, options]: Sent): void {
    const steers = this.#ctx?.isIdle() === false && !options?.deliverAs;
    if (steers) this.#queued.push(message);
    this.#pi.sendMessage(message, steers ? { deliverAs: "steer" } : options);
  }
}
