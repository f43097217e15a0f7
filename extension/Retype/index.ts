// Retype in Pi. The extension translates Pi's API and draws; every rule lives in the Python core.
// Pi's start-up list names an extension after the folder of this file.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { startCore } from "../core.ts";

export default async function (pi: ExtensionAPI): Promise<void> {
  // Under `-p` the first request waits for the core, so start it before loading the rest of the extension.
  const starting = process.argv.some((flag) => flag === "-p" || flag === "--print") ? startCore() : undefined;
  await Promise.race([starting?.catch(() => {}), new Promise(setImmediate)]); // a failure is reported later
  const { register } = await import("../register.ts");
  const isOlder = /^(0|1\.[0-2])\./.test(VERSION);
  register(isOlder ? await (await import("../legacy/index.ts")).modernize(pi) : pi, starting);
}
