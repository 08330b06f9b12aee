import { expect, test } from "vitest";
import { bash, call, done, dummyKey, say, world } from "../support/index.js";

/** The table has $3 and $15 for a million tokens of this model, so a request with `usage` costs $0.0045. */
const model = "claude-sonnet-4-5";
const usage = { input: 1000, output: 100 };
const capped = (dollars, ...more) => ({ args: ["--provider", "p", "--model", model, "--max-cost", dollars, ...more] });

async function hosted() {
  const w = await world();
  w.settings({ providers: { p: { profile: "anthropic", endpoint: w.gateway.url, apiKey: dummyKey } } });
  return w;
}

const working =
  (usage) =>
  ({ mayCall, number }) => ({ ...(mayCall ? bash(`echo ${number} >>a.txt`) : say("So far.")), usage });

test("--max-cost asks for the report, saves the work and exits 5", async () => {
  const run = await (await hosted()).run(working(usage), capped("0.008"));
  expect(run.result).toMatchObject({ status: "incomplete", exit_code: 5, turns: 3, cost: expect.closeTo(0.0135, 8) });
  expect(run.result.patch).toContain("+1");
  expect(run.events).toContainEqual({ type: "notice", message: "Stopped early: the cap of $0.008 was reached." });
});

test("it holds where the gateway counts no tokens", async () => {
  const run = await (await hosted()).run(working({ input: 0, output: 0 }), capped("0.001"));
  expect(run.result).toMatchObject({ exit_code: 5, turns: 2, cost: null });
});

test("a subagent spends the same budget", async () => {
  const script = [call("delegate", "Look"), say("Seen"), done()].map((reply) => ({ ...reply, usage }));
  const run = await (await hosted()).run(script, capped("0.008"));
  expect([run.status, run.requests.map(({ mayCall }) => mayCall)]).toEqual([5, [true, true, false]]);
});

test("attempts spend the same budget", async () => {
  const run = await (await hosted()).run(working(usage), capped("0.017", "--attempts", "2"));
  expect(run.status).toBe(5);
  expect(run.requests.filter(({ mayCall }) => mayCall).length).toBeLessThanOrEqual(5);
});

test("it is refused before any work if a price is unknown", async () => {
  const w = await hosted();
  const refusal = async (options) => {
    const { status, requests, events, stderr } = await w.run([done()], options);
    expect([status, requests, events.map(({ type }) => type)]).toEqual([2, [], ["error", "result"]]);
    return stderr;
  };
  expect(await refusal({ args: ["--max-cost", "1"] })).toMatch(/the model, scripted.*\n.*"prices"/);
  expect(await refusal(capped("1", "--fallback", "unheard-of"))).toContain("a fallback, unheard-of");
  w.write({ [`${w.data}/agents/odd.md`]: "---\ndescription: Odd\nmodel: unheard-of\n---\nLook.\n" });
  expect(await refusal(capped("1"))).toContain("subagent odd");
});
