// Takes old stages out of the model's context. docs/archive.md tells what goes, and when.
//
// An archiving is first applied to one request only, and is stored once the provider has answered that.
// If the provider refuses it, nothing needs to be reversed: the request is sent again as it was.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
  type ExtensionAPI,
  type ExtensionContext,
  estimateTokens,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import type { Connection } from "../connection.ts";
import type { ArchiveTotals } from "../frames.ts";
import type { Loadout } from "../loadout.ts";
import { loadBlocks } from "../render/index.ts";
import type { Draft } from "./draft.ts";
import { entriesAfter, imagesOf } from "./entries.ts";
import { ARCHIVE_ENTRY, latestArchiving, type Mark } from "./marks.ts";
import { isKnownRoute, joinedToResults } from "./routes.ts";

const SHORT_CONVERSATION_TOKENS = 6000;
const ERROR_CHARS = 300;
const IS_PI_TOO_OLD = Number(/^0\.(\d+)/.exec(VERSION)?.[1]) < 99;
const PRUNED = "another extension prunes the context";

export class Archive {
  #pi: ExtensionAPI;
  #connection: Connection;
  #loadout: Loadout;
  /** The archiving that is applied to the request under way, and is not stored yet. */
  #draft?: Draft;
  /** The provider's error for a request with a new archiving, kept during the retry without it. */
  #refusal?: string;
  #isPruned = false;
  #hasWarned = false;
  #hasToldOff = false;
  #showsSavings = false;
  #stopWaiting?: () => void;

  constructor(pi: ExtensionAPI, connection: Connection, loadout: Loadout) {
    this.#pi = pi;
    this.#connection = connection;
    this.#loadout = loadout;
    connection.serve<{ after: string | null }>("entries", (ctx, { after }) => entriesAfter(ctx, after));
    connection.serve<{ id: string }>("images", (ctx, { id }) => imagesOf(ctx, id));
    pi.on("session_before_compact", async (event, ctx) => {
      // After a switch to a smaller model, Pi would compact before the archive had seen a request.
      const found = event.reason === "threshold" ? await this.#draftFor(ctx).catch(() => null) : null;
      if (found?.fits) return { cancel: true };
      (await import("./compaction.ts")).complete(event, ctx);
    });
    if (IS_PI_TOO_OLD) return;
    pi.on("context_with_system", async ({ messages }, ctx) => {
      const warning = this.#loadout.isOn || this.#hasToldOff ? "" : this.warning(ctx);
      if (warning) connection.notify(`The model works without Retype.${warning}`);
      this.#draft = await this.#draftFor(ctx, messages).catch((error) => this.#warn(error));
      return { messages: joinedToResults(this.#draft?.messages ?? messages, ctx.model) };
    });
    pi.on("message_end", ({ message }) => (message.role === "assistant" ? this.#settle(message) : undefined));
    const showSavings = (_: unknown, ctx: ExtensionContext) => void this.#showSavings(ctx).catch(() => {});
    pi.on("session_start", showSavings);
    pi.on("session_tree", showSavings);
    pi.on("agent_settled", showSavings);
  }

  /** For `/retype archive`. Gives the tokens that will go, and rejects if the archive is off. */
  async ask(ctx: ExtensionContext): Promise<number> {
    const off = await this.#whyOff(ctx);
    if (off) throw new Error(`The archive is off: ${off}.`);
    const params = { pi: this.#setup(ctx), forced: true };
    const found = await (await import("./draft.ts")).draft(this.#connection, ctx, params);
    if (found === "pruned") throw new Error(`The archive is off: ${PRUNED}.`);
    if (found) this.#store({ event: "asked" });
    return found?.mark.tokens ?? 0;
  }

  async totals(ctx: ExtensionContext): Promise<ArchiveTotals> {
    const { isStopped, ...totals } = await this.#connection.ask<ArchiveTotals & { isStopped: boolean }>(
      "archive_totals",
      { pi: this.#setup(ctx) },
    );
    const stopped = isStopped ? "the provider refused it. /retype archive tries again" : undefined;
    return { ...totals, off: (await this.#whyOff(ctx)) ?? stopped };
  }

  /** What the user must know when the model goes on without Retype, if anything has been archived. */
  warning({ sessionManager }: ExtensionContext): string {
    if (!latestArchiving(sessionManager.getBranch())) return "";
    this.#hasToldOff = true;
    const file = sessionManager.getSessionFile();
    const way = file ? `It can search them in ${file}` : "/retype on lets it recall them";
    return ` Archived stages and shortened messages stay out of its context. ${way}`;
  }

  async #showSavings(ctx: ExtensionContext): Promise<void> {
    const hasArchived = ctx.hasUI && latestArchiving(ctx.sessionManager.getBranch()) !== undefined;
    if (!hasArchived && !this.#showsSavings) return;
    const text = hasArchived
      ? `archive saved ${(await loadBlocks()).savings(await this.totals(ctx))}`
      : undefined;
    this.#showsSavings = hasArchived;
    ctx.ui.setStatus("retype-saved", text && ctx.mode === "tui" ? ctx.ui.theme.fg("dim", text) : text);
  }

  async #whyOff({ model }: ExtensionContext): Promise<string | undefined> {
    if (IS_PI_TOO_OLD) return "it needs Pi 0.99 or later";
    if (!this.#loadout.isOn) return "Retype is off";
    if (!(await this.#connection.ask("is_archiving"))) return "archiveTokens is null";
    if (!isKnownRoute(model)) return "it is not known to be safe with this model's API";
    if (this.#isPruned) return PRUNED;
  }

  /** `Setup` in src/pi_retype/hosts/pi/archiving/setup.py. */
  #setup({ model, modelRegistry, sessionManager }: ExtensionContext) {
    const models: Record<string, object> = {};
    const add = (known: typeof model) => {
      if (!known) return;
      const { provider, id, name, contextWindow, cost, promptCache } = known;
      models[`${provider}/${id}`] = { name, contextWindow, cost, promptCache };
    };
    add(model);
    for (const entry of sessionManager.getBranch()) {
      if (entry.type === "model_change") add(modelRegistry.find(entry.provider, entry.modelId));
    }
    return {
      model: `${model?.provider}/${model?.id}`,
      models,
      compaction: this.#pi.getSettings().compaction ?? {},
      long_cache: process.env.PI_CACHE_RETENTION === "long",
      file: sessionManager.getSessionFile() ?? "",
    };
  }

  async #draftFor(ctx: ExtensionContext, request?: AgentMessage[]): Promise<Draft | undefined> {
    if (IS_PI_TOO_OLD || this.#refusal !== undefined || !this.#loadout.isOn) return;
    if (!isKnownRoute(ctx.model) || isShort(ctx, ctx.model.contextWindow)) return;
    const params = { pi: this.#setup(ctx), forced: false };
    const found = await (await import("./draft.ts")).draft(this.#connection, ctx, params, request);
    this.#isPruned = found === "pruned";
    return found === "pruned" ? undefined : (found ?? undefined);
  }

  /** Handlers for the ends of turns are added only when needed: with one, Pi copies the whole session. */
  async #settle(response: AssistantMessage): Promise<void> {
    const [draft, refusal] = [this.#draft, this.#refusal];
    this.#stopWaiting?.();
    this.#draft = this.#stopWaiting = undefined;
    if (!draft && refusal === undefined) return;

    if (response.stopReason !== "error" && response.stopReason !== "aborted") {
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

  #keep({ mark, entries }: Draft): void {
    this.#store(mark);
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

/** Whether Pi's rough estimate is too low for an archiving, so that the core need not be asked. */
function isShort({ sessionManager }: ExtensionContext, window: number): boolean {
  const messages = sessionManager.buildSessionProjection().messages.filter(({ role }) => role !== "system");
  const tokens = messages.reduce((sum, message) => sum + estimateTokens(message), 0);
  return tokens < Math.min(SHORT_CONVERSATION_TOKENS, window / 16);
}
