import { describe, expect, test } from "vitest";
import { bash, call, done, gateway, refuse, say, world } from "../support/index.js";
import { streamOf } from "../support/replies.js";

const now = { headers: { "retry-after": "0" } };
const retriesOf = ({ events }) => events.filter(({ type }) => type === "retry");
const halfAnEdit = (more) => ({ text: "Half a message ", ...call("write", "half.txt", "x"), ...more });

describe.each(["anthropic", "openai", "responses"])("with --api %s", (api) => {
  const open = (options) => world({ ...options, env: { PROFFER_API: api, ...options?.env } });

  test("a 429 is retried after the time that it names", async () => {
    const w = await open();
    const run = await w.run([refuse(429, "slow down", { headers: { "retry-after": "1" } }), done()]);
    expect(run.status).toBe(0);
    expect(retriesOf(run)).toEqual([{ type: "retry", attempt: 1, wait_ms: 1000, reason: "HTTP 429: slow down" }]);
    expect(run.requests[1].raw).toBe(run.requests[0].raw);
  });

  test("a 529 is retried with growing waits", async () => {
    const w = await open();
    const run = await w.run([refuse(529, "Overloaded"), refuse(529, "Overloaded"), done()]);
    const [first, second] = retriesOf(run).map(({ wait_ms }) => wait_ms);
    expect(run.status).toBe(0);
    expect(second).toBeGreaterThan(first);
  });

  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
  const html = (response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Sign in</h1>");
  test.each([
    ["an error inside a 200", halfAnEdit({ events: (all) => [...all.slice(0, -3), overloaded] })],
    ["a reset", halfAnEdit({ events: (all) => all.slice(0, -3), reset: true })],
    ["an early end", halfAnEdit({ events: (all) => all.slice(0, -3) })],
    ["an event that is not JSON", halfAnEdit({ events: (all) => all.toSpliced(-4, 0, '{"type":"content_bl') })],
    ["an HTML page", { respond: html }],
  ])("after %s the half message is dropped and the run recovers", async (_, fault) => {
    const w = await open();
    const run = await w.run([fault, done()]);
    expect(run.result).toMatchObject({ status: "clean", exit_code: 0, turns: 1 });
    expect(retriesOf(run)).toHaveLength(1);
    expect(run.requests[1].raw).toBe(run.requests[0].raw);
  });

  test("retries are bounded, and the work so far is saved", async () => {
    const w = await open();
    const run = await w.run(({ number }) => (number === 0 ? call("write", "b.txt", "b") : refuse(503, "down", now)));
    expect(retriesOf(run)).toHaveLength(6);
    expect(run.result).toMatchObject({ status: "error", exit_code: 3, verdict: "partial" });
    expect(w.git("log", "-1", "--format=%B", run.result.proposal_ref)).toMatch(/Status: partial\n.*HTTP 503: down/);
  });

  test("a retry-after of days fails now", async () => {
    const w = await open();
    const run = await w.run([refuse(429, "quota", { headers: { "retry-after": "259200" } })]);
    expect(run.status).toBe(3);
    expect(retriesOf(run)).toEqual([]);
    expect(run.stderr).toContain("it asks to wait 4320 minutes");
  });

  test("a retry-after of days moves on to the fallback, with its own key and without the first model's thinking", async () => {
    const w = await open({ env: { SPARE: "spare-dummy-key" } });
    const spare = await gateway([done()]);
    w.settings({ providers: { spare: { endpoint: spare.url, model: "other", apiKeyEnv: "SPARE" } } });
    const days = { headers: { "retry-after": new Date(Date.now() + 3e8).toUTCString() } };
    const first = { thinking: "a private plan", ...bash("printenv SPARE || echo unset") };
    const run = await w.run([first, refuse(429, "quota", days)], { args: ["--fallback", "spare"] });
    expect(run.status).toBe(0);
    expect(spare.requests[0]).toMatchObject({
      api: "anthropic",
      body: { model: "other" },
      result: "exit code 0\nunset",
    });
    expect(spare.requests[0].headers["x-api-key"]).toBe("spare-dummy-key");
    expect(spare.requests[0].raw).not.toContain("a private plan");
  });

  test("a fallback that names no provider is a model of the same gateway", async () => {
    const w = await open();
    const broke = refuse(429, "You exceeded your quota", { type: "insufficient_quota" });
    const run = await w.run([broke, bash("touch b"), done()], { args: ["--fallback", "qwen:7b"] });
    expect(run.requests.map(({ body }) => body.model)).toEqual(["scripted", "qwen:7b", "qwen:7b"]);
    expect(w.git("log", "-1", "--format=%B", run.result.commit)).toContain("Proffer-Model: qwen:7b");
  });

  test("only pings, for ever, end in a stall time-out", async () => {
    const w = await open();
    const pings = (response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const ping =
        api === "anthropic" ? 'event: ping\ndata: {"type":"ping"}\n\n' : 'data: {"choices":[{"delta":{}}]}\n\n';
      const timer = setInterval(() => response.write(ping), 100);
      response.on("close", () => clearInterval(timer));
    };
    const run = await w.run([{ respond: pings }, done()], { args: ["--stall-timeout-secs", "1"] });
    expect(run.status).toBe(0);
    expect(retriesOf(run)[0].reason).toBe("nothing came for 1 s");
  });

  test.each([
    [401, "invalid x-api-key"],
    [404, "model: nope"],
    [400, "unknown provider for model nope"],
  ])("HTTP %i on the first request is a set-up error", async (status, message) => {
    const w = await open();
    const run = await w.run([refuse(status, message)]);
    expect(run.result).toMatchObject({ status: "error", exit_code: 2 });
    expect(run.events.at(-2)).toMatchObject({ type: "error", message: expect.stringContaining(message) });
  });

  test("a key that is refused later fails the run", async () => {
    const w = await open();
    expect((await w.run([bash("true"), refuse(401, "expired")])).status).toBe(3);
  });

  test("no gateway is exit 2 at once, but one that goes away is tried again", async () => {
    const w = await open({ env: { PROFFER_MAX_RETRIES: "1" } });
    const closed = await gateway();
    closed.close();
    const run = await w.run([], { args: ["--endpoint", closed.url] });
    expect([run.status, retriesOf(run)]).toEqual([2, []]);
    expect(run.stderr).toContain(`${closed.url} cannot be reached`);

    const later = await w.run([bash("true"), () => w.gateway.close() ?? say("never sent")]);
    expect([later.status, retriesOf(later).length]).toEqual([3, 1]);
  });
});

test.each([
  "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
  "max_tokens is too large: 32000. This model supports at most 8192 completion tokens",
  "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
])("the output limit is lowered once for: %s", async (words) => {
  const w = await world();
  const run = await w.run([refuse(400, words), done()]);
  expect([run.status, run.requests.map(({ body }) => body.max_tokens)]).toEqual([0, [32_000, 8192]]);
  expect((await w.run(() => refuse(400, words))).requests).toHaveLength(2);
});

test.each([
  ["application/json", '{"error":{"type":"authentication_error","message":"Bad key"}}', 2, "Bad key"],
  ["text/event-stream", 'data: {"error":{"code":401,"message":"Bad key"}}\n\n', 2, "Bad key"],
  ["application/json", '{"choices":[]}', 3, "not a stream of events"],
])("a refusal under status 200 is told at once: %s %s", async (type, body, status, words) => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const run = await w.run([{ respond: (response) => response.setHeader("content-type", type).end(body) }]);
  expect([run.status, w.gateway.rejections, run.stderr]).toEqual([status, [], expect.stringContaining(words)]);
});

test("a stream that is labelled as JSON is read all the same", async () => {
  const stream = streamOf(done(), "anthropic", { input: 1, output: 1 });
  const respond = (response) => response.setHeader("content-type", "application/json").end(stream);
  expect((await (await world()).run([{ respond }])).result).toMatchObject({ exit_code: 0, verdict: "done" });
});

test("a message that stops inside a block, without a reason, is asked for again", async () => {
  const w = await world();
  const events = [
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "I will now" } },
    { type: "message_stop" },
  ];
  const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  const respond = (response) => response.writeHead(200, { "content-type": "text/event-stream" }).end(body);
  const run = await w.run([{ respond }, done()]);
  expect([run.status, run.requests.length]).toEqual([0, 2]);
});
