// Runs tools in a second Pi session that has no screen, and whose fake model asks for the wanted call.
//
// The session is given the conversation's own extension objects. Loading them again would make copies that
// know nothing of what has happened since, such as the user typing /plan, and so would permit too much.
import { randomUUID } from "node:crypto";
import { Agent, type AgentTool, type AgentToolResult } from "@earendil-works/pi-agent-core";
import { createAssistantMessageEventStream, fauxAssistantMessage, fauxToolCall } from "@earendil-works/pi-ai";
import {
  type AgentSession,
  createAgentSession,
  createExtensionRuntime,
  type ExtensionRuntime,
  SessionManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { textIn } from "../frames.ts";
import { enableInterception } from "../hooks.ts";
import { type OnDialog, withOneDialogAtATime } from "./dialogs.ts";

type Result = AgentToolResult<unknown>;

interface Options {
  signal?: AbortSignal;
  onUpdate?: (partial: Result) => void;
}

/** The fake model: it asks for one call, and then stops. */
function fauxProvider(name: string, args: unknown): Agent["streamFunction"] {
  const call = fauxToolCall(name, args as Parameters<typeof fauxToolCall>[1], { id: randomUUID() });
  const answers = [fauxAssistantMessage(call, { stopReason: "toolUse" })];
  return () => {
    const stream = createAssistantMessageEventStream();
    stream.end(answers.pop() ?? fauxAssistantMessage(""));
    return stream;
  };
}

export class HeadlessSession {
  #conversation: AgentSession;
  #session: AgentSession;
  #runtime: ExtensionRuntime;
  #lastSequential: Promise<unknown> = Promise.resolve();

  /** Opens the session without Retype, the extension that has `ownTools`, but with its `nestedOnly` tools. */
  static async open(
    conversation: AgentSession,
    ownTools: string[],
    nestedOnly: ToolDefinition[],
    onDialog: OnDialog,
  ) {
    const { resourceLoader, settingsManager, modelRuntime, model, extensionRunner } = conversation;
    const cwd = conversation.sessionManager.getCwd();
    const runtime = createExtensionRuntime();
    const extensions = resourceLoader
      .getExtensions()
      .extensions.filter(({ tools }) => !ownTools.some((name) => tools.has(name)));
    const getExtensions = () => ({ extensions, errors: [], runtime });
    const { session } = await createAgentSession({
      cwd,
      model,
      modelRuntime,
      settingsManager,
      sessionManager: SessionManager.inMemory(cwd),
      resourceLoader: Object.assign(Object.create(resourceLoader), { getExtensions }),
      customTools: conversation
        .getAllTools()
        .filter(({ sourceInfo }) => ["builtin", "sdk"].includes(sourceInfo.source))
        .flatMap(({ name }) => conversation.getToolDefinition(name) ?? [])
        .filter(({ name }) => !extensions.some(({ tools }) => tools.has(name)))
        .concat(nestedOnly),
    });
    // Hooks and tools see the conversation's history, model and screen, and not this session's.
    session.extensionRunner.createContext = withOneDialogAtATime(extensionRunner, onDialog);
    enableInterception(session.extensionRunner);
    return new HeadlessSession(conversation, session, runtime);
  }

  private constructor(conversation: AgentSession, session: AgentSession, runtime: ExtensionRuntime) {
    this.#conversation = conversation;
    this.#session = session;
    this.#runtime = runtime;
  }

  executeTool(name: string, args: unknown, options: Options = {}) {
    const tool = this.#find(name);
    const run = () => this.#run(name, tool, args, options);
    if (tool?.executionMode !== "sequential") return run();
    const outcome = this.#lastSequential.then(run, run);
    this.#lastSequential = outcome;
    return outcome;
  }

  dispose(): void {
    this.#session.dispose();
  }

  /** Finds a tool only if it is active in the conversation at this moment, or is one of `nestedOnly`. */
  #find(name: string): AgentTool | undefined {
    const definition = this.#session.getToolDefinition(name);
    const isNestedOnly = definition?.exposure === "deferred" && !this.#conversation.getToolDefinition(name);
    if (!isNestedOnly && !this.#conversation.getActiveToolNames().includes(name)) return;
    const isStale = !isNestedOnly && definition !== this.#conversation.getToolDefinition(name);
    if (isStale) this.#runtime.refreshTools();
    const find = () => this.#session.agent.state.tools.find((tool) => tool.name === name);
    if (!find()) this.#session.setActiveToolsByName([...this.#session.getActiveToolNames(), name]);
    return find();
  }

  /** A session has one prompt at a time and keeps its history, so each call gets an agent loop of its own. */
  async #run(name: string, tool: AgentTool | undefined, args: unknown, options: Options) {
    const { signal, onUpdate } = options;
    signal?.throwIfAborted();
    const { agent: hooks, extensionRunner } = this.#session;
    let outcome: { result: Result; isError: boolean } | undefined;
    let ownText: string | undefined;
    const agent = new Agent({
      initialState: { tools: tool ? [tool] : [] },
      streamFn: fauxProvider(name, args),
      beforeToolCall: hooks.beforeToolCall,
      afterToolCall: async (call, signal) => {
        ownText = textIn(call.result.content ?? []);
        return hooks.afterToolCall?.(call, signal);
      },
    });
    agent.subscribe(async (event) => {
      if (event.type === "tool_execution_update") onUpdate?.(event.partialResult);
      else if (event.type === "tool_execution_end")
        outcome = { result: event.result, isError: event.isError };
      else if (event.type !== "tool_execution_start") return;
      await extensionRunner.emit(event);
    });
    const abort = () => agent.abort();
    signal?.addEventListener("abort", abort);
    await agent.prompt(name).finally(() => signal?.removeEventListener("abort", abort));
    if (!outcome) throw new Error(agent.state.errorMessage ?? `Pi did not run ${name}.`);

    const structuredContent = name === "read" ? ownText : undefined; // as a later Pi's `read` gives it
    return { ...outcome, result: { ...outcome.result, structuredContent } };
  }
}
