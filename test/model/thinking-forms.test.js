import { expect, test } from "vitest";
import { claudeVersion } from "../../src/model/thinking-forms.ts";
import { bash, done, fail, world } from "../support/index.js";

async function open(model, { listed = true, capabilities, env } = {}) {
  const models = listed ? [{ id: model, ...(capabilities && { capabilities }) }] : [];
  return (
    await world({ env: { PROFFER_MODEL: model, ...env }, gateway: { profile: "anthropic", models } })
  ).useProvider();
}
const adaptive = { type: "adaptive", display: "summarized" };
const textOf = ({ events }, wanted) => events.flatMap(({ type, text }) => (type === wanted ? text : [])).join("");

test.each([
  ["claude-opus-4-5-20251101", 4.5],
  ["claude-sonnet-4-20250514", 4],
  ["us.anthropic.claude-3-7-sonnet-20250219-v1:0", 3.7],
  ["anthropic/claude-fable-5.1", 5.1],
  ["claude-opus-5@default", 5],
  ["qwen3-coder", undefined],
])("the version of %s is %s", (model, version) => expect(claudeVersion(model)).toBe(version));

test.each([
  ["claude-opus-5-5", [], adaptive, undefined],
  ["claude-opus-4-6", [], undefined, undefined],
  ["claude-opus-5-5", ["--thinking", "high"], adaptive, "high"],
  ["claude-opus-5-5", ["--thinking", "off"], adaptive, "low"],
  ["claude-opus-4-6", ["--thinking", "off"], { type: "disabled" }, undefined],
  ["claude-haiku-4-5", ["--thinking", "medium"], { type: "enabled", budget_tokens: 8192 }, undefined],
])("%s with %j is asked in a form that it takes, at the first try", async (model, args, thinking, effort) => {
  const w = await open(model);
  const { body } = (await w.run([done()], { args })).requests[0];
  expect([body.thinking, body.output_config?.effort, w.gateway.rejections]).toEqual([thinking, effort, []]);
});

test("the model list decides the form and the effort where the name says nothing", async () => {
  const types = (adaptive) => ({ adaptive: { supported: adaptive }, enabled: { supported: !adaptive } });
  const old = await open("house-model", { capabilities: { thinking: { types: types(false) } } });
  const budget = await old.run([done()], { args: ["--thinking", "low"] });
  expect([budget.requests[0].body.thinking.type, old.gateway.rejections]).toEqual(["enabled", []]);
  const effort = { max: { supported: false }, xhigh: { supported: false } };
  const capped = await open("house-model", { capabilities: { thinking: { types: types(true) }, effort } });
  expect((await capped.run([done()], { args: ["--thinking", "max"] })).requests[0].body.output_config.effort).toBe(
    "high",
  );
});

test("without a model list, a refused form gives way to the next, which is then kept", async () => {
  const w = await open("claude-opus-5-5", { listed: false });
  const run = await w.run([bash("true"), done()], { args: ["--thinking", "off"] });
  expect([run.status, w.gateway.rejections.length]).toEqual([0, 2]);
  expect(run.requests.map(({ body }) => body.output_config.effort)).toEqual(["low", "low"]);
});

test("a level that the model cannot take is left out, and the user is told", async () => {
  const w = await world({ env: { PROFFER_API: "openai" } });
  const script = ({ body }) => (body.reasoning_effort ? fail(400, '"scripted" does not support thinking') : done());
  const run = await w.run(script, { args: ["--thinking", "low"] });
  expect([run.status, run.requests[0].body.reasoning_effort]).toEqual([0, "low"]);
  expect(run.events).toContainEqual({ type: "notice", message: expect.stringContaining("--thinking low") });
});

test("thinking comes as redacted events of its own, and is no part of the answer", async () => {
  const secret = "a-long-secret-value";
  const w = await open("claude-opus-5-5", { env: { MY_TOKEN: secret } });
  const run = await w.run([{ ...done(), thinking: `I could use ${secret} here.` }]);
  expect([textOf(run, "thinking"), textOf(run, "text")]).toEqual(["I could use [redacted] here.", done().text]);
});

test("pings keep a request alive only while a thinking block is open", async () => {
  const w = await open("claude-opus-5-5");
  const send = (response, event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  let pings = 0;
  const respond = (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    send(response, { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } });
    const timer = setInterval(() => {
      send(response, ++pings === 25 ? { type: "content_block_stop", index: 0 } : { type: "ping" });
    }, 100);
    response.on("close", () => clearInterval(timer));
  };
  const run = await w.run([{ respond }, done()], { args: ["--stall-timeout-secs", "1"] });
  expect(run.events.find(({ type }) => type === "retry").reason).toBe("nothing came for 1 s");
  expect(pings).toBeGreaterThan(25);
});

test("the Messages API is offered each form once before the level is left out", async () => {
  const w = await world();
  const script = ({ body }) => (body.thinking ? fail(400, "thinking: Extra inputs are not permitted") : done());
  const run = await w.run(script, { args: ["--thinking", "low"] });
  expect(run.requests.map(({ body }) => body.thinking?.type)).toEqual(["adaptive", "enabled", undefined]);
  expect(run.events).toContainEqual({ type: "notice", message: expect.stringContaining("--thinking low") });
});

test("a rejection that only names a model with `thinking` in its name is not about the level", async () => {
  const w = await world({ env: { PROFFER_API: "openai", PROFFER_MODEL: "k2-thinking" } });
  const run = await w.run(() => fail(400, "k2-thinking cannot use tools"), { args: ["--thinking", "low"] });
  expect([run.status, run.requests.length]).toEqual([3, 1]);
});
