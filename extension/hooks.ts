// Gives access to the hooks of the user's other extensions.
//
// Pi's extension API cannot run before the first hook or after the last, and cannot run hooks on a request or
// on part of an output. Retype needs all three: to tell what a hook added from what the tool said, to change
// a command only after permission hooks have judged it, and to have hooks check all that the model may read.
// So this file, and no other, uses the session's `ExtensionRunner`, a class that Pi exports for its SDK.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import {
  AgentSession,
  type Extension,
  type ExtensionAPI,
  type ExtensionRunner,
  type ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { STAGE_TOOL } from "./frames.ts";

export type RunResultHooks = ExtensionRunner["emitToolResult"];

/** What to do around the hooks of one call. */
export interface Interception {
  afterCallHooks(input: Record<string, unknown>): void;
  aroundResultHooks(event: ToolResultEvent, run: RunResultHooks): ReturnType<RunResultHooks>;
}

const current = new AsyncLocalStorage<Interception & { id?: string }>();
let openCalls = 0;

/** Pi gives an extension no handle on its session, but does ask that session for the list of tools. */
export function sessionOf(pi: ExtensionAPI): AgentSession {
  const { getAllTools } = AgentSession.prototype;
  let session: AgentSession | undefined;
  AgentSession.prototype.getAllTools = function () {
    session = this;
    return [];
  };
  try {
    pi.getAllTools();
  } finally {
    AgentSession.prototype.getAllTools = getAllTools;
  }
  if (!session) throw new Error("Retype cannot reach the hooks of this build of Pi. Update Pi and Retype.");
  return session;
}

/** Makes `runner` obey `intercept`. All other calls pass through it unchanged. */
export function enableInterception(runner: ExtensionRunner): void {
  const { emitToolCall, emitToolResult, hasHandlers } = runner;
  // Calls that a tool makes itself inherit `current`, so tie the interception to the first call's id.
  const interceptionOf = ({ toolCallId }: { toolCallId: string }) => {
    const call = current.getStore();
    if (call) call.id ??= toolCallId;
    return call?.id === toolCallId ? call : undefined;
  };
  runner.hasHandlers = function (type) {
    return type === "tool_call" || hasHandlers.call(this, type);
  };
  runner.emitToolCall = async function (event) {
    const call = interceptionOf(event);
    const verdict = await emitToolCall.call(this, event);
    call?.afterCallHooks(Object(event.input));
    return verdict;
  };
  runner.emitToolResult = function (event) {
    const run = emitToolResult.bind(this);
    return interceptionOf(event)?.aroundResultHooks(event, run) ?? run(event);
  };
}

/** Applies `interception` to the call that `execute` makes. */
export async function intercept<T>(interception: Interception, execute: () => Promise<T>): Promise<T> {
  openCalls++;
  try {
    return await current.run(interception, execute);
  } finally {
    if (--openCalls === 0) current.disable(); // before Node 24, AsyncLocalStorage slows every promise
  }
}

const sessions = new WeakMap<
  ExtensionAPI,
  { session: AgentSession; hooks: ExtensionRunner; others: Extension[] }
>();

/** The conversation's session, and a runner that has every extension's hooks but Retype's. */
export function userHooks(pi: ExtensionAPI) {
  let known = sessions.get(pi);
  if (!known) {
    const session = sessionOf(pi);
    enableInterception(session.extensionRunner);
    const others = session.resourceLoader.getExtensions().extensions.filter((e) => !e.tools.has(STAGE_TOOL));
    known = {
      session,
      hooks: Object.create(session.extensionRunner, { extensions: { value: others } }),
      others,
    };
    sessions.set(pi, known);
  }
  return known;
}

/** Whether an extension could refuse or change a `read`: by a hook, or with a `read` of its own. */
export function isReadGuarded(pi: ExtensionAPI): boolean {
  // The hook of Pi's own MCP support only waits for servers.
  return userHooks(pi)
    .others.filter(({ path }) => path !== "builtin:mcp")
    .some(
      ({ handlers, tools }) => handlers.has("tool_call") || handlers.has("tool_result") || tools.has("read"),
    );
}

/** What the user's hooks leave of content that reaches the model without being a tool's result. */
export async function afterHooks(pi: ExtensionAPI, toolName: string, result: Partial<ToolResultEvent>) {
  const call = { type: "tool_result", toolName, toolCallId: randomUUID(), input: {}, isError: false };
  const event = { ...call, ...result } as ToolResultEvent;
  return (await userHooks(pi).hooks.emitToolResult(event))?.content ?? event.content;
}
