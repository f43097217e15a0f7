// Takes old stages out of the model's context. docs/archive.md tells what goes, and when.
//
// An archiving is first applied to one request only, and is stored once the provider has answered that.
// If the provider refuses it, nothing needs to be reversed: the request is sent again as it was.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../connection.ts";
import type { ArchiveTotals } from "../frames.ts";
import type { Loadout } from "../loadout.ts";
import type { Draft } from "./draft.ts";
import { ARCHIVE_ENTRY, isAnswered, type Mark, type Standing, standingOf } from "./marks.ts";
import { isKnownRoute, joinedToResults } from "./routes.ts";
import { tokensIn } from "./tokens.ts";

const SHORT_CONVERSATION_TOKENS = 8000;
const ERROR_CHARS = 300;
const IS_PI_TOO_OLD = Number(/^0\.(\d+)/.exec(VERSION)?.[1]) < 99;
const PRUNED = "another extension prunes the context";

export class Archive {
  #pi: ExtensionAPI;
  #connection: Connection;
  #loadout: Loadout;
  /** Applied to the request that is under way. */
  #draft?: Draft;
  /** The provider's error to a drafted request, while the same request is tried without the archiving. */
  #refusal?: string;
  #isPruned = false;
  #hasWarned = false;
  #stopWaiting?: () => void;

  constructor(pi: ExtensionAPI, connection: Connection, loadout: Loadout) {
    this.#pi = pi;
    this.#connection = connection;
    this.#loadout = loadout;
    pi.on("session_before_compact", async (event, ctx) =>
      (await import("./compaction.ts")).complete(event, ctx),
    );
    if (IS_PI_TOO_OLD) return;
    pi.on("context_with_system", async ({ messages }, ctx) => {
      this.#draft = await this.#draftFor(messages, ctx).catch((error) => this.#warn(error));
      return { messages: joinedToResults(this.#draft?.messages ?? messages, ctx.model) };
    });
    pi.on("message_end", ({ message }) => (message.role === "assistant" ? this.#settle(message) : undefined));
  }

  /** For `/retype archive`. Gives the tokens that will go, and rejects if the archive is off. */
  async ask(ctx: ExtensionContext): Promise<number> {
    const standing = { ...standingOf(ctx.sessionManager.getBranch()), isForced: true, isStopped: false };
    const off = await this.#whyOff(standing, ctx);
    if (off || !ctx.model) throw new Error(`The archive is off: ${off}.`);
    const found = await (await import("./draft.ts")).draft(this.#connection, ctx, ctx.model, standing);
    if (found === "pruned") throw new Error(`The archive is off: ${PRUNED}.`);
    if (found) this.#store({ event: "asked" });
    return found?.archiving.tokens ?? 0;
  }

  async totals(ctx: ExtensionContext): Promise<ArchiveTotals> {
    const standing = standingOf(ctx.sessionManager.getBranch());
    const archivings = [...standing.archivings.values()];
    return {
      times: archivings.length,
      stages: new Set(archivings.flatMap(({ runs }) => runs)).size,
      tokens: archivings.reduce((total, { tokens }) => total + tokens, 0),
      off: await this.#whyOff(standing, ctx),
    };
  }

  async #whyOff({ isStopped }: Standing, { model }: ExtensionContext): Promise<string | undefined> {
    if (IS_PI_TOO_OLD) return "it needs Pi 0.99 or later";
    if (!this.#loadout.isOn) return "Retype is off";
    if (!(await this.#connection.ask("is_archiving"))) return "archiveTokens is null";
    if (!isKnownRoute(model)) return "it is not known to be safe with this model's API";
    if (isStopped) return "the provider refused it. /retype archive tries again";
    if (this.#isPruned) return PRUNED;
  }

  async #draftFor(messages: AgentMessage[], ctx: ExtensionContext): Promise<Draft | undefined> {
    const { model } = ctx;
    if (this.#refusal !== undefined || isShort(ctx) || !this.#loadout.isOn || !isKnownRoute(model)) return;
    const standing = standingOf(ctx.sessionManager.getBranch());
    if (standing.isStopped) return;
    const found = await (await import("./draft.ts")).draft(this.#connection, ctx, model, standing, messages);
    this.#isPruned = found === "pruned";
    return found === "pruned" ? undefined : found;
  }

  /** Handlers for the ends of turns are added only when needed: with one, Pi copies the whole session. */
  async #settle(response: AssistantMessage): Promise<void> {
    const [draft, refusal] = [this.#draft, this.#refusal];
    this.#stopWaiting?.();
    this.#draft = this.#stopWaiting = undefined;
    if (!draft && refusal === undefined) return;

    if (isAnswered(response)) {
      this.#refusal = undefined;
      if (draft) this.#keep(draft);
      else this.#stop(refusal ?? "");
      return;
    }
    const { isContextOverflow, isRetryableAssistantError } = await import("./draft.ts");
    const isRecoverable = isRetryableAssistantError(response) || isContextOverflow(response);
    if (response.stopReason === "error" && isRecoverable) return;
    // A request that fails without the archiving too has another cause, such as a key that has expired.
    this.#refusal = draft && response.stopReason === "error" ? (response.errorMessage ?? "") : undefined;
    if (this.#refusal !== undefined) this.#sendAgain();
  }

  #keep({ archiving, entries }: Draft): void {
    this.#store(archiving);
    const stop = this.#pi.on("turn_end", (event) => {
      stop();
      return { entries: [...event.entries, ...entries] };
    });
  }

  #sendAgain(): void {
    this.#stopWaiting = this.#pi.on("agent_before_settle", ({ entries, context }) => {
      this.#stopWaiting?.();
      const failed = context.contextEntries.findLast(({ messages }) => messages[0]?.role === "assistant");
      if (!failed) return;
      const omission = { type: "context_edit", targetId: failed.sourceEntry.id, replacement: null } as const;
      return { entries: [...entries, omission], continue: true };
    });
  }

  #stop(error: string): void {
    this.#store({ event: "refused", error: error.slice(0, ERROR_CHARS) });
    this.#connection.notify(
      "The provider refused the conversation with old stages archived, so they were put back. " +
        `Archiving has stopped in this conversation. The error was: ${error.slice(0, ERROR_CHARS)}`,
    );
  }

  #store(mark: Mark): void {
    this.#pi.appendEntry(ARCHIVE_ENTRY, mark);
  }

  #warn(error: Error): undefined {
    if (!this.#hasWarned) this.#connection.notify(`Old stages were not archived: ${error.message}`);
    this.#hasWarned = true;
  }
}

function isShort({ sessionManager }: ExtensionContext): boolean {
  let tokens = 0;
  for (const message of sessionManager.buildSessionProjection().messages) {
    if (message.role !== "system") tokens += tokensIn(message);
    if (tokens > SHORT_CONVERSATION_TOKENS) return false;
  }
  return true;
}
