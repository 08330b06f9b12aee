// `cliproxy-session.js PROGRAM API UPSTREAM_API`: prints what came of a session through CLIProxyAPI, as JSON.
import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { startGateway } from "../support/gateway.js";
import { createWorld, dummyKey, until } from "../support/world.js";
import { serve, useProvider } from "./servers.js";
import { throughProxy } from "./through-proxy.js";

// CLIProxyAPI asks outside hosts for versions when it starts, and no setting turns all of that off.
assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Run this in a network with nothing but loopback.");

const [program, api, upstreamApi] = process.argv.slice(2);
const behind = await startGateway();
const models = [{ name: "scripted", alias: "scripted" }];
const upstreams = {
  openai: {
    "openai-compatibility": [
      { name: "behind", "base-url": `${behind.url}/v1`, "api-key-entries": [{ "api-key": dummyKey }], models },
    ],
  },
  anthropic: { "claude-api-key": [{ "api-key": dummyKey, "base-url": behind.url, models }] },
};
const server = await serve(program, "/", (port, home) => {
  const config = {
    host: "127.0.0.1",
    port,
    "auth-dir": join(home, "auth"),
    "api-keys": [dummyKey],
    "remote-management": { "disable-control-panel": true },
    // The retry under test is proffer's own.
    "request-retry": 0,
    "disable-cooling": true,
    ...upstreams[upstreamApi],
  };
  writeFileSync(join(home, "config.yaml"), JSON.stringify(config));
  return { args: ["-config", "config.yaml", "-local-model"] };
});
const world = await createWorld();
try {
  // It answers before it has registered its models.
  const list = () => fetch(`${server.url}/v1/models`, { headers: { authorization: `Bearer ${dummyKey}` } });
  await until(async () => (await (await list()).text()).includes("scripted"));
  useProvider(world, { profile: "cliproxy", endpoint: server.url, api, model: "scripted", apiKey: dummyKey });
  console.log(JSON.stringify({ ...(await throughProxy(world, behind)), upstreamApi: behind.requests.at(-1)?.api }));
} finally {
  behind.close();
  await Promise.all([server.stop(), world.close()]);
}
