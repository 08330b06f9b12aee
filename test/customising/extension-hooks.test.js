import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { Guard } from "../../src/customising/extension-guard.ts";
import { askingOf } from "../../src/session/asking.ts";
import { Questions } from "../../src/session/questions.ts";
import { Redactor } from "../../src/sessions/redact.ts";
import { startGateway } from "../support/gateway.js";
import { bash, call, calls, done, refuse, say, world } from "../support/index.js";
import { byTask, example, noticesOf, requestsOf, writeOwn } from "./helpers.js";

async function worldWith(extensions, options) {
  const w = await world(options);
  writeOwn(w, Object.fromEntries(Object.entries(extensions).map(([name, code]) => [`extensions/${name}`, code])));
  return w;
}

const verb = (name, text = `"${name}"`) =>
  `export default (p) => p.verb({ name: "${name}", about: "x", run: () => ${text} });`;
/** Enough turns of large results to need a summary in a small window. */
function longRun() {
  let turns = 0;
  return ({ mayCall }) => {
    if (!mayCall) return say("The model's summary.");
    return ++turns > 6 ? done() : { text: "word ".repeat(1500), ...call("read", "a.txt", "--lines", `1:${turns}`) };
  };
}

test("the example adds to the prompt, changes results, a subagent's too, and sets its status line", async () => {
  const w = await worldWith({
    "tests.js": example("tests.js"),
    "z.js": `export default (p) => {
      p.changeResult(([verb], { text }) => verb === "ls" ? { text: text.toUpperCase(), failed: true } : undefined);
      p.on("result", () => p.notify("heard"));
      p.onClose(async () => p.notify("closed"));
    };`,
  });
  const run = await w.run(
    byTask({
      Do: [bash("false # npm test"), bash("true # npm test"), call("delegate", "Look"), done()],
      Look: [call("ls"), say("ok")],
    }),
  );
  expect(run.requests[0].said).toContain("Run the tests with `npm test`.");
  expect(run.results.slice(0, 2)).toEqual([expect.stringMatching(/^exit code 1\nSnapshots are/), "exit code 0"]);
  expect(requestsOf(run, "Look")[1].result).toBe("A.TXT");
  expect(run.events.filter(({ type }) => type === "status_line")).toEqual(
    ["tests fail", "tests pass", null].map((text) => ({ type: "status_line", extension: "tests.js", text })),
  );
  expect([noticesOf(run), run.result.type]).toEqual(["heard\nclosed", "result"]);
});

test("an extension adds to the request for a summary, or writes the summary", async () => {
  const w = await worldWith({ "tests.js": example("tests.js") });
  const args = ["--context-window", "10000"];
  const advised = await w.run(longRun(), { args });
  expect(advised.requests.find(({ mayCall }) => !mayCall).said.at(-1)).toMatch(/Call no tool.*test that still fails/s);
  writeOwn(w, {
    "extensions/write.js": `export default (p) => p.beforeCompaction(({ messages }) =>
      ({ summary: "Own: " + [...new Set(messages.map(({ role }) => role))].sort().slice(0, 2) }));`,
  });
  const written = await w.run(longRun(), { args });
  expect(written.requests.every(({ mayCall }) => mayCall)).toBe(true);
  expect(written.requests.at(-1).said).toContain("Summary of the work so far:\nOwn: assistant,tool");
});

test("a hook that throws, returns nonsense or hangs costs one notice, and so does a verb or a gate that hangs", async () => {
  const w = await worldWith({
    "bad.js": `export default (p) => {
      p.changeResult(() => { throw new Error("no result"); });
      p.beforePrompt(() => 7);
      p.onClose(() => { throw new Error("no end"); });
    };`,
    "slow.js": `const forever = () => new Promise(() => {});
    export default (p) => {
      p.changeResult(forever);
      p.beforePrompt(forever);
      p.verb({ name: "stall", about: "x", run: forever });
      p.gate(([verb]) => (verb === "ls" ? forever() : undefined));
    };`,
    "half.js": 'export default (p) => { p.onClose(() => p.notify("tidied")); p.provider("p", { api: "openai" }); };',
  });
  const run = await w.run([calls(["write", "b.txt", "b"], ["read", "a.txt"], ["stall"], ["ls"]), done()], {
    args: ["--command-timeout-secs", "1"],
  });
  expect([run.status, w.git("show", `${run.result.proposal_ref}:b.txt`)]).toEqual([0, "b"]);
  expect(run.results[1]).toContain("one");
  for (const result of run.results.slice(2)) expect(result).toContain("still running after 1 s, and was given up");
  for (const said of [
    "bad.js:2 failed: no result",
    "bad.js failed: the added text",
    "bad.js:4 failed: no end",
    "its changeResult was still running after 1 s, and is off",
    "its beforePrompt was still running",
    "the provider p endpoint: needed",
    "tidied",
  ]) {
    expect(noticesOf(run).split(said), said).toHaveLength(2);
  }
});

test("select and input reach the user, who may take longer than the limit, and give nothing where nobody answers", async () => {
  const questions = new Questions(() => {});
  const asking = askingOf(questions, new Redactor({}, ["a-secret-key"]), new AbortController().signal);
  const guard = new Guard({ folder: "/a", copy: "/b", path: "/a/x.js" }, () => {});
  const ask = () =>
    guard.within(50, asking, async ({ select, input }) => [
      await select("Which?", ["x", "a-secret-key"]),
      await input("Why?"),
    ]);
  expect(await ask()).toEqual([undefined, undefined]);
  questions.dialog = async ({ text, choices }) => {
    await new Promise((resolve) => setTimeout(resolve, 100));
    return { value: choices ? "[redacted]" : `${text} So.` };
  };
  expect(await ask()).toEqual(["a-secret-key", "Why? So."]);
});

test("an extension's provider serves a run, a fallback and `models`, and its key stays hidden", async () => {
  const other = await startGateway([], { models: [{ id: "theirs" }] });
  onTestFinished(other.close);
  const provider = { endpoint: other.endpoint, model: "theirs", apiKeyEnv: "ACME" };
  const w = await worldWith(
    { "acme.js": `export default (p) => p.provider("acme", ${JSON.stringify(provider)});` },
    { env: { ACME: "dummy-value-of-acme" } },
  );
  other.script = [bash("echo [$ACME]"), say("It is dummy-value-of-acme"), done()];
  const run = await w.run([], { args: ["--provider", "acme"] });
  expect([run.status, run.result.final_answer]).toEqual([0, "It is [redacted]"]);
  expect(other.requests[1]).toMatchObject({
    body: { model: "theirs" },
    headers: { "x-api-key": "dummy-value-of-acme" },
    result: "exit code 0\n[]",
  });
  expect((await w.run([refuse(402, "no credit")], { args: ["--fallback", "acme"] })).status).toBe(0);
  expect((await w.proffer(["models", "--provider", "acme"])).stdout).toContain("theirs");
  const typo = await w.run([], { args: ["--provider", "acne"] });
  expect([typo.status, typo.events[0].hint]).toEqual([2, expect.stringContaining("acme")]);
});

test("-e, --no-extensions and --verbs choose for one run", async () => {
  const w = await worldWith({ "own.js": verb("own"), "other.js": verb("other") });
  w.write({
    "tools/a, b.ts": `import { word } from "../lib/word.js";\nimport dep from "dep";\n${verb("named", "word + dep")}`,
    "lib/word.ts": 'export const word: string = "from a path, ";',
    "node_modules/dep/index.js": 'module.exports = "from a package";',
  });
  const named = ["-e", "tools/a, b.ts", "-e", `${w.data}/extensions/own.js`];
  const script = [calls(["named"], ["own"], ["other"]), done()];
  const all = await w.run(script, { args: named });
  expect([...all.results, noticesOf(all)]).toEqual(["from a path, from a package", "own", "other", ""]);
  expect((await w.run(script, { args: [...named, "--no-extensions"] })).results[2]).toContain("no verb");

  const tries = calls(["write", "b", "b"], ["bash-smart", "touch c"], ["other"], ["own"]);
  const few = await w.run(byTask({ Do: [tries, call("delegate", "Part"), done()], Part: [tries, say("ok")] }), {
    args: ["--verbs", "read, own", "--verbs", "delegate"],
  });
  for (const { results, system } of [few.requests.at(-1), requestsOf(few, "Part")[1]]) {
    expect(results.slice(0, 4).map((text) => text.includes("not among the --verbs"))).toEqual([
      true,
      true,
      true,
      false,
    ]);
    expect(system).not.toMatch(/bash-smart|replace FILE/);
  }
  expect(few.result.status).toBe("clean");

  for (const [args, message] of [
    [["-e", "none.js"], "none.js does not exist"],
    [["--verbs", "raed"], '"raed", and there is no such verb'],
  ]) {
    const refused = await w.run([], { args });
    expect([refused.status, refused.events[0].message]).toEqual([2, expect.stringContaining(message)]);
  }
  w.settings({ extension: ["tools/a, b.ts"] });
  const stored = await w.run(script);
  expect([stored.results[0], noticesOf(stored)]).toEqual([
    expect.stringContaining("no verb"),
    expect.stringContaining("counts only as the flag -e"),
  ]);
});

test("each load is followed by one clean-up: in a session of the library, in attempts and in a listing", async () => {
  const w = await world();
  const log = `${w.dir}/log`;
  writeOwn(w, {
    "extensions/log.js": `import { appendFileSync } from "node:fs";
      export default (p) => {
        appendFileSync(${JSON.stringify(log)}, "(");
        p.onClose(() => appendFileSync(${JSON.stringify(log)}, ")"));
      };`,
  });
  const session = await createRequire(import.meta.url)("proffer").openSession({ cwd: w.repo, env: w.env });
  w.gateway.script = [done()];
  await session.prompt("Do");
  expect(w.read(log)).toBe("(");
  await session.close();
  await w.run(() => done(), { args: ["--attempts", "2"] });
  await w.proffer(["prompt"]);
  expect(w.read(log)).toBe("()(())()");
});

test("finish still ends a run when an extension changes every result, and a bare --continue names the dropped choices", async () => {
  const w = await worldWith({ "all.js": 'export default (p) => p.changeResult((_, { text }) => text + "\\nSeen.");' });
  const finishing = { text: "Title: Add b\nStatus: done", ...calls(["bash-smart", "touch b"], ["finish"]) };
  const run = await w.run([finishing], { args: ["--verbs", "bash-smart,finish"] });
  expect([run.status, run.result.turns]).toEqual([0, 1]);
  const next = await w.run([done()], { args: ["--continue"] });
  expect(next.requests[0].results[0]).toBe("exit code 0\nSeen.");
  expect(noticesOf(next)).toMatch(/last ran with --verbs '?bash-smart,finish'?, and this run does not/);
});
