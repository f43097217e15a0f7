// Decides what the model is offered: Retype's two tools, or Pi's own.
import type {
  ExtensionAPI,
  ExtensionContext,
  ToolLoadout,
  ToolLoadoutChanges,
} from "@earendil-works/pi-coding-agent";
import type { RawSourceGuide } from "./arguments.ts";
import type { Connection, Settings } from "./connection.ts";
import { directTools, isStandard } from "./declared.ts";
import { JOB_TOOL, STAGE_TOOL } from "./frames.ts";
import { hadSearchTools, latest, store } from "./session.ts";
import { callableTools, canAsk, isRival, serversOf } from "./toolbox.ts";

const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];
const SEARCH_TOOLS = ["grep", "find", "ls"];
/** Pi adds these tools when an MCP server connects. The prompt omits them, to stay the same on a resume. */
const RESOURCE_TOOLS = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];
/** Delays the core's start so that Pi gets ready first. An earlier prompt starts the core at once. */
const START_DELAY_MS = 200;
const ECHOED_CHARS = 200;

export class Loadout {
  #pi: ExtensionAPI;
  #connection: Connection;
  #on = true;
  #settings?: Settings;
  #declared?: { descriptions: Record<string, string>; rawSource: RawSourceGuide };
  #declaredWindow?: number | null;
  #initialTools?: string[];
  #addedTools: string[] = [];
  #hasAddedTools = true;
  #hidden = new Set<string>();
  #hasWarned = false;

  constructor(pi: ExtensionAPI, connection: Connection) {
    this.#pi = pi;
    this.#connection = connection;
    pi.on("session_start", (_, ctx) => {
      this.#start(ctx);
      setTimeout(() => connection.ctx && this.#loadSettings(), START_DELAY_MS).unref();
    });
    pi.on("session_tree", (_, ctx) => this.#noteRestoredTools(ctx));
    pi.on("before_agent_start", (_, ctx) => this.#decide(ctx));
    pi.on("model_select", ({ model }) => connection.inform("set_window", { tokens: model.contextWindow }));
    pi.on("tool_call", ({ toolName, input, parentToolCallId }) => {
      if (parentToolCallId || !this.#hidden.has(toolName)) return;
      return { block: true, reason: this.#refusal(toolName, input) };
    });
    pi.on("message_end", ({ message }) => {
      // Pi refuses a direct call of an undeclared tool, such as an MCP tool, before any hook. Reword that.
      if (message.role !== "toolResult" || !message.isError || !this.isOn) return;
      const name = message.toolName;
      if (pi.getActiveTools().includes(name) || !callableTools(pi).some((tool) => tool.name === name)) return;
      return { message: { ...message, content: [{ type: "text", text: this.#refusal(name) }] } };
    });
    pi.on("context_with_system", ({ messages }) => {
      // Drop two prompt sections that send the model to Pi's codemode tool. Pi adds them after other hooks.
      for (const message of this.isOn ? messages : []) {
        if (message.role !== "system" || !message.sections) continue;
        const { codemode, mcp_servers, ...others } = message.sections;
        message.sections = others;
      }
    });
  }

  /** Whether the model works through Retype. Not if the user has deactivated the stage tool in Pi. */
  get isOn(): boolean {
    return this.#on && this.#pi.getActiveTools().includes(STAGE_TOOL);
  }

  get rawSourceGuide(): RawSourceGuide | undefined {
    return this.#declared?.rawSource;
  }

  get directTools(): string[] {
    return this.#settings ? directTools(this.#pi, this.#settings) : [];
  }

  /** Switches Retype on or off for this conversation. Rejects if Retype cannot start. */
  async switch(on: boolean, ctx: ExtensionContext): Promise<void> {
    if (on) await this.#connection.settings();
    store(this.#pi, "retype-switch", { on });
    await this.#decide(ctx);
  }

  /** Which tools to hide from the model. Pi calls this before every request. */
  prepare({ declared, getExposure }: ToolLoadout): ToolLoadoutChanges {
    const names = declared.map(({ name }) => name);
    this.#initialTools ??= names.filter(isStandard);
    const direct = this.directTools;
    const stays = (name: string) =>
      direct.includes(name) || (getExposure(name) === "model-only" && !isRival(name));
    const isOn = this.#on && names.includes(STAGE_TOOL);
    this.#hidden = new Set(isOn ? names.filter((name) => !stays(name)) : [STAGE_TOOL, JOB_TOOL]);
    return { descriptions: this.#declared?.descriptions, hiddenDeclarations: [...this.#hidden] };
  }

  async #loadSettings(): Promise<void> {
    try {
      this.#settings ??= await this.#connection.settings();
    } catch (error) {
      if (!this.#hasWarned && this.#connection.ctx) {
        this.#connection.notify(`${(error as Error).message} Until then, Pi uses its own tools.`);
      }
      this.#hasWarned = true;
    }
  }

  async #decide(ctx: ExtensionContext): Promise<void> {
    const pi = this.#pi;
    await this.#loadSettings();
    this.#on = this.#settings !== undefined && (latest(ctx, "retype-switch")?.on ?? this.#settings.enabled);
    if (this.#on !== this.#hasAddedTools) {
      this.#hasAddedTools = this.#on;
      const others = pi.getActiveTools().filter((name) => !this.#addedTools.includes(name));
      pi.setActiveTools(this.#on ? [...others, ...this.#addedTools] : others);
    }
    // Plan mode may have deactivated tools at the start. Add the search tools once the defaults are back.
    const hasDefaults = DEFAULT_TOOLS.every((name) => pi.getActiveTools().includes(name));
    const hasJustAdded = this.#on && hasDefaults && !this.#addedTools.length && this.#addSearchTools();
    const active = this.isOn;
    if (hasJustAdded || active !== (latest(ctx, "retype-tools")?.active ?? false)) {
      store(pi, "retype-tools", { added: this.#addedTools, active });
    }
    if (!active) return;
    // Declare the tools once, since a change would cost the provider's cache. Redo it only for a new context
    // window: the prompt states a reply limit that depends on the window, and a new model has no cache yet.
    const window = ctx.model?.contextWindow ?? null;
    await this.#connection.ask("set_window", { tokens: window }).catch(() => {}); // a stage reports errors
    if (window !== this.#declaredWindow) this.#declared = undefined;
    this.#declaredWindow = window;
    const unlisted = [...this.directTools, ...RESOURCE_TOOLS];
    this.#declared ??= await this.#connection.ask("declare", {
      tools: callableTools(pi).filter(({ name }) => !unlisted.includes(name)),
      servers: this.#servers(ctx),
      can_ask: canAsk(pi),
    });
  }

  /** Pi learns a server's description when it connects. A resumed conversation keeps the old description. */
  #servers(ctx: ExtensionContext) {
    const earlier = latest(ctx, "retype-servers") ?? {};
    const servers = serversOf(this.#pi).map(({ name, description }) => ({
      name,
      description: earlier[name] ?? description,
    }));
    if (servers.some(({ name }) => !Object.hasOwn(earlier, name))) {
      store(this.#pi, "retype-servers", Object.fromEntries(servers.map((s) => [s.name, s.description])));
    }
    return servers;
  }

  #start(ctx: ExtensionContext): void {
    const earlier = latest(ctx, "retype-tools");
    if (!earlier) {
      this.#addSearchTools();
      return;
    }
    this.#addedTools = earlier.added;
    this.#hasAddedTools = earlier.active;
    this.#noteRestoredTools(ctx);
    this.#on = latest(ctx, "retype-switch")?.on ?? true;
  }

  /** Activates grep, find and ls, unless someone has narrowed the tools. True if it did. */
  #addSearchTools(): boolean {
    const pi = this.#pi;
    const active = pi.getActiveTools();
    const configured = pi.getSettings().defaultTools;
    const flags = process.argv.flatMap((flag, i) => (/^(--tools|-t)$/.test(flag) ? process.argv[i + 1] : []));
    const modifiers = [...(configured ?? []), ...flags.join().split(",")].map((entry) => entry.trim());
    const isNarrowed =
      configured?.some((entry) => !/^[+-]/.test(entry)) ||
      [STAGE_TOOL, "read", ...(this.#initialTools ?? [])].some((name) => !active.includes(name));
    if (isNarrowed) return false;
    this.#addedTools = SEARCH_TOOLS.filter(
      (name) => !active.includes(name) && !modifiers.includes(`-${name}`),
    );
    pi.setActiveTools([...active, ...this.#addedTools]);
    return this.#addedTools.length > 0;
  }

  /** Notes whether Pi has restored the branch's search tools, which it skips on a reload or before 1.3. */
  #noteRestoredTools(ctx: ExtensionContext): void {
    const areActive = this.#pi.getActiveTools().some((name) => this.#addedTools.includes(name));
    if (hadSearchTools(ctx) === areActive) this.#hasAddedTools = areActive;
  }

  #refusal(name: string, input?: unknown): string {
    if (!this.isOn) return "Retype is off. Call the other tools directly.";
    if (isRival(name)) return `Use ${STAGE_TOOL} instead.`;
    const args = JSON.stringify(input);
    const call = `tool(${JSON.stringify(name)}, ${input && args.length <= ECHOED_CHARS ? args : "{…}"})`;
    return `Not run. Call it in a stage, through ${STAGE_TOOL}: return await ${call}`;
  }
}
