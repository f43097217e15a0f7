// Retype in Pi. The extension translates Pi's API and draws; every rule lives in the Python core.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { startCore } from "./core.ts";

export default async function (pi: ExtensionAPI): Promise<void> {
  // Pi's first request waits for Python, so it starts before the rest of the extension is even loaded.
  const starting = startCore();
  await Promise.race([starting.catch(() => {}), new Promise(setImmediate)]); // a failure is reported later
  const { register } = await import("./register.ts");
  const isOlder = /^(0|1\.[0-2])\./.test(VERSION);
  register(isOlder ? await (await import("./legacy/index.ts")).modernize(pi) : pi, starting);
}
