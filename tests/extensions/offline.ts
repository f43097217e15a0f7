// Keeps a published extension from downloading tools of its own during a test.
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";

export default function () {
  const refuse = () => {
    throw new Error("The tests are offline.");
  };
  Object.assign(process.env, { npm_config_offline: "true", PIP_NO_INDEX: "1", UV_OFFLINE: "1" });
  Object.assign(https, { get: refuse });
  syncBuiltinESMExports();
  const { fetch } = globalThis;
  globalThis.fetch = async (url, init) => (`${url}`.startsWith("https:") ? refuse() : fetch(url, init));
}
