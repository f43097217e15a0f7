// Applies `prepareLoadout` to each request on its way to the provider.
//
// Deactivating tools would hide them too. But plan mode and the user deactivate a tool to forbid it.
import type { Message, SystemMessage, Tool } from "@earendil-works/pi-ai";
import type {
  AgentSession,
  ExtensionAPI,
  ToolDefinition,
  ToolLoadout,
} from "@earendil-works/pi-coding-agent";

/** A request to the provider. Since Pi 0.86, the prompt and the tools are in its system messages. */
interface Request {
  systemPrompt?: string;
  tools?: Tool[];
  messages: Message[];
}

export class Declarations {
  #pi: ExtensionAPI;
  #ownTools: Map<string, ToolDefinition>;
  #session?: AgentSession;
  #detach?: () => void;

  constructor(pi: ExtensionAPI, ownTools: Map<string, ToolDefinition>) {
    this.#pi = pi;
    this.#ownTools = ownTools;
  }

  attach(session: AgentSession): void {
    if (this.#session) return;
    this.#session = session;
    const { agent } = session;
    const original = agent.streamFunction;
    const stream: typeof original = (model, request, options) =>
      original(model, this.#session ? this.#apply(request) : request, options);
    agent.streamFunction = stream;
    this.#detach = () => {
      if (agent.streamFunction === stream) agent.streamFunction = original;
    };
  }

  detach(): void {
    this.#detach?.();
    this.#session = undefined;
  }

  exposureOf(name: string) {
    return this.#ownTools.get(name)?.exposure ?? "direct";
  }

  prepare(names: string[]) {
    const declared = this.#pi.getAllTools().filter(({ name }) => names.includes(name));
    const loadout = { declared, getExposure: (name: string) => this.exposureOf(name) };
    const asker = [...this.#ownTools.values()].find(({ name }) => names.includes(name));
    return asker?.prepareLoadout?.(loadout as unknown as ToolLoadout) ?? {};
  }

  #apply<R extends Request>(request: R): R {
    const { hiddenDeclarations: hidden = [], descriptions } = this.prepare(this.#pi.getActiveTools());
    const isShown = ({ name }: { name: string }) => !hidden.includes(name);
    const declare = (tools?: Tool[]) =>
      tools
        ?.filter(isShown)
        .map((tool) => ({ ...tool, description: descriptions?.[tool.name] ?? tool.description }));
    const lines = this.#promptLinesOf(hidden);
    const trim = (prompt: string) =>
      lines.reduce((rest, line) => rest.replace(`\n- ${line}\n`, "\n"), prompt);
    const rewrite = ({ content, sections, toolsAdded, toolsRemoved, ...rest }: SystemMessage) => ({
      ...rest,
      content: typeof content === "string" ? trim(content) : content,
      sections: sections && Object.fromEntries(Object.entries(sections).map(([k, v]) => [k, v && trim(v)])),
      toolsAdded: declare(toolsAdded),
      toolsRemoved: toolsRemoved?.filter(isShown),
    });
    return {
      ...request,
      ...(request.systemPrompt && { systemPrompt: trim(request.systemPrompt) }),
      ...(request.tools && { tools: declare(request.tools) }),
      messages: request.messages.map((message) => (message.role === "system" ? rewrite(message) : message)),
    };
  }

  /** What Pi's prompt says about these tools. */
  #promptLinesOf(names: readonly string[]): string[] {
    return names.flatMap((name) => {
      const { promptSnippet = "", promptGuidelines = [] } = this.#session?.getToolDefinition(name) ?? {};
      return [`${name}: ${promptSnippet.replaceAll(/\s+/g, " ")}`, ...promptGuidelines].map((line) =>
        line.trim(),
      );
    });
  }
}
