// Finding a window from what the server does, where its words say nothing.
import { expect, test } from "vitest";
import { TruncationWatch } from "../../src/agent/truncation.ts";
import { bash, done, fail, refuse, world } from "../support/index.js";
import { longScript } from "../support/long-run.js";

const task = "Keep this task in mind";
const noticesOf = ({ events }) => events.flatMap(({ type, message }) => (type === "notice" ? message : [])).join("\n");
const png = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

test.each([400, 500])("an overflow with status %i and no telling words is cured by shrinking", async (status) => {
  const w = await world({ env: { PROFFER_MAX_RETRIES: "0" } });
  const script = longScript(25);
  const run = await w.run((request) => (request.raw.length > 32_000 ? fail(status, "E1234") : script(request)));
  expect(run.status).toBe(0);
  expect(noticesOf(run)).toMatch(/A shorter request was accepted, so proffer keeps within \d+ tokens/);
});

test.each([400, 500])("one failure with status %i does not leave the run with a small window", async (status) => {
  const w = await world({ env: { PROFFER_MAX_RETRIES: "0" } });
  const script = longScript(25);
  const run = await w.run((request) => (request.number === 8 ? fail(status, "E1234") : script(request)));
  expect([run.status, noticesOf(run).includes("keeps within")]).toEqual([0, false]);
  expect(run.requests.at(-1).raw.length).toBeGreaterThan(32_000);
});

test("a gateway that counts only uncached tokens keeps its window", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  let cached = 0;
  const run = await w.run(({ raw, results }) => {
    const usage = { input: Math.ceil((raw.length - cached) / 4) + 1, output: 5 };
    cached = raw.length;
    const from = results.length * 1000;
    return {
      ...(results.length < 8 ? bash(`seq -f 'line number %g of this output' ${from} ${from + 120}`) : done()),
      usage,
    };
  });
  expect([run.status, noticesOf(run), run.requests.length]).toEqual([0, "", 10]);
});

test("a failure that shrinking does not cure is reported, and the conversation is whole again", async () => {
  const w = await world();
  const script = longScript(12);
  const run = await w.run((request) => (request.number >= 8 ? fail(400, "E1234") : script(request)));
  expect([run.status, run.events.at(-2).message]).toEqual([3, expect.stringContaining("E1234")]);
  const next = await w.run([done()], { args: ["--continue"] });
  expect(next.results).toHaveLength(8);
  expect(next.results.join()).not.toContain("blanked");
});

test("a passing fault never changes the request, whatever its words", async () => {
  const w = await world({ files: { "a.png": png }, env: { PROFFER_MODEL: "large-vision-preview" } });
  const limited = refuse(429, "Too many image requests for large-vision-preview", { headers: { "retry-after": "1" } });
  const run = await w.run([limited, refuse(503, "The image service is down"), done()], { args: ["@a.png"] });
  expect(run.events.find(({ type }) => type === "retry").wait_ms).toBe(1000);
  expect(new Set(run.requests.map(({ raw }) => raw)).size).toBe(1);
  expect(run.requests[2].raw).toContain("image/png");
});

test("Ollama's window is looked up, so that no request is ever cut", async () => {
  const w = (await world({ gateway: { profile: "ollama" } })).useProvider();
  const run = await w.run(longScript(12), { task });
  expect([run.status, run.requests.filter(({ dropped }) => dropped > 0)]).toEqual([0, []]);
  expect(noticesOf(run)).toMatch(/keeps within 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
});

test("a task that Ollama would cut ends in an error", async () => {
  const w = (await world({ gateway: { profile: "ollama" } })).useProvider();
  const run = await w.run(() => done(), { task: "Count these words. ".repeat(1200) });
  expect([run.status, run.stderr]).toEqual([3, expect.stringContaining("only 4096 tokens")]);
});

test("input tokens that stop growing reveal a server that cuts, and its reply is not acted on", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const script = longScript(25);
  const run = await w.run((request) =>
    request.raw.length / 4 > 8192 ? { ...bash("touch confused"), usage: { input: 7000, output: 5 } } : script(request),
  );
  expect([run.status, run.result.status]).toEqual([0, "clean"]);
  expect(noticesOf(run)).toMatch(/dropped part of the conversation.*within 8192 tokens/);
});

test("repetitive output, forgotten thinking and a count of uncached tokens alone are not taken for a cut", async () => {
  const system = "s".repeat(2600);
  const user = { role: "user", content: [{ type: "text", text: "word ".repeat(300) }] };
  const result = (text) => ({ role: "tool", text });
  const thought = { role: "assistant", content: [{ type: "thinking", thinking: "" }], usage: { output: 3000 } };
  const shown = async (...steps) => {
    const [watch, messages] = [new TruncationWatch(), []];
    let window;
    for (const [added, tokens] of [[[user], 3000], ...steps]) {
      messages.push(...added);
      window = await watch.windowShownBy({ system, messages }, tokens);
    }
    return window;
  };
  expect(await shown([[result("=".repeat(8000))], 3140])).toBeUndefined();
  expect(await shown([[thought, result("ok")], 6020], [[user], 3350])).toBeUndefined();
  expect(await shown([[result("word ".repeat(100))], 120])).toBeUndefined();
  expect(await shown([[result("word ".repeat(2000))], 2900])).toBe(4096);
  const isWatched = (endpoint, profile) => new TruncationWatch({ endpoint, profile }).enabled;
  expect([isWatched("https://openrouter.ai", "openrouter"), isWatched("https://box", "ollama")]).toEqual([false, true]);
});

test("a cut is also noticed in the first request of a resumed session", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const script = ({ raw }) => (raw.length / 4 > 4096 ? { ...done(), usage: { input: 2600, output: 5 } } : done());
  await w.run(script, { task: "First words. ".repeat(640) });
  const run = await w.run(script, { task: "Other words. ".repeat(640), args: ["--continue"] });
  expect(noticesOf(run)).toMatch(/dropped part of the conversation.*within 4096 tokens/);
});

test("another agent's count of tokens is not taken for that of the last request", async () => {
  const user = { role: "user", content: [{ type: "text", text: "Other words. ".repeat(100) }] };
  const usage = { input: 25_000, output: 5, cache_read: 0, cache_write: 0 };
  const shownAfter = (author) => {
    const messages = [user, { role: "assistant", model: "same", content: [], usage, ...author }, user];
    const watch = new TruncationWatch();
    watch.resume(messages, "same");
    return watch.windowShownBy({ system: "Rules.", messages }, 3000);
  };
  expect([await shownAfter({}), await shownAfter({ agent: { engine: "claude" } })]).toEqual([25_000, undefined]);
});

test("a connection that the server closed after the last reply costs no retry", async () => {
  const w = await world();
  const run = await w.run([bash("true"), { respond: (response) => response.socket.destroy() }, done()]);
  expect([run.status, run.events.filter(({ type }) => type === "retry")]).toEqual([0, []]);
});
