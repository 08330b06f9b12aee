import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { describeModel, listModels } from "../../src/model/catalogue.ts";
import { bash, done, gateway, say, world } from "../support/index.js";

const never = new AbortController().signal;

/** It answers each path from `pages`, and any other with 404. */
async function serve(pages) {
  const seen = [];
  const server = createServer(({ url }, response) => {
    seen.push(url);
    response.writeHead(pages[url] ? 200 : 404).end(JSON.stringify(pages[url] ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

test("apiKeyCommand runs once, again after a 401, and its keys and secret headers are never shown", async () => {
  const w = await world({ gateway: { profile: "anthropic", key: "minted-key-1", workspace: "space" } });
  const apiKeyCommand = 'echo >> runs; echo "minted-key-$(wc -l < runs | tr -d " ")"';
  const headers = { "Anthropic-Workspace-Id": "space", "X-Gateway-Token": "Bearer header-secret" };
  w.useProvider({ apiKey: undefined, apiKeyCommand, headers }, { passEnv: ["ANTHROPIC_API_KEY"] });
  const expire = () => {
    w.gateway.key = "minted-key-2";
    return bash("env");
  };
  const script = [bash("true"), expire, say("I saw minted-key-1, minted-key-2 and header-secret.")];
  const run = await w.run(script, { env: { ANTHROPIC_API_KEY: "vendor-key" } });
  expect([run.status, w.read(join(w.home, "runs"))]).toEqual([0, "\n\n"]);
  expect(run.requests[2].headers).toMatchObject({
    "x-api-key": "minted-key-2",
    "x-gateway-token": "Bearer header-secret",
  });
  expect(run.results.at(-1)).toContain("PATH=");
  expect(JSON.stringify(run.requests)).not.toContain("vendor-key");
  const stored = w.sh(`find ${w.data} -name '*.jsonl' -exec cat {} +`);
  expect(stored).toContain("I saw [redacted]");
  expect(run.stdout + stored + (await w.proffer(["settings"])).stdout).not.toMatch(/minted-key-\d|header-secret/);
});

test.each([
  ["echo printed-secret; echo Not logged in >&2; exit 7", "ended with status 7: Not logged in"],
  ["true", "printed no key"],
  ["echo Welcome; echo printed-secret", "only the key, on one line"],
  ["yes printed-secret", "far more than a key"],
])("the apiKeyCommand `%s` is explained", async (apiKeyCommand, words) => {
  const w = (await world()).useProvider({ apiKey: undefined, apiKeyCommand });
  const { status, stderr } = await w.proffer(["models"]);
  expect([status, stderr, w.gateway.lookups]).toEqual([2, expect.stringContaining(words), []]);
  expect(stderr).not.toContain("printed-secret");
});

test("a project's apiKeyCommand runs only once the project is trusted, and in its checkout", async () => {
  const w = await world({ env: { PROFFER_ENDPOINT: undefined, PROFFER_PROVIDER: "team" } });
  const team = { endpoint: w.gateway.url, auth: "api-key", apiKeyCommand: "touch ran; echo team-key" };
  w.write({ ".proffer/settings.json": JSON.stringify({ providers: { team } }) });
  expect([(await w.proffer(["models"])).status, w.exists("ran")]).toEqual([2, false]);
  await w.proffer(["trust"], { env: { PROFFER_PROVIDER: undefined } });
  expect([(await w.proffer(["models"])).status, w.exists("ran")]).toEqual([0, true]);
  expect(Object.keys(w.gateway.lookups[0]).filter((name) => /key|auth/.test(name))).toEqual(["api-key"]);
});

test("a full URL with a query is used as given", async () => {
  const w = await world({ gateway: { profile: "azure" } });
  const path = "/openai/responses?api-version=2025-04-01-preview";
  const run = await w.useProvider({ endpoint: w.gateway.url + path }).run([done()]);
  expect([run.status, run.requests[0]?.url]).toEqual([0, path]);
});

test("a path with a version inside gets /v1 appended if it answers only so", async () => {
  const { url, seen } = await serve({ "/v2/team/v1/models": { data: [{ id: "a" }] } });
  const list = () => listModels({ endpoint: `${url}/v2/team`, api: "openai" }, never);
  expect([...(await list()), ...(await list())].map(({ id }) => id)).toEqual(["a", "a"]);
  expect(seen).toEqual(["/v2/team/models", "/v2/team/v1/models", "/v2/team/v1/models"]);
});

test.each([
  ["anthropic", "anthropic", "claude-opus-5-5", { capabilities: expect.any(Object) }],
  ["cliproxy", "anthropic", "gpt-6", {}],
  ["groq", "openai", "m", {}],
  ["mistral", "openai", "m", {}],
  ["llamacpp", "openai", "m", { howToRaiseWindow: expect.stringContaining("--ctx-size") }],
  ["ollama", "openai", "m:8b", { howToRaiseWindow: expect.stringContaining("OLLAMA_CONTEXT_LENGTH") }],
])("%s gives its window", async (profile, api, model, more) => {
  const { endpoint } = await gateway([], { profile, window: 9000, models: [{ id: model }] });
  const asked = { endpoint, api, model, apiKey: "k", profile: /ollama|cliproxy/.test(profile) ? undefined : profile };
  expect(await describeModel(asked, never)).toMatchObject({ window: 9000, ...more });
  expect((await listModels(asked, never))[0].id).toBe(model);
});

test("Ollama's num_ctx is the window of a model that is not loaded", async () => {
  const { url } = await serve({ "/api/ps": { models: [] }, "/api/show": { parameters: 'stop "x"\nnum_ctx    16384' } });
  expect(await describeModel({ endpoint: url, api: "openai", profile: "ollama", model: "m" }, never)).toEqual({
    window: 16384,
    howToRaiseWindow: expect.stringContaining("num_ctx"),
  });
});

test("Gemini's models are listed as they are asked for", async () => {
  const { endpoint } = await gateway([], { profile: "gemini", models: [{ id: "flash" }] });
  expect((await listModels({ endpoint, api: "openai", profile: "gemini", apiKey: "k" }, never))[0].id).toBe("flash");
});

// The clouds' SDKs look for credentials at metadata addresses, so they get a network with nothing but loopback.
test.runIf(process.platform === "linux").each(["bedrock", "vertex", "azure"])(
  "%s is reached through its SDK",
  (cloud) => {
    const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", process.execPath];
    const args = [process.getuid() === 0 ? "-n" : "-rn", ...inside, join(import.meta.dirname, "cloud-run.js"), cloud];
    const { signed, unsigned, proofs, expected } = JSON.parse(
      execFileSync("unshare", args, { env: { PATH: process.env.PATH } }),
    );
    expect([signed.status, proofs], signed.stderr).toEqual([0, expected]);
    expect(proofs).toHaveLength(2);
    expect(signed.stdout).toContain("It is [redacted]");
    expect(unsigned).toMatchObject({ status: 2, stderr: expect.stringContaining(`no credentials for ${cloud}`) });
  },
);

test("`proffer models` shows no key that a gateway quotes or an endpoint holds", async () => {
  const server = createServer(({ headers }, response) => response.writeHead(401).end(`Bad: ${headers["x-api-key"]}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${server.address().port}/v1?key=in-the-query`;
  const w = await world();
  expect((await w.proffer(["models", "--endpoint", endpoint])).stderr).toContain(
    "/v1 refused the request: HTTP 401: Bad: [redacted]",
  );
  w.useProvider({ endpoint, apiKey: undefined, apiKeyEnv: "UNSET" });
  expect((await w.proffer(["models"])).stderr).toContain("/v1, is not set");
});

test.each([
  ["groq", "GROQ_API_KEY", "https://api.groq.com/openai/v1"],
  ["bedrock", "AWS_REGION", "unknown"],
])("doctor reports that %s lacks %s, and checks the rest", async (provider, variable, endpoint) => {
  const w = await world();
  const { status, stdout } = await w.proffer(["workspace", "doctor", "--provider", provider, "--json"]);
  const gateway = { provider, endpoint, problem: expect.stringContaining(`Set ${variable}.`) };
  expect([status, JSON.parse(stdout)]).toMatchObject([0, { gateway, git: { repository: w.repo } }]);
});
