// The boundary: a stage reaches files, processes, the network and the environment only through tools.
//
// Node's `--permission` flag backs this up for files and processes, but it leaves `node:sqlite` open, and the
// network too before Node 25. Its errors also do not tell the model which tool to use.
import { createRequire, isBuiltin, registerHooks } from "node:module";

const { process } = globalThis; // the real `process`, which `enforceBoundary` replaces

const MODULES_WITHOUT_IO = new Set(
  `assert async_hooks buffer console crypto events path perf_hooks process punycode querystring readline stream
  string_decoder timers url util zlib`.split(/\s+/),
);
const PROCESS_MEMBERS = `arch argv cpuUsage emitWarning execPath exit hrtime memoryUsage nextTick pid platform
  stderr stdout uptime version versions`.split(/\s+/);
const NETWORK_MODULES = /^(https?|http2|net|tls|dgram|dns)\b/;
const NETWORK_GLOBALS = ["fetch", "WebSocket", "EventSource"];

const FOR_FILES = "tools.read, tools.write, tools.edit, tools.ls or sh";
const FOR_NETWORK = 'sh("curl …")';

/** The refusals so far. The reply gives them even if the stage caught the error. */
export const refusals = new Set();

/** @param {string} what @param {string} instead @returns {never} */
function refuse(what, instead) {
  const message = `${what} is not available in a stage. Use ${instead}.`;
  refusals.add(message);
  throw new Error(message);
}

/** @param {string} specifier @returns {string} The name of a built-in module that a stage may load. */
function allowedModule(specifier) {
  if (!isBuiltin(specifier)) refuse(specifier, 'tools.read for data, or sh("node …") to run code');
  const name = specifier.replace(/^node:/, "");
  if (MODULES_WITHOUT_IO.has(name.replace(/\/.*/, ""))) return name;
  if (name === "module") refuse(specifier, "the global require");
  if (name.startsWith("fs")) refuse(specifier, FOR_FILES);
  return refuse(specifier, NETWORK_MODULES.test(name) ? FOR_NETWORK : "sh");
}

const realRequire = createRequire(import.meta.url);

/** @param {string} specifier */
export function restrictedRequire(specifier) {
  const name = allowedModule(specifier);
  return name === "process" ? globalThis.process : realRequire(`node:${name}`);
}

/** The `process` that a stage sees. Node's own modules keep the real one, whose environment they read. */
function restrictedProcess() {
  const refuseEnvironment = () => refuse("process.env", 'sh("printenv NAME"), or sh("NAME=value command")');
  const traps = ["get", "set", "has", "ownKeys", "deleteProperty"].map((trap) => [trap, refuseEnvironment]);
  /** @type {Record<string, unknown>} */
  const members = {
    env: new Proxy({}, Object.fromEntries(traps)),
    cwd: () => process.cwd(),
    chdir: () => refuse("process.chdir", "sh(command, {cwd})"),
    getBuiltinModule: restrictedRequire,
  };
  for (const name of PROCESS_MEMBERS) members[name] = Reflect.get(process, name);
  for (const name of ["on", "once", "off"]) members[name] = Reflect.get(process, name).bind(process);
  for (const name of Object.keys(process).filter((name) => !(name in members))) {
    Object.defineProperty(members, name, { get: () => refuse(`process.${name}`, "sh"), set() {} });
  }
  return members;
}

export function enforceBoundary() {
  const members = restrictedProcess();
  const processModule = `export default process; export const {${Object.keys(members)}} = process`;
  Object.assign(globalThis, { process: members });
  for (const name of NETWORK_GLOBALS) {
    // Not an arrow function, so that `new` reaches the refusal too.
    function refuseNetwork() {
      refuse(name, FOR_NETWORK);
    }
    Reflect.deleteProperty(globalThis, name); // redefining the global would first load its implementation
    Reflect.set(globalThis, name, refuseNetwork);
  }
  // Models use these without importing them. "fs is not defined" would only lead to an import that is refused.
  for (const name of ["fs", "os", "child_process"]) {
    const set = (/** @type {unknown} */ value) =>
      Object.defineProperty(globalThis, name, { value, writable: true });
    Object.defineProperty(globalThis, name, { get: () => allowedModule(name), set, configurable: true });
  }
  registerHooks({
    resolve(specifier) {
      const name = allowedModule(specifier);
      const url = name === "process" ? `data:text/javascript,${processModule}` : `node:${name}`;
      return { url, shortCircuit: true };
    },
  });
}
