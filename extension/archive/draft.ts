// Works out an archiving for the next request. A short conversation never loads this file.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ContextEditEntryDraft, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../connection.ts";
import { runsOf } from "../session.ts";
import { applied, asEntries, carrierOf, editsOf, isPrunedByOthers } from "./edits.ts";
import { entriesOf, idleSeconds, pricesOf } from "./entries.ts";
import type { Archiving, Standing } from "./marks.ts";

export { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";

export interface Draft {
  archiving: Archiving;
  /** The request's messages, and the entries that make Pi send the same from then on. */
  messages: AgentMessage[];
  entries: ContextEditEntryDraft[];
}

/** `sent` is the request as other extensions have left it. */
export async function draft(
  connection: Connection,
  ctx: ExtensionContext,
  model: Model<Api>,
  standing: Standing,
  sent?: AgentMessage[],
): Promise<Draft | "pruned" | undefined> {
  const { entries: context, messages } = ctx.sessionManager.buildSessionProjection();
  const earlier = [...standing.archivings.values()];
  if (isPrunedByOthers(context, sent ?? messages, earlier)) return "pruned";

  const runs = runsOf(ctx);
  const plan = await connection.ask<Pick<Archiving, "ids" | "runs" | "tokens" | "note"> | null>("archive", {
    entries: entriesOf(context, standing, runs),
    archived_runs: earlier.flatMap((archiving) => archiving.runs),
    idle_seconds: idleSeconds(ctx.sessionManager.getBranch(), model),
    forced: standing.isForced,
    prices: pricesOf(model),
    language: [...runs.values()].findLast(({ run }) => run)?.run?.language ?? "typescript",
  });
  const carrier = plan && carrierOf(context, plan.ids);
  if (!plan || !carrier) return;

  const archiving: Archiving = { event: "archived", ...plan, carrier };
  const edits = editsOf(context, archiving, earlier.at(-1));
  return { archiving, messages: applied(edits, sent ?? messages), entries: asEntries(edits) };
}
