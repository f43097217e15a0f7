// Shows the model a server's signatures when the user names the server, which saves the turn of looking them up.
import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Connection } from "./connection.ts";
import { STAGE_TOOL } from "./frames.ts";
import { afterHooks } from "./hooks.ts";
import type { Loadout } from "./loadout.ts";
import { awaitServers, callableTools, serversOf } from "./toolbox.ts";

const MESSAGE = "retype-signatures";
/** How long the first request that names a server waits for it to connect. */
const CONNECT_MS = 2000;
/** In the context. The archive keeps these messages, so they must not fill a small window. */
const MOST_SERVERS = 3;

/** Whether the user wrote the server's name as words of their own: not in a file, path, URL or identifier. */
function isNamed(server: string, prompt: string): boolean {
  const words = server.replace("mcp__", "").replaceAll(/[\W_]+/g, "[ _-]+");
  const pattern = new RegExp(`(?<![\\wÀ-ɏ./-])${words}(?![\\wÀ-ɏ/-]|\\.\\w)`, "i");
  return pattern.test(prompt.replace(/<file name=.*<\/file>/s, ""));
}

export function addSignatures(pi: ExtensionAPI, connection: Connection, loadout: Loadout): void {
  let deadline: Promise<void> | undefined;
  pi.on("before_agent_start", async (event, ctx) => {
    if (!loadout.isOn || event.messageType === "custom") return;
    const shown = ctx.sessionManager
      .buildContextEntries()
      .flatMap((e) => (e.type === "custom_message" && e.customType === MESSAGE ? e.details : []));
    const others = serversOf(pi).flatMap(({ name }) => (shown.includes(name) ? [] : name));
    const servers = others.filter((name) => isNamed(name, event.prompt));
    if (!servers.length) return;
    deadline ??= setTimeout(CONNECT_MS, undefined, { ref: false });
    await Promise.race([Promise.all(servers.map((name) => awaitServers(pi, name))), deadline]);
    const direct = loadout.directTools;
    const tools = callableTools(pi).filter(({ name }) => !direct.includes(name));
    const texts = await connection.ask<Record<string, string>>("signatures", { tools, servers });
    const details = Object.keys(texts).slice(0, MOST_SERVERS - shown.length);
    if (!details.length) return;
    const text = details.map((name) => texts[name]).join("\n\n");
    const content = await afterHooks(pi, STAGE_TOOL, { content: [{ type: "text", text }] });
    return { message: { customType: MESSAGE, content, details, display: false } };
  });
}
