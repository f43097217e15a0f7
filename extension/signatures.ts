// Shows the model a server's signatures when the user names the server, which saves the turn of looking them up.
import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Connection } from "./connection.ts";
import type { Loadout } from "./loadout.ts";
import { awaitServers, callableTools, serversOf } from "./toolbox.ts";

const MESSAGE = "retype-signatures";
/** How long a request waits for a named server that is still connecting. */
const CONNECT_MS = 2000;
/** In one conversation. The archive keeps these messages, so they must not fill a small window. */
const MOST_SERVERS = 3;

/** Whether the text has the server's name as words of their own, and not in a path, URL or identifier. */
function isNamed(server: string, text: string): boolean {
  const words = server.replace("mcp__", "").split(/[^a-z\d]+/i);
  return new RegExp(`(?<![\\w./-])${words.join("[ _-]")}(?![\\w/-]|\\.\\w)`, "i").test(text);
}

export function addSignatures(pi: ExtensionAPI, connection: Connection, loadout: Loadout): void {
  pi.on("before_agent_start", async (event, ctx) => {
    if (!loadout.isOn || event.messageType === "custom") return;
    const shown = ctx.sessionManager
      .getBranch()
      .flatMap((e) =>
        e.type === "custom_message" && e.customType === MESSAGE ? (e.details as string[]) : [],
      );
    const named = serversOf(pi)
      .map(({ name }) => name)
      .filter((name) => name.startsWith("mcp__") && !shown.includes(name) && isNamed(name, event.prompt));
    if (!named.length || shown.length + named.length > MOST_SERVERS) return;
    const connected = Promise.all(named.map((name) => awaitServers(pi, name)));
    await Promise.race([connected, setTimeout(CONNECT_MS, undefined, { ref: false })]);
    const direct = loadout.directTools;
    const tools = callableTools(pi).filter(({ name }) => !direct.includes(name));
    const texts = await connection.ask<Record<string, string>>("signatures", { tools, servers: named });
    const [details, content] = [Object.keys(texts), Object.values(texts).join("\n\n")];
    return content ? { message: { customType: MESSAGE, content, details, display: false } } : undefined;
  });
}
