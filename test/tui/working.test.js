import { describe, expect, test } from "vitest";
import { forgeWorld } from "../forge/forge.js";
import { bash, call, calls, done, dummyKey, refuse, say, until } from "../support/index.js";
import { filesOf, held, keys, open, ui } from "./harness.js";

describe("a prompt", () => {
  test("ends as a proposal that is in view, and is printed on leaving, while the checkout stays as it was", async () => {
    const { w, t } = await ui([call("replace", "a.txt", "one", "two"), done("Count on")]);
    const before = w.fingerprint();
    t.send("Change it");
    await t.settles(/Proposal 1 file \+1 −1 · a\.txt/);
    expect(t.text()).toMatch(/› Change it\n\n✓ replace a\.txt +line 1.*\n- one\n\+ two\n/);
    expect(t.lines().at(-1)).toMatch(/scripted · sandbox \w+ · context 1% · ↑\S+ ↓20 · \S+ tok\/s/);
    expect(t.cellAt("+ two").getFgColor()).not.toBe(t.cellAt("- one").getFgColor());
    expect(t.title).toBe("Change it");
    t.send("/exit");
    expect(await t.exited).toBe(0);
    expect(t.restored).toBe(true);
    expect(t.text()).toContain(`proposal: ${w.proposals()[0]}`);
    expect(t.text()).toContain("resume:   proffer agent --resume");
    expect(w.fingerprint()).toEqual(before);
  });

  test("can be given on the command line, and sees the files as they are when it is sent", async () => {
    const first = await ui([say("Hello.")], { args: ["agent", "Greet me"] });
    await first.t.sees("Hello.");
    const { w, t } = await ui([call("read", "a.txt"), say("Seen.")], { args: [] });
    w.write({ "a.txt": "edited after the start\n" });
    t.send("Look");
    await t.sees("Seen.");
    expect(w.gateway.requests[1].result).toContain("edited after the start");
  });

  test("waits visibly while the agent works, and Up takes it back", async () => {
    const first = held(say("First done."));
    const { w, t } = await ui([first.step, say("Second done.")]);
    t.type("one\rtwo\rthree\r");
    await t.sees(/queued two\n +queued three/);
    t.type(keys.up);
    await t.sees("› three");
    first.release();
    await t.settles("Second done.");
    expect(w.gateway.requests.map(({ said }) => said.at(-1))).toEqual(["one", "two"]);
  });

  test("is steered after the running call", async () => {
    const turn = held(bash("echo hi"));
    const { w, t } = await ui([turn.step, say("Steered.")]);
    t.send("Go");
    await until(() => w.gateway.requests.length === 1);
    t.send("/steer use tabs");
    await t.sees("steering use tabs");
    turn.release();
    await t.settles("Steered.");
    expect(w.gateway.requests[1].said.at(-1)).toBe("use tabs");
    expect(t.text()).toMatch(/echo hi[\s\S]*› use tabs[\s\S]*Steered/);
    t.send("/tree");
    await t.sees(/labelled ones\n ?▸ ● Go +just now\n *┄/);
  });

  test("shows a retry, and drops the half answer", async () => {
    const half = { ...say("Half an ans"), events: (events) => events.slice(0, -2) };
    const { t } = await ui([half, refuse(429, "slow down", { headers: { "retry-after": "2" } }), say("Whole.")]);
    t.send("Go");
    await t.sees(/Retry 2: .*slow down.* again in \ds/);
    await t.settles("Whole.");
    expect(t.text()).not.toContain("Half");
  });

  test("that fails says why, and what waited behind it comes back to the editor", async () => {
    const refusal = held(refuse(401, "bad key"));
    const { w, t } = await ui([refusal.step]);
    t.type("one\rtwo\r");
    await t.sees("queued two");
    refusal.release();
    await t.settles(/✗ The gateway .* refused the request/);
    await t.sees(/─\n› two\n/);
    expect(w.gateway.requests).toHaveLength(1);
  });

  test("takes a file that is picked with @", async () => {
    const files = { "src/deep/prices.js": "PRICES\n", "my notes.md": "NOTES\n" };
    const { w, t } = await ui([say("Read.")], { files });
    t.type("See @dprc");
    await t.sees("▸ src/deep/prices.js");
    t.type(keys.tab, "and @note");
    await t.sees("▸ my notes.md");
    t.type(keys.enter, keys.enter);
    await t.sees("Read.");
    expect(w.gateway.requests[0].said).toEqual([
      'See @src/deep/prices.js and @"my notes.md"',
      expect.stringContaining("PRICES"),
      expect.stringContaining("NOTES"),
    ]);
  });

  test("has new lines from each of their keys, and can be written in $EDITOR", async () => {
    const terminal = { env: { EDITOR: "sed -i 's/^d$/edited/'" } };
    const { w, t } = await ui([say("Got it.")], { terminal });
    t.type("a\x1b[13;2ub\x1b\rc\nd", keys.ctrl("g"));
    await t.sees("edited");
    t.type(keys.enter);
    await t.sees("Got it.");
    expect(w.gateway.requests[0].said).toEqual(["a\nb\nc\nedited"]);
  });

  test("shows the outcome of --verify and the cost", async () => {
    const { w, t } = await ui([call("write", "b.txt", "b\n"), done()], {
      args: ["agent", "--verify", "test -f b.txt"],
    });
    const prices = { input: 0, output: 50_000 };
    w.settings({ provider: "priced", providers: { priced: { endpoint: w.gateway.url, prices } } });
    t.send("/reload");
    t.send("Go");
    await t.settles(/✓ verify test -f b.txt[\s\S]*Proposal .* verified/);
    expect(t.lines().at(-1)).toContain("$1.00");
  });
});

test("--apply and --pr act after each finished prompt", async () => {
  const w = await forgeWorld();
  w.gateway.script = [call("write", "b.txt", "b\n"), done("Add b")];
  const t = open(w, ["agent", "Go", "--apply", "--pr"]);
  await t.settles("Applied 1 file to your checkout.");
  expect(w.read("b.txt")).toBe("b\n");
  expect(w.forge.pulls).toMatchObject([{ title: "Add b" }]);
  expect(t.text()).toMatch(/✓ .*http:\S+\/1/);
});

describe("!CMD", () => {
  test("runs in the private copy, changes the proposal, and reaches the model", async () => {
    const { w, t } = await ui([say("Heard.")]);
    t.send("!echo made > b.txt; echo printed-$((6*7))");
    await t.settles("Proposal 1 file");
    expect(t.text()).toContain("printed-42");
    expect(w.exists("b.txt")).toBe(false);
    expect(filesOf(w, w.proposals()[0])).toEqual(["b.txt"]);
    t.send("And?");
    await t.sees("Heard.");
    expect(w.gateway.requests[0].said.join()).toContain("printed-42");
  });

  test("is refused with --read-only", async () => {
    const { t } = await ui([], { args: ["agent", "--read-only"] });
    t.send("!touch b");
    await t.sees("No command runs with --read-only.");
  });
});

describe("the transcript", () => {
  test("folds and unfolds calls with a key or a click", async () => {
    const { t } = await ui([calls(["bash-smart", "seq -f 'row %g of nine' 9"], ["read", "a.txt"]), say("Over.")]);
    t.send("Go");
    await t.settles("Over.");
    expect(t.text()).toMatch(/… 6 earlier lines\nrow 7 of nine/);
    t.type(keys.click(t.rowOf("read a.txt")));
    await t.sees(/1\s+one/);
    expect(t.text()).not.toContain("row 1 of");
    t.type(keys.ctrl("o"));
    await t.sees("row 1 of");
    t.type(keys.ctrl("o"));
    await t.loses("row 1 of");
  });

  test.each(["tap", "spec"])(
    "shows the first failure of a failed --verify, as the %s reporter words it",
    async (kind) => {
      const sums = `const { test } = require("node:test");
test("adds", () => { throw new Error("the first sum is off"); });
test("subtracts", () => { throw new Error("the second sum is off"); });`;
      const script = (request) => (request.number === 0 ? call("write", "b.txt", "b") : done());
      const args = ["agent", "--verify", `node --test --test-reporter=${kind} sums.test.js`];
      const { t } = await ui(script, { files: { "sums.test.js": sums }, args });
      t.send("Go");
      await t.settles(/Proposal .* verify fails/);
      expect(t.text()).toMatch(/✗ verify node[^\n]*\n[^\n]*adds.*the first sum is off.*… \d+ more lines/s);
      expect(t.text()).not.toContain("the second sum is off");
    },
  );

  test("stays where it was scrolled to while more arrives, until End", async () => {
    const more = held(say("The latest."));
    const { t } = await ui([say(Array.from({ length: 80 }, (_, at) => `- item ${at}.`).join("\n")), more.step]);
    t.type("List\rMore\r");
    await t.sees("› More");
    t.type(keys.pageUp, keys.wheelUp);
    await t.sees("End follows the tail");
    const [top] = t.lines();
    more.release();
    await t.settles("↓20");
    expect(t.lines()[0]).toBe(top);
    expect(t.text()).not.toContain("The latest.");
    t.type(keys.end);
    await t.sees("The latest.");
  });

  test("highlights code", async () => {
    const { t } = await ui([say("```python\nreturn plain\n```")]);
    t.send("Go");
    await t.sees("return plain");
    await t.waitFor(() => !t.cellAt("return").isFgDefault());
    expect(t.cellAt("plain").isFgDefault()).toBe(true);
  });

  test("shows no secret, whoever wrote it", async () => {
    const { t } = await ui([bash(`seq 300; echo ${dummyKey}`), say(`It is ${dummyKey}.`)], {
      args: ["agent", `Use ${dummyKey}`],
    });
    await t.settles("It is ");
    t.send("/tools");
    await t.sees("In order");
    t.type(keys.esc);
    t.send("/tree");
    await t.sees("Go back to a prompt");
    expect(t.output).not.toContain(dummyKey);
  });
});

test("leaving says that --verify failed, beside the command to apply", async () => {
  const script = ({ results }) => (results.length > 0 ? done() : call("write", "b.txt", "b\n"));
  const { t } = await ui(script, { args: ["agent", "--verify", "false"] });
  t.send("Go");
  await t.settles("Proposal 1 file");
  t.send("/q");
  await t.exited;
  expect(t.text()).toMatch(/verify: +FAILED: false\nproposal: .*\n.*\napply: /);
});
