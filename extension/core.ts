// Starts the Python core, and exchanges requests and events with it.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const LAUNCHER = fileURLToPath(new URL("../src/pi_retype/hosts/pi/launch.py", import.meta.url));
const PYTHON_NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];
const START_MS = 20_000;
const ANSWER_MIB = 64;

// biome-ignore lint/suspicious/noExplicitAny: each method has its own parameters
type Params = any;

export interface Listener {
  onRequest(
    method: string,
    params: Params,
    signal: AbortSignal,
    output: (text: string, isUnchecked: boolean) => void,
  ): unknown;
  onEvent(name: string, params: Params): void;
  onDeath(cause: string): void;
}

export class CoreDied extends Error {}

const run = (program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd: "/", timeout: START_MS }).then(
    ({ stdout }) => stdout.trim(),
    () => undefined,
  );

/** Without Apple's developer tools, the python3 beside xcode-select only opens a dialog that offers them. */
async function holdsAppleStubs(folder: string): Promise<boolean> {
  const selector = join(folder, "xcode-select");
  return existsSync(selector) && !(await run(selector, "-p"));
}

/** scripts/find-python looks in the same places. */
async function* pythons(): AsyncGenerator<string> {
  const named = process.env.RETYPE_PYTHON;
  if (named) return yield named.includes("/") ? resolve(named) : named;
  // A relative entry would find a program in the project.
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  for (const name of PYTHON_NAMES) {
    for (const folder of folders) {
      if (existsSync(join(folder, name)) && !(await holdsAppleStubs(folder))) yield join(folder, name);
    }
  }
  const managed = await run("uv", "python", "find", ">=3.11");
  if (managed) yield managed;
}

/** Rejects with the cause and the fix if no Python can run the core. */
export async function startCore(): Promise<Core> {
  if (process.platform === "win32")
    throw new Error("Retype does not run on native Windows. Run Pi inside WSL.");
  const causes = new Set<string>();
  for await (const python of pythons()) {
    const core = new Core(python);
    const cause = await core.started;
    if (!cause) return core;
    causes.add(`${python}: ${cause}`);
  }
  const found = [...causes].join("; ") || "none was found";
  const fix = "Run `brew install python` or `uv python install`, or name one in RETYPE_PYTHON.";
  throw new Error(`Retype needs Python 3.11 or later (${found}). ${fix} Then restart Pi.`);
}

export class Core {
  listener?: Listener;
  /** Resolves with nothing once the core is ready, or with the reason why it could not start. */
  readonly started: Promise<string | undefined>;
  #child: ChildProcessWithoutNullStreams;
  #asked = new Map<number, { resolve(result: Params): void; reject(error: Error): void }>();
  #answering = new Map<number, AbortController>();
  #lastId = 0;
  #death?: string;
  #settleStart: (cause?: string) => void = () => {};

  constructor(python: string) {
    // Run the core outside the project and Pi's process group, so no project file or Ctrl-C affects it.
    const child = spawn(python, ["-I", "-S", LAUNCHER], { cwd: "/", detached: true });
    this.#child = child;
    const timer = setTimeout(() => this.#die("it did not start in time"), START_MS).unref();
    this.started = new Promise((resolve) => {
      this.#settleStart = resolve;
    });
    this.started.then(() => clearTimeout(timer));

    let [partial, errors] = ["", ""];
    child.stdout.setEncoding("latin1").on("data", (chunk: string) => {
      const lines = chunk.split("\n"); // the core sends ASCII
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? "";
      try {
        for (const line of lines) this.#receive(JSON.parse(line));
      } catch (error) {
        this.#die(String(error));
      }
    });
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      errors = (errors + chunk).slice(-2000);
    });
    child.stdin.on("error", () => {}); // the "close" handler reports why the core ended
    child.on("error", (error) => this.#die(error.message));
    child.on("close", (code, signal) => {
      this.#die(signal ? `killed by ${signal}` : errors.trim().split("\n").at(-1) || `exit status ${code}`);
    });
    (child.stdin as Partial<Socket>).unref?.(); // Bun's stdin has no `unref`, and needs none
  }

  ask<Result>(method: string, params: object = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#death) throw new CoreDied(this.#death);
      this.#send({ type: "request", id: ++this.#lastId, method, params });
      this.#asked.set(this.#lastId, { resolve, reject });
      this.#holdPi();
    });
  }

  /** Kills the core. Its guard process then kills the workers. */
  kill(): void {
    this.listener = undefined;
    this.#die("Pi closed it");
  }

  #receive(frame: Params): void {
    if (frame.type === "request") void this.#answer(frame);
    else if (frame.type === "cancel") this.#answering.get(frame.id)?.abort();
    else if (frame.type === "event") this.listener?.onEvent(frame.method, frame.params);
    else {
      if (frame.type === "ready") this.#settleStart();
      const asked = this.#asked.get(frame.id);
      this.#asked.delete(frame.id);
      if ("error" in frame) asked?.reject(new Error(frame.error));
      else asked?.resolve(frame.result);
      this.#holdPi();
    }
  }

  async #answer({ id, method, params }: Params): Promise<void> {
    const controller = new AbortController();
    this.#answering.set(id, controller);
    const output = (text: string, isUnchecked: boolean) => {
      if (!this.#child.stdin.writableNeedDrain) this.#send({ type: "output", id, text, isUnchecked });
    };
    try {
      const result = await this.listener?.onRequest(method, params, controller.signal, output);
      this.#send({ type: "answer", id, result: result ?? null });
    } catch (error) {
      this.#send({ type: "answer", id, error: error instanceof Error ? error.message : String(error) });
    }
    this.#answering.delete(id);
  }

  #send(frame: object): void {
    const line = `${JSON.stringify(frame)}\n`;
    if (Buffer.byteLength(line) > ANSWER_MIB * 2 ** 20) {
      throw new Error(`One value is over the limit of ${ANSWER_MIB} MiB.`);
    }
    if (!this.#death) this.#child.stdin.write(line);
  }

  /** The core keeps Pi alive only while it owes an answer. It exits when its input ends. */
  #holdPi(): void {
    for (const handle of [this.#child, this.#child.stdout as Socket, this.#child.stderr as Socket]) {
      if (this.#asked.size > 0) handle.ref();
      else handle.unref();
    }
  }

  #die(cause: string): void {
    if (this.#death) return;
    this.#death = cause;
    this.#child.kill("SIGKILL");
    this.#child.stdin.destroy();
    this.#settleStart(cause);
    for (const controller of this.#answering.values()) controller.abort();
    for (const asked of this.#asked.values()) asked.reject(new CoreDied(cause));
    this.listener?.onDeath(cause);
  }
}
