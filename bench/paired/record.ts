// A Pi extension that saves each request as it goes to the provider. It changes nothing.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";

export default function record(pi: ExtensionAPI): void {
  pi.on("before_provider_request", ({ payload }) => {
    appendFileSync(join(getAgentDir(), "requests.jsonl"), `${JSON.stringify(payload)}\n`);
  });
}
