import { readdirSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { call, done, say, world } from "../support/index.js";

const usage = { input: 1000, output: 100 };
const args = ["--provider", "p"];

/** A request with `usage` costs $0.002. */
async function priced() {
  const w = await world();
  w.settings({ providers: { p: { endpoint: w.gateway.url, prices: { input: 1, output: 10 } } } });
  return w;
}

const reportOf = async (w, options) => JSON.parse((await w.proffer(["usage", "--json"], options)).stdout);
const fileOf = (w, { result }) => {
  const store = `${w.data}/agent-sessions`;
  return `${store}/${readdirSync(store)[0]}/${result.session_id}.jsonl`;
};

test("a run ends with a line of turns, tokens and cache use, and of dollars where they are known", async () => {
  const w = await priced();
  const line = "\nusage: 1 turn, 1000 tokens in (0 read from the cache, 0 written to it), 100 out";
  const ending = async (options) => (await w.run([say("Done", { usage })], options)).stderr.replace(/^.*/, "");
  expect([await ending({ args }), await ending({ args: ["--model", "m"] })]).toEqual([
    `${line}, $0.0020\n`,
    `${line}\n`,
  ]);
});

test("usage counts subagents, and counts a fork's copies once, also when their source is gone", async () => {
  const w = await priced();
  expect((await w.proffer(["usage"])).stdout).toContain("No stored session");
  const script = [call("delegate", "Look"), say("Seen"), done()].map((reply) => ({ ...reply, usage }));
  const first = await w.run(script, { args });
  await w.run([say("More", { usage })], { args: ["--fork", first.result.session_id, "--model", "other"] });
  const report = await reportOf(w);
  expect(report).toMatchObject({
    total: { requests: 4, usage: { input: 4000, output: 400 }, cost: expect.closeTo(0.006, 8), unpriced_requests: 1 },
    by_model: [
      { model: "other", requests: 1, cost: null },
      { model: "scripted", requests: 3 },
    ],
    by_project: [{ requests: 4 }],
    damaged: [],
  });
  expect((await w.proffer(["usage"])).stdout).toMatch(/^total +4 +4000 +0 +0 +400 +\$0\.0060\+$/m);
  rmSync(fileOf(w, first));
  expect((await reportOf(w)).total.requests).toBe(4);
});

test("usage reads on after a damaged line, counts summaries, and goes by the local day", async () => {
  const w = await priced();
  const file = fileOf(w, await w.run([say("Done", { usage })], { args }));
  const charge = { model: "m", usage: { ...usage, cache_read: 7, cache_write: 0 }, cost: 1 };
  const summary = { v: 1, id: "z", parent: null, time: "2020-01-01T23:00:00.000Z", type: "context", ...charge };
  w.write({ [file]: `${w.read(file)}{"v":1,\0\n${JSON.stringify(summary)}\n` });
  expect(await reportOf(w, { env: { TZ: "Asia/Tokyo" } })).toMatchObject({
    by_day: [{ day: "2020-01-02", cost: 1, usage: { cache_read: 7 } }, { requests: 1 }],
    damaged: [file],
  });
});
