import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { agentFrom } from "../../../src/customising/agents.ts";
import { byTask, example, noticesOf, requestsOf, skillFile, writeOwn } from "../../customising/helpers.js";
import { bash, call, calls, done, dummyKey, refuse, say, until, world } from "../../support/index.js";

const liveRuns = (w) => readdirSync(join(w.data, "workspace/runs"));
const fileIn = (w, ref, path) => w.git("show", `${ref}:${path}`);
const never = { respond() {} };

test("a run with AGENTS.md, a skill and a trusted extension delegates three edits at once and delivers one proposal", async () => {
  const lines = (...words) => `${words.join("\n.\n.\n.\n")}\n`;
  const w = await world({
    files: {
      "AGENTS.md": "Write numbers as digits.\n",
      ".proffer/skills/split/SKILL.md": skillFile("split", "Splitting work", "One subagent a word."),
      ".proffer/extensions/todos.ts": example("todos.ts"),
      "shared.txt": lines("one", "two", "three"),
      "plan.txt": "TODO digits\n",
    },
  });
  w.write({ "mine.txt": "uncommitted\n" });
  expect((await w.proffer(["trust"])).status).toBe(0);
  const before = w.fingerprint();
  // None gets its first answer until all three have asked, so this ends only if they work at once.
  let asking = 0;
  const edit = (word, digit) => [
    async () => {
      asking++;
      await until(() => asking === 3);
      return calls(
        ["replace", "shared.txt", word, digit],
        ["bash-smart", "--", `cat mine.txt parent.txt shared.txt >${word}.txt`],
      );
    },
    say(`Changed ${word}.`),
  ];
  const run = await w.run(
    byTask({
      "Do the task": [
        calls(["skill", "split"], ["todos", "plan.txt"], ["write", "parent.txt", "first\n"]),
        call("delegate", "Edit one", "Edit two", "Edit three"),
        done(),
      ],
      "Edit one": edit("one", "1"),
      "Edit two": edit("two", "2"),
      "Edit three": edit("three", "3"),
    }),
  );

  const { proposal_ref: ref, usage } = run.result;
  expect(run.status).toBe(0);
  expect(w.proposals()).toEqual([ref]);
  expect(w.git("show", "--format=", "--name-only", ref).split("\n")).toEqual([
    "one.txt",
    "parent.txt",
    "shared.txt",
    "three.txt",
    "two.txt",
  ]);
  expect(`${fileIn(w, ref, "shared.txt")}\n`).toBe(lines("1", "2", "3"));
  expect(`${fileIn(w, ref, "two.txt")}\n`).toBe(`uncommitted\nfirst\n${lines("one", "2", "three")}`);
  expect(run.results[0]).toContain("One subagent a word.");
  expect(run.results[1]).toContain("TODO digits");
  expect(run.results[3]).toMatch(/Task 2 \(worker\): finished; merged: shared.txt, two.txt.*Report 2:\nChanged two\./s);
  for (const { system } of run.requests) expect(system).toContain("Write numbers as digits.");
  expect(usage.output).toBe(10 * run.requests.length);
  const call_id = run.events.findLast(({ type }) => type === "tool_start").id;
  const second = run.events.filter(({ type, number }) => type === "subagent" && number === 2);
  expect(second).toMatchObject(["started", "working", "working", "finished"].map((state) => ({ state, call_id })));
  expect(w.fingerprint()).toEqual(before);
  expect(liveRuns(w)).toEqual([]);
  expect((await w.proffer(["agent", "apply", "last"])).status).toBe(0);
  expect(w.read("shared.txt")).toBe(lines("1", "2", "3"));
});

test("of two conflicting edits the first task's stays, and the other is reported and kept", async () => {
  const w = await world();
  const run = await w.run(
    byTask({
      "Do the task": [call("delegate", "Slow", "Quick"), done()],
      Slow: [{ ...call("write", "a.txt", "slow\n"), delayMs: 500 }, say("ok")],
      Quick: [calls(["write", "a.txt", "quick\n"], ["write", "b.txt", "b\n"]), say("ok")],
    }),
  );
  expect(run.results[0]).toMatch(/merged: b.txt; CONFLICT, not merged: a.txt.*-one\n\+quick/s);
  const [kept] = /refs\/proffer\/agent\/\S+/.exec(noticesOf(run));
  expect(fileIn(w, kept, "a.txt")).toBe("quick");
  await w.proffer(["agent", "apply", "last"]);
  expect([w.read("a.txt"), w.read("b.txt")]).toEqual(["slow\n", "b\n"]);
});

test("a chain passes on files and reports, and stops at a step that fails", async () => {
  const w = await world();
  const run = await w.run(
    byTask({
      "Do the task": [call("delegate", "--chain", "First", "Second", "Third"), done()],
      First: [bash("git mv a.txt b.txt"), say("I moved it.")],
      Second: [bash("echo two >>b.txt"), refuse(400, "no")],
    }),
  );
  expect(requestsOf(run, "Second")[0].said[0]).toContain("I moved it.");
  expect(run.results[0]).toMatch(
    /Task 2 \(worker\): stopped early.*merged: b.txt\nThe chain stopped there, and 1 task did not/,
  );
  expect(w.git("ls-tree", "--name-only", run.result.proposal_ref)).toBe("b.txt");
  expect(fileIn(w, run.result.proposal_ref, "b.txt")).toBe("one\ntwo");
});

test("a definition sets model, prompt and verbs, the explorer only reads, and no subagent delegates", async () => {
  const w = await world();
  writeOwn(w, {
    "agents/scribe.md": "---\ndescription: Writes files\nmodel: small\nverbs: [write]\n---\nBe a scribe.\n",
    "agents/typo.md": "---\ndescription: Reads\nverbs: raed\n---\n",
  });
  const attempts = [
    ["write", "n.txt", "n"],
    ["bash-smart", "--", "touch x"],
    ["delegate", "More"],
    ["read", "a.txt"],
  ];
  const run = await w.run(
    byTask({
      "Do the task": [call("delegate", "--agent", "scribe", "Write", "--agent=explore", "Look"), done()],
      Write: [calls(...attempts), say("ok")],
      Look: [calls(...attempts), say("ok")],
    }),
  );
  const [scribe, explorer] = ["Write", "Look"].map((task) => requestsOf(run, task).at(-1));
  const refusals = ({ results }) => results.map((text) => text.startsWith("This subagent may not use"));
  expect([scribe.body.model, explorer.body.model]).toEqual(["small", "scripted"]);
  expect(scribe.system).toContain("Be a scribe.");
  expect(scribe.system).not.toMatch(/bash-smart|delegate/);
  expect(refusals(scribe)).toEqual([false, true, true, true]);
  expect(refusals(explorer)).toEqual([true, true, true, false]);
  expect(run.requests[0].system).toContain("- scribe: Writes files");
  expect(noticesOf(run)).toContain('typo.md: there is no verb "raed"');
  expect(w.git("show", "--format=", "--name-only", run.result.proposal_ref)).toBe("n.txt");
});

test("one call takes eight tasks, and a wrong call starts none", async () => {
  const w = await world();
  const tasks = (length) => Array.from({ length }, (_, at) => `Part ${at}`);
  const wrong = [tasks(9), [], ["--agent", "nobody", "x"], ["--fast", "x"], [" "], ["--agent"]];
  const run = await w.run(
    byTask({
      "Do the task": [calls(...[...wrong, tasks(8)].map((args) => ["delegate", ...args])), done()],
      Part: Array(8).fill(say("ok")),
    }),
  );
  for (const text of run.results.slice(0, -1)) expect(text).toContain("Usage: delegate");
  expect(run.results.at(-1).match(/finished; no changes/g)).toHaveLength(8);
  expect(run.result.status).toBe("clean");
  expect(run.events.filter(({ state }) => state === "started")).toHaveLength(8);
});

test("four work at once, and cancelling the parent ends them and delivers what they had done", async () => {
  const w = await world();
  const names = ["p", "q", "r", "s", "t"];
  const steps = (name) => [bash(`echo ${name} >${name}.txt`), never];
  w.gateway.script = byTask({
    Do: [call("delegate", ...names)],
    ...Object.fromEntries(names.map((name) => [name, steps(name)])),
  });
  const child = w.start(["-p", "Do", "--json"]);
  await until(() => w.gateway.requests.length === 9);
  child.kill("SIGINT");
  const { status, stdout } = await child.finished;
  const { proposal_ref: ref } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(status).toBe(130);
  expect(w.proposals()).toEqual([ref]);
  expect(w.git("show", "--format=", "--name-only", ref)).toBe("p.txt\nq.txt\nr.txt\ns.txt");
  expect(liveRuns(w)).toEqual([]);
});

test("subagents spend the parent's tokens", async () => {
  const w = await world();
  const run = await w.run(
    byTask({
      "Do the task": [call("delegate", "Spend"), say("Out of tokens.")],
      Spend: [{ ...call("write", "b.txt", "b"), usage: { input: 50_000, output: 10 } }, say("Half done.")],
    }),
    { args: ["--max-tokens", "20000"] },
  );
  expect(run.requests.map(({ mayCall }) => mayCall)).toEqual([true, true, false, false]);
  expect(run.status).toBe(5);
  expect(fileIn(w, run.result.proposal_ref, "b.txt")).toBe("b");
});

test.each([
  ["workspace gc", (w) => w.proffer(["workspace", "gc"])],
  ["--continue", (w) => w.run([done()], { args: ["--continue"] })],
])("after kill -9, %s rescues a subagent's work", async (_, recover) => {
  const w = await world();
  w.gateway.script = byTask({ Do: [call("delegate", "Part")], Part: [call("write", "b.txt", "saved"), never] });
  const child = w.start(["-p", "Do"]);
  await until(() => w.gateway.requests.length === 3);
  child.kill("SIGKILL");
  await child.finished;
  await recover(w);
  expect(w.proposals().map((ref) => fileIn(w, ref, "b.txt"))).toEqual(["saved"]);
});

test("a definition that names another agent's tools gets their counterparts and no more", () => {
  const from = (tools) => agentFrom("a.md", { fields: { tools }, body: "Helps." }, ["ls", "search", "bash-smart"]);
  expect(from("Grep, ls, Bash(git:*), mcp__db")).toMatchObject({ verbs: ["search", "ls"], readOnly: true });
  expect(from("Bash")).toMatchObject({ verbs: ["bash-smart"], readOnly: false });
});

test.each(["auto", "landlock"])(
  "in the tier %s a subagent has what is lent and the index, and cannot write to its parent",
  async (PROFFER_SANDBOX) => {
    const w = await world({ files: { ".gitignore": "node_modules\n*.log\n" }, env: { PROFFER_SANDBOX } });
    w.write({ "node_modules/dep.txt": "lent\n" });
    const intrude = () => {
      const parent = liveRuns(w).find((name) => !name.startsWith("child-"));
      return bash(`cat node_modules/dep.txt; touch ${w.data}/workspace/runs/${parent}/tree/x`);
    };
    const run = await w.run(
      byTask({
        Do: [call("write", "m.js", "function fresh() {}\n"), call("delegate", "Part"), call("ls"), done()],
        Part: [intrude, calls(["search-symbols", "fresh"], ["write", "out.log", "x"]), say("ok")],
      }),
    );
    const [shell, symbols] = requestsOf(run, "Part").at(-1).results;
    expect(shell).toMatch(/^exit code 1\n(\[The sandbox blocks.*\n)?lent\n/);
    expect(symbols).toContain("m.js:1");
    expect(run.results[1]).toContain("no changes; left out: out.log (ignored)");
    expect(run.results[2]).toBe("node_modules/\n.gitignore\nm.js");
  },
);

test("no part of a secret shows where a subagent's call or a task is cut short", async () => {
  const w = await world();
  const across = (length) => `${"x".repeat(length - 14)} ${dummyKey}`;
  const run = await w.run(
    byTask({
      Do: [calls(["tasks", across(200)], ["delegate", "Part"]), done()],
      Part: [call("ls", across(157)), say("ok")],
    }),
  );
  const shown = run.events.filter(({ type, state }) => type === "tasks" || state === "working");
  expect(shown).toHaveLength(2);
  expect(JSON.stringify(shown)).not.toContain(dummyKey.slice(0, 9));
});

test("a subagent's conversation is stored beside its parent's session, redacted, and is no session itself", async () => {
  const w = await world();
  const script = () =>
    byTask({ "Do the task": [call("delegate", "Look"), done()], Look: [call("ls"), say(`Saw ${dummyKey}`)] });
  const { result } = await w.run(script());
  const folder = join(w.data, "agent-sessions/repo", `${result.session_id}.subagents`);
  const [file, ...others] = readdirSync(folder).map((name) => join(folder, name));
  const records = w.read(file).trim().split("\n").map(JSON.parse);
  expect([others, statSync(file).mode & 0o777]).toEqual([[], 0o600]);
  expect(records.map(({ type, message }) => message?.role ?? type)).toEqual([
    "session",
    "user",
    "assistant",
    "tool",
    "assistant",
  ]);
  expect(w.read(file)).toContain("Saw ");
  expect(w.read(file)).not.toContain(dummyKey);
  const listed = JSON.parse((await w.proffer(["agent", "sessions", "list", "--json"])).stdout);
  expect(listed.map(({ id }) => id)).toEqual([result.session_id]);

  const before = readdirSync(dirname(folder));
  await w.run(script(), { args: ["--no-session"] });
  expect(readdirSync(dirname(folder))).toEqual(before);
});
