// Ollama at its default window, which drops what does not fit and answers 200. Its own log shows when it did.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { until, world } from "../support/index.js";
import { installed, serve, useProvider } from "./servers.js";

const window = 4096;
const settings = { maxOutputTokens: 24 };
let server;
beforeAll(async () => {
  const model = "SmolLM2-135M-Instruct";
  const folder = installed(model);
  const ollama = join(folder, "ollama/bin/ollama");
  server = await serve(ollama, "/api/version", (port) => ({
    args: ["serve"],
    env: { OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1", OLLAMA_DEBUG: "1" },
  }));
  const modelfile = [
    `FROM ${join(folder, model)}.gguf`,
    "PARAMETER num_thread 1",
    "PARAMETER temperature 0",
    `PARAMETER num_predict ${settings.maxOutputTokens}`,
    `TEMPLATE """${readFileSync(join(import.meta.dirname, "tools.gotmpl"), "utf8")}"""`,
  ];
  writeFileSync(join(server.options.cwd, "Modelfile"), modelfile.join("\n"));
  await promisify(execFile)(ollama, ["create", "smol"], server.options);
});
afterAll(() => server?.stop());

const truncations = () => server.log().match(/truncating input/g)?.length ?? 0;
const words = "file test line change build error value name list read write check small first after with".split(" ");
/** Text of about this many tokens that does not repeat itself, as real text does not. */
const filler = (tokens) =>
  [...createHash("shake256", { outputLength: tokens }).digest()].map((byte) => words[byte % words.length]).join(" ");

const withProfile = async (api) =>
  useProvider(await world(), { profile: "ollama", endpoint: server.url, api, model: "smol" }, settings);

/** One prompt. `said` is all that proffer told the user, and `truncated` whether Ollama dropped anything meanwhile. */
async function prompt(w, task, ...args) {
  const before = truncations();
  const run = await w.run([], { task, args: ["--max-turns", "1", ...args] });
  const told = run.events.filter(({ type }) => type === "notice" || type === "error");
  const said = told.map(({ message, hint = "" }) => `${message} ${hint}`).join("\n");
  const outcome = { status: run.status, usage: run.result.usage, said, truncated: truncations() > before };
  console.log(JSON.stringify(outcome));
  return outcome;
}

test("Ollama does drop the first message without an error, and its log says so", async () => {
  const before = truncations();
  const messages = [
    { role: "user", content: filler(6000) },
    { role: "assistant", content: "Done." },
    { role: "user", content: "Say hello." },
  ];
  const body = JSON.stringify({ model: "smol", messages, max_tokens: 1 });
  const response = await fetch(`${server.url}/v1/chat/completions`, { method: "POST", body });
  expect((await response.json()).usage.prompt_tokens).toBeLessThan(100);
  await until(() => truncations() > before);
});

test.each(["openai", "anthropic", "responses"])(
  "with --api %s, proffer finds the window before the model is loaded, and says how to raise it",
  async (api) => {
    await fetch(`${server.url}/api/generate`, { method: "POST", body: '{"model":"smol","keep_alive":0}' });
    await until(async () => (await (await fetch(`${server.url}/api/ps`)).json()).models.length === 0);
    const { status, usage, said, truncated } = await prompt(await withProfile(api), "Say hello.");
    expect([0, 5]).toContain(status);
    expect(Math.min(usage.input + usage.cache_read, usage.output)).toBeGreaterThan(0);
    expect(said.replaceAll(",", "")).toContain(String(window));
    expect([said, truncated]).toEqual([expect.stringContaining("OLLAMA_CONTEXT_LENGTH"), false]);
  },
);

test("a task that is longer than the window ends with an error", async () => {
  const { status, said } = await prompt(await withProfile("openai"), filler(6000));
  expect([status, said]).toEqual([3, expect.stringContaining("OLLAMA_CONTEXT_LENGTH")]);
});

test("a session that outgrows the window is shrunk before Ollama drops anything", async () => {
  const w = await withProfile("openai");
  for (const more of [[], ["--continue"], ["--continue"], ["--continue"]]) {
    const { status, truncated } = await prompt(w, filler(1000), ...more);
    expect([[0, 5].includes(status), truncated]).toEqual([true, false]);
  }
});

/** A gateway in front of Ollama that passes on only Chat Completions, so the window cannot be looked up. */
async function behindProxy() {
  const proxy = createServer((incoming, response) => {
    if (incoming.url !== "/v1/chat/completions") return response.writeHead(404).end();
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(server.url + incoming.url, { method: "POST" }, relay));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  const endpoint = `http://127.0.0.1:${proxy.address().port}`;
  return useProvider(await world(), { endpoint, api: "openai", model: "smol" }, settings);
}

test("behind a proxy, the token counts show that Ollama dropped the first task", async () => {
  const w = await behindProxy();
  const runs = [await prompt(w, filler(1800)), await prompt(w, filler(1800), "--continue")];
  expect(runs.map(({ truncated }) => truncated)).toEqual([false, true]);
  expect(runs[1].said).toContain("dropped part of the conversation");
});

test("behind a proxy, the user is told when the task itself was cut", async () => {
  const { truncated, said } = await prompt(await behindProxy(), filler(6000));
  expect([truncated, said]).toEqual([true, expect.stringContaining("dropped part of the conversation")]);
});
