// Puts the core's shell code before a `bash` command once every hook has passed the command itself.
//
// Sent as part of the command, that code would hide its start from a rule such as "deny `git push*`", and
// would make a list of allowed commands refuse it.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import type { Executor } from "./toolbox.ts";

type Input = { command?: unknown };

export const BASH_TAKES_TURNS = "This bash runs one command at a time, so none can stay in the background.";

/** `afterHooks` is an option of `legacy/`, whose hooks run where we cannot listen. */
export interface AfterHooks {
  afterHooks?: (input: Input) => void;
}

export function withPrelude(pi: ExtensionAPI, executor: Executor, prelude: string): Executor {
  const afterHooks = (input: Input) => {
    input.command = prelude + input.command;
  };
  return {
    async executeTool(name, args, options) {
      const { tools } = executor as Partial<ExtensionToolContext>;
      if (tools?.find((tool) => tool.name === name)?.executionMode === "sequential") {
        throw new Error(BASH_TAKES_TURNS);
      }
      // No event follows the last `tool_call` handler. But Pi then asks the call's signal, which no handler
      // has, whether it was aborted. If it did not, the command would run as it is, and never be ready.
      const signal = AbortSignal.any(options?.signal ? [options.signal] : []);
      const ownCall = new AsyncLocalStorage<true>();
      const stopListening = pi.on("tool_call", ({ input }) => {
        if (!ownCall.getStore()) return;
        stopListening();
        ownCall.disable();
        const get = () => {
          Reflect.deleteProperty(signal, "aborted");
          afterHooks(input as Input);
          return signal.aborted;
        };
        Object.defineProperty(signal, "aborted", { get, configurable: true });
      });
      const extended: typeof options & AfterHooks = { ...options, signal, afterHooks };
      try {
        return await ownCall.run(true, () => executor.executeTool(name, args, extended));
      } finally {
        stopListening();
        ownCall.disable();
      }
    },
  };
}
