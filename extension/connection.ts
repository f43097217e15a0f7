// One conversation's link to a core. If the core dies, the next request starts another.
import { resolve } from "node:path";
import {
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
  ProjectTrustStore,
} from "@earendil-works/pi-coding-agent";
import { type Core, type Listener, startCore } from "./core.ts";
import type { Events } from "./frames.ts";
import { temporaryFolder } from "./temporary.ts";

export interface Settings {
  enabled: boolean;
  /** The tools that the model may call outside a stage. Null unless the user has set them. */
  directTools: string[] | null;
}

type Heard = Events & { death: { cause: string } };

/** Pi calls a project trusted without asking, if it holds nothing that Pi itself would load. */
function trustOf(ctx: ExtensionContext, hasPiAsked?: boolean): "trusted" | "undecided" | "refused" {
  if (!ctx.isProjectTrusted()) return "refused";
  if (hasPiAsked) return "trusted";
  const saved = new ProjectTrustStore(getAgentDir()).get(ctx.cwd);
  return saved === null ? "undecided" : saved ? "trusted" : "refused";
}

/** Pi's own Node runs the stages, unless it is too old or is Pi's single-file build. */
function stageEnvironment(): NodeJS.ProcessEnv {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  const isNode = !process.versions.bun && /\/node[^/]*$/.test(process.execPath);
  const fits = isNode && major * 1000 + minor >= 22_018;
  return fits ? { RETYPE_NODE: process.execPath, ...process.env } : process.env;
}

export class Connection {
  onRequest: Listener["onRequest"] = () => {};
  /** Unset when the conversation ends. Callbacks check this first, since Pi's objects throw from then on. */
  ctx?: ExtensionContext;
  #hasPiAsked?: boolean;
  #trust?: ReturnType<typeof trustOf>;
  #starting?: Promise<Core>;
  #opened?: Promise<{ core: Core; settings: Settings }>;
  #handlers = new Map<string, ((params: never) => void)[]>();
  #served = new Map<string, (ctx: ExtensionContext, params: never) => unknown>();

  constructor(starting?: Promise<Core>) {
    this.#starting = starting;
  }

  begin(ctx: ExtensionContext): void {
    this.ctx = ctx;
    // Check only once: the user was not asked to trust project files that appear later.
    this.#hasPiAsked ??= hasTrustRequiringProjectResources(ctx.cwd);
  }

  on<Name extends keyof Heard>(name: Name, handler: (params: Heard[Name]) => void): void {
    this.#handlers.set(name, [...(this.#handlers.get(name) ?? []), handler]);
  }

  /** Sets the handler for a request of the core that belongs to no run. */
  serve<Params>(method: string, handler: (ctx: ExtensionContext, params: Params) => unknown): void {
    this.#served.set(method, handler);
  }

  /** The settings as they were when the core started. Rejects if no core can start. */
  async settings(): Promise<Settings> {
    return (await this.#open()).settings;
  }

  async ask<Result>(method: string, params?: object): Promise<Result> {
    return (await this.#open()).core.ask(method, params);
  }

  /** Sends a request only if a core is running, and ignores the answer. It never rejects. */
  async inform(method: string, params: object): Promise<void> {
    await this.#opened?.then(({ core }) => core.ask(method, params)).catch(() => {});
  }

  notify(text: string): void {
    const inert = `Retype: ${text}`.replaceAll(/[^\P{Cc}\n]/gu, "\ufffd");
    if (this.ctx?.hasUI) this.ctx.ui.notify(inert, "warning");
    else console.error(inert);
  }

  close(): void {
    this.ctx = undefined;
    this.#starting?.then((core) => core.kill()).catch(() => {});
    this.#starting = this.#opened = undefined;
  }

  #open() {
    this.#opened ??= this.#connect();
    return this.#opened;
  }

  async #connect() {
    const { ctx } = this;
    if (!ctx) throw new Error("The conversation has ended.");
    this.#trust ??= trustOf(ctx, this.#hasPiAsked);
    const place = { cwd: ctx.cwd, agent_dir: resolve(getAgentDir()), trust: this.#trust };
    this.#starting ??= startCore();
    const core = await this.#starting;
    core.listener = {
      onRequest: (method, params, ...rest) => {
        const serve = this.#served.get(method);
        return serve && this.ctx ? serve(this.ctx, params as never) : this.onRequest(method, params, ...rest);
      },
      onEvent: (name, params) => this.#emit(name, params),
      onDeath: (cause) => {
        this.#starting = this.#opened = undefined;
        this.#emit("death", { cause });
      },
    };
    return {
      core,
      settings: await core.ask<Settings>("open", {
        ...place,
        records_dir: ctx.sessionManager.getSessionFile() ? null : temporaryFolder(),
        env: stageEnvironment(),
      }),
    };
  }

  #emit(name: string, params: unknown): void {
    for (const handler of this.#handlers.get(name) ?? []) {
      try {
        if (this.ctx) handler(params as never);
      } catch (error) {
        console.error("Retype:", error); // an uncaught error here would end Pi
      }
    }
  }
}
