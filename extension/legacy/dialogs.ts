// Lets parallel calls ask the user, in turn. A second dialog would replace the first, and leave it waiting.
import type { ExtensionContext, ExtensionRunner } from "@earendil-works/pi-coding-agent";

export type OnDialog = (event: "ui_prompt_start" | "ui_prompt_end") => Promise<unknown>;

const DIALOGS = new Set<string | symbol>(["select", "confirm", "input", "editor", "custom"]);

/** Stands in for the runner's `createContext`. */
export function withOneDialogAtATime(runner: ExtensionRunner, onDialog: OnDialog): () => ExtensionContext {
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (open: () => Promise<unknown>) => {
    const show = () =>
      onDialog("ui_prompt_start")
        .then(open)
        .finally(() => onDialog("ui_prompt_end"));
    last = last.then(show, show);
    return last;
  };
  return () => {
    const ctx = runner.createContext();
    const ui = new Proxy(ctx.ui, {
      get(target, key) {
        const member = Reflect.get(target, key);
        return DIALOGS.has(key) ? (...args: unknown[]) => inTurn(() => member.apply(target, args)) : member;
      },
    });
    return Object.defineProperty(ctx, "ui", { value: ui });
  };
}
