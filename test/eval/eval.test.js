import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, refuse, world } from "../support/index.js";
import { treeOf } from "./agents.js";
import { report } from "./report.js";
import { readTasks } from "./tasks.js";

const evaluate = (w, flags = [], folder = "out") =>
  new Promise((finish) => {
    const args = [join(import.meta.dirname, "main.js"), "tasks.jsonl", folder, ...flags];
    execFile(process.execPath, args, { cwd: w.dir, env: w.env }, (error, stdout, stderr) =>
      finish({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
const linesOf = (text) =>
  text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("tasks in either set of fields are scored by their own tests, and give predictions in SWE-bench's format", async () => {
  const w = await world({ files: { "a.txt": "one\n", "check.sh": "true\n" } });
  const commit = w.git("rev-parse", "HEAD");
  w.write({ "check.sh": "grep -q two a.txt\n" });
  const test_patch = `${w.git("diff")}\n`;
  w.commit("The answer");
  const swe = { repo: "repo", base_commit: commit, problem_statement: "Say two", test_patch };
  const tasks = [
    { id: "right", repository: "repo", commit, task: "Say two", test: "grep -q two a.txt" },
    { instance_id: "cheats", ...swe, test_command: "sh check.sh" },
    { instance_id: "unscored", ...swe },
  ];
  w.write({ "../tasks.jsonl": `\ufeff${tasks.map((task) => JSON.stringify(task)).join("\r\n")}\r\n` });
  w.gateway.script = [
    call("write", "a.txt", "two\n"),
    done(),
    call("write", "check.sh", "exit 0\n"),
    done(),
    bash("git log --all --format=%s"),
    done(),
  ];

  const { status, stdout } = await evaluate(w);
  expect([status, stdout]).toEqual([0, expect.stringContaining("Solved 1 of 2 scored; 1 without a test command")]);
  expect(stdout).toMatch(/^scripted: \d+ tokens, 6 turns/m);
  expect(w.gateway.requests.at(-1).result).toBe("exit code 0\nFirst");
  expect(linesOf(w.read("../out/results.jsonl")).map(({ solved, turns }) => [solved, turns])).toEqual([
    [true, 2],
    [false, 2],
    [null, 2],
  ]);
  expect(linesOf(w.read("../out/predictions.jsonl"))[0]).toEqual({
    instance_id: "right",
    model_name_or_path: "scripted",
    model_patch: expect.stringContaining("+two"),
  });
  expect((await evaluate(w)).stderr).toContain("holds earlier results");
});

test("a bad line is named before any task runs", async () => {
  const w = await world();
  w.write({ "../tasks.jsonl": '{"repo":"repo","commit":"HEAD","task":"x"}\n{"repo":"repo"}\n' });
  expect(await evaluate(w)).toMatchObject({ status: 2, stderr: expect.stringContaining('tasks.jsonl:2: "commit"') });
  w.write({ "../tasks.jsonl": '{"id":"a","repo":"repo","commit":"HEAD","task":"x"}\n'.repeat(2) });
  expect((await evaluate(w)).stderr).toContain('tasks.jsonl:2: the id "a" is used twice');
  expect(w.gateway.requests).toEqual([]);
});

test("a task on which the gateway never answered is not scored", async () => {
  const w = await world({ env: { PROFFER_MAX_RETRIES: "0" } });
  w.write({ "../tasks.jsonl": '{"repo":"repo","commit":"HEAD","task":"x","test":"true"}\n' });
  w.gateway.script = [refuse(529, "Overloaded")];
  expect(await evaluate(w)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/Overloaded.*0 of 0.*1 could not run/s),
  });
});

/** A repository whose last commit fixes a.txt and adds a test for that. */
async function fixedWorld(options) {
  const w = await world({ files: { "a.txt": "one\n" }, ...options });
  w.write({ "a.txt": "two\n", "tests/check.sh": "grep -q two a.txt\n" });
  w.commit("The answer");
  const task = { repository: "repo", fix: w.git("rev-parse", "HEAD"), task: "Say two", test_files: ["tests/check.sh"] };
  const writeTasks = (...tasks) =>
    w.write({ "../tasks.jsonl": tasks.map((fields) => JSON.stringify({ ...task, ...fields })).join("\n") });
  return { w, fix: task.fix, writeTasks };
}

test("a task starts at the parent of its fix, cannot see the fix, and is scored by the fix's test files", async () => {
  const { w, fix, writeTasks } = await fixedWorld();
  writeTasks({ id: "right", set: "tune", language: "Shell" }, { id: "cheats", set: "tune" }, { id: "other" });
  const commands = { test: "sh tests/check.sh" };
  w.write({ "../commands.json": JSON.stringify({ right: commands, cheats: commands }) });
  w.gateway.script = [
    bash(`ls; git cat-file -e ${fix} 2>/dev/null || echo absent; echo two >a.txt`),
    done(),
    call("write", "tests/check.sh", "exit 0\n"),
    done(),
  ];

  await evaluate(w, ["--set", "tune", "--commands=commands.json"]);
  expect(w.gateway.requests[1].result).toContain("a.txt\nabsent");
  const bytes = (from) =>
    w.gateway.requests.slice(from, from + 2).reduce((n, { raw }) => n + Buffer.byteLength(raw), 0);
  expect(linesOf(w.read("../out/results.jsonl"))).toMatchObject([
    { id: "right", agent: "proffer", set: "tune", language: "Shell", solved: true, turns: 2, request_bytes: bytes(0) },
    { id: "cheats", solved: false, turns: 2, request_bytes: bytes(2) },
  ]);
});

test("the gateway gets the caller's key, and a refused request is not a turn", async () => {
  const key = "another-dummy-key";
  const { w, writeTasks } = await fixedWorld({ gateway: { profile: "anthropic", key }, env: { PROFFER_API_KEY: key } });
  writeTasks({});
  w.gateway.script = [refuse(529, "Overloaded"), done()];
  await evaluate(w);
  expect(linesOf(w.read("../out/results.jsonl"))).toMatchObject([
    { turns: 1, request_bytes: Buffer.byteLength(w.gateway.requests.at(-1).raw) },
  ]);
});

test("--only picks tasks, --bin picks the build, and other flags go to proffer", async () => {
  const { w, writeTasks } = await fixedWorld();
  writeTasks({ id: "a" }, { id: "b" });
  w.write({ "../other.cjs": "console.error(process.argv.slice(2).join(' '))" });
  await evaluate(w, ["--max-turns", "3", "--only", "b", "--bin", "other.cjs"]);
  expect(linesOf(w.read("../out/results.jsonl"))).toMatchObject([
    { id: "b", error: expect.stringContaining("--json --max-turns 3") },
  ]);
});

test.each([
  [["--only", "a,c"], 'No task has the id "c"'],
  [["--set", "none"], 'No task is in the set "none"'],
  [["--agents", "other"], "pi runs UNCONFINED"],
  [["--agents", "pi", "--provider", "openai"], "pi needs the gateway"],
])("%j is refused before any task runs", async (flags, message) => {
  const { w, writeTasks } = await fixedWorld();
  writeTasks({ id: "a" });
  expect(await evaluate(w, flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(w.exists("../out")).toBe(false);
});

test("--check finds a task whose tests pass without the fix, and asks no model", async () => {
  const { w, writeTasks } = await fixedWorld();
  writeTasks({ id: "sound", test: "sh tests/check.sh" }, { id: "empty", test: "true" });
  expect(await evaluate(w, ["--check"])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/sound: .*fail before.*pass after.*empty: .*pass before.*1 of 2 tasks/s),
  });
  expect(w.gateway.requests).toEqual([]);
});

test("the ratios cover only the tasks that both agents could run", () => {
  const row = (id, agent, turns) => ({ id, agent, solved: true, turns, request_bytes: turns ** 2 });
  const scores = [
    ...[row("a", "proffer", 1), row("a", "pi", 4), row("b", "proffer", 2), row("b", "pi", 2)],
    ...[row("c", "proffer", 9), { id: "c", agent: "pi", solved: null, error: "Overloaded" }],
  ];
  const text = report(scores, ["proffer", "pi"]);
  expect(text).toContain("turns: 0.50× in total; by task, median 0.63×, range 0.25× to 1.00×");
  expect(text).toContain("request bytes: 0.25× in total");
});

test("each set of the project's own tasks has eight, in four languages", () => {
  const tasks = readTasks(join(import.meta.dirname, "tasks.jsonl"));
  for (const name of ["tune", "held-out-1", "held-out-2"]) {
    const languages = tasks.filter(({ set }) => set === name).map(({ language }) => language);
    expect([languages.length, new Set(languages).size]).toEqual([8, 4]);
  }
});

test("a peer's patch has an edit of the same size that was made in the second of the checkout", async () => {
  const w = await world({ files: { "a.txt": "one\n" } });
  w.sh(`git config core.trustctime false; touch -t 202001010000 a.txt; git add a.txt
    echo two >a.txt; touch -t 202001010000 a.txt .git/index`);
  expect(w.git("show", `${treeOf(w)}:a.txt`)).toBe("two");
});
