import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, done, refuse, world } from "../support/index.js";

const evaluate = (w) =>
  new Promise((finish) => {
    const args = [join(import.meta.dirname, "main.js"), "tasks.jsonl", "out"];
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
