// Calls a chat model for a stage's `ask`. It is a nested tool, so that hooks can block it, and its request
// passes the hooks that the conversation's requests pass.
import { isRetryableAssistantError, type Usage, type UserMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { type Executor, execute } from "./calls.ts";
import { userHooks } from "./hooks.ts";
import { ASK_TOOL } from "./toolbox.ts";

const LISTED_MODELS = 20;
const TEXT = { type: "string" };
const IMAGE = { type: "object", required: ["data", "mimeType"], properties: { data: TEXT, mimeType: TEXT } };
const PARAMETERS = {
  type: "object",
  required: ["prompt", "maxTokens"],
  properties: {
    prompt: TEXT,
    model: TEXT,
    images: { type: "array", items: IMAGE },
    maxTokens: { type: "number" },
  },
};

interface Question {
  prompt: string;
  model?: string;
  images?: { data: string; mimeType: string }[];
  maxTokens: number;
}

type Content = Exclude<UserMessage["content"], string>;
type Model = NonNullable<ExtensionContext["model"]>;

const fullName = ({ provider, id }: Model) => `${provider}/${id}`;

/** The conversation's model, or another that the user can switch to. */
function modelFor(name: string | undefined, ctx: ExtensionContext): Model {
  const scoped = (ctx.scopedModels ?? []).map(({ model }) => model);
  const others = scoped.length > 0 ? scoped : ctx.modelRegistry.getAvailable();
  const models = [...new Map([ctx.model ?? [], others].flat().map((m) => [fullName(m), m])).values()];
  const named = models.filter((model) => name === fullName(model) || name === model.id);
  const ofSameProvider = named.find(({ provider }) => provider === ctx.model?.provider);
  const model = name === undefined ? ctx.model : named.length === 1 ? named[0] : ofSameProvider;
  if (model) return model;
  const alike = models.filter((model) => fullName(model).includes(name ?? ""));
  const choices = (alike.length > 0 ? alike : models).slice(0, LISTED_MODELS).map(fullName);
  throw new Error(`${name} does not name one model that the user has set up. Choose: ${choices.join(", ")}`);
}

/** A prompt may quote tool results, so `context` hooks see it as a tool result and then as a user message. */
async function afterContextHooks(hooks: ExtensionRunner, content: Content): Promise<UserMessage> {
  const timestamp = 1; // tells this message from those that hooks add for the conversation
  const result = { role: "toolResult" as const, toolName: ASK_TOOL, toolCallId: "ask", isError: false };
  for (const form of [result, { role: "user" as const }]) {
    const messages = await hooks.emitContext([{ ...form, content, timestamp }]);
    const kept = messages.find((message) => message.timestamp === timestamp);
    if (kept && "content" in kept) content = kept.content as Content;
    // A hook may rightly drop a result that follows no call.
    else if (form !== result) throw new Error("A context hook of the user's removed this question.");
  }
  return { role: "user", content, timestamp: Date.now() };
}

function sum<Counts>(one: Counts | undefined, other: Counts): Counts {
  const total = { ...Object(one) };
  for (const [key, value] of Object.entries(Object(other))) {
    if (typeof value === "number") total[key] = (total[key] ?? 0) + value;
    else if (value && typeof value === "object") total[key] = sum(total[key], value);
  }
  return total;
}

export class Asking {
  #pi: ExtensionAPI;
  #underWay = 0;
  #uncounted = new Map<string, { model: Model; usage: Usage }>();

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    pi.registerTool({
      name: ASK_TOOL,
      label: "ask",
      description: "Serves ask() in Retype's stages. Nothing else can call it.",
      parameters: PARAMETERS,
      exposure: "deferred",
      execute: (_, question, signal, _update, ctx) => this.#complete(question as Question, signal, ctx),
    });
  }

  async ask(executor: Executor, args: unknown, signal: AbortSignal) {
    this.#underWay++;
    try {
      return await execute(this.#pi, executor, { name: ASK_TOOL, args }, signal, () => {});
    } finally {
      this.#underWay--;
    }
  }

  /** Adds the tokens that `ask` has used to Pi's totals, since Pi misses a nested call that a job made. */
  count(): void {
    if (!("appendUsage" in this.#pi)) return;
    for (const { model, usage } of this.#uncounted.values()) {
      this.#pi.appendUsage({ kind: "retype-ask", provider: model.provider, model: model.id, usage });
    }
    this.#uncounted.clear();
  }

  /** The usage of `ask` that is not in Pi's totals yet. An older Pi counts it only on a tool's result. */
  takeUncounted(): Usage | undefined {
    this.count();
    const usages = [...this.#uncounted.values()].map(({ usage }) => usage);
    this.#uncounted.clear();
    return usages.reduce<Usage | undefined>(sum, undefined);
  }

  async #complete(question: Question, signal: AbortSignal | undefined, ctx: ExtensionContext) {
    // A call that does not come from a stage's `ask` would escape the `askTokens` limit.
    if (this.#underWay === 0) throw new Error("Write ask(prompt) in a stage.");
    const model = modelFor(question.model, ctx);
    const images = (question.images ?? []).map((image) => ({ ...image, type: "image" as const }));
    if (images.length > 0 && (!model.input.includes("image") || this.#pi.getSettings().images?.blockImages)) {
      throw new Error(`${fullName(model)} takes no images, or Pi's settings block them.`);
    }
    const content = [{ type: "text" as const, text: question.prompt }, ...images];
    const { hooks } = userHooks(this.#pi);
    const request = { messages: [await afterContextHooks(hooks, content)] };
    const maxTokens = Math.min(question.maxTokens, model.maxTokens || question.maxTokens);
    // The core retries. A question is sent once, so writing it to the provider's cache would only cost more.
    const options = {
      signal,
      maxTokens,
      maxRetries: 0,
      cacheRetention: "none" as const,
      onPayload: hooks.emitBeforeProviderRequest.bind(hooks),
      transformHeaders: hooks.emitBeforeProviderHeaders.bind(hooks),
    };
    const { modelRegistry: registry } = ctx;
    const message = await (registry.streamSimple?.(model, request, options).result() ??
      registry.complete(model, request, options));

    const { usage, stopReason } = message;
    const tokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    const earlier = this.#uncounted.get(fullName(model))?.usage;
    if (tokens > 0) this.#uncounted.set(fullName(model), { model, usage: sum(earlier, usage) });
    const failed = stopReason === "error" || stopReason === "aborted";
    const answer = message.content.flatMap((block) => (block.type === "text" ? block.text : [])).join("");
    return {
      content: [{ type: "text" as const, text: failed ? (message.errorMessage ?? stopReason) : answer }],
      details: { tokens, failed, isBusy: isRetryableAssistantError(message), isCut: stopReason === "length" },
      isError: failed,
    };
  }
}
