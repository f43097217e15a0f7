// A folder that lasts as long as Pi's process. Under `--no-session` it holds the records of runs.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Its input ends when Pi does, even by SIGKILL. The core may still be writing then, so it removes twice.
const GUARD = 'read -r _; rm -rf "$1"; sleep 2; rm -rf "$1"';
const KEY = Symbol.for("retype.temporaryFolder"); // a global, because /reload loads this module afresh

export function temporaryFolder(): string {
  if (!Reflect.has(globalThis, KEY)) {
    const folder = mkdtempSync(join(tmpdir(), "retype-"));
    const guard = spawn("/bin/sh", ["-c", GUARD, "retype-guard", folder], {
      cwd: "/",
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    guard.unref();
    (guard.stdin as Partial<Socket>).unref?.();
    process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
    Reflect.set(globalThis, KEY, { folder, guard });
  }
  return Reflect.get(globalThis, KEY).folder;
}
