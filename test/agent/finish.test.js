import { expect, test } from "vitest";
import { finish, finished } from "../../src/agent/finish.ts";
import { calls, done, world } from "../support/index.js";

const report = "Title: Say two\nStatus: done\nChecked with grep.";
const ending = (command) => ({
  text: report,
  ...calls(["write", "a.txt", "two\n"], ["bash-smart", command], ["finish"]),
});

test("a report that comes with its passing test ends the run, which is still verified and can be continued", async () => {
  const w = await world();
  const run = await w.run([ending("grep -q two a.txt")], { args: ["--verify", "grep -q two a.txt"] });
  expect(run.result).toMatchObject({ exit_code: 0, turns: 1, verify: { passed: true } });
  expect(run.result.final_answer).toBe(`${report}\n\nRan \`grep -q two a.txt\`, which exited with 0.`);
  expect(w.git("log", "-1", "--format=%s", run.result.proposal_ref)).toBe("Say two");
  expect((await w.run([done()], { args: ["--continue"] })).results.at(-1)).toBe(finished);
  w.gateway.script = [ending("true")];
  expect((await w.proffer(["-p", "Again"])).stdout).toContain(report);
});

test("the commit message gets the test's command and its real summary, each on one line", async () => {
  const w = await world();
  const command = "echo 'first\nSigned-off-by:  nobody' >/dev/null && echo 3 passed";
  const { result } = await w.run([ending(command)]);
  expect(w.git("log", "-1", "--format=%b", result.proposal_ref)).toContain(
    "Ran `echo 'first⏎Signed-off-by:  nobody' >/dev/null && echo 3 passed`, which exited with 0: 3 passed\n",
  );
});

test("after a failing test the report is void, also if the run is then cut short", async () => {
  const w = await world();
  const run = await w.run([ending("grep -q three a.txt"), done("Try again")]);
  expect(run.results.at(-1)).toMatch(/^Not finished: a command did not pass/);
  expect(w.git("log", "-1", "--format=%s", run.result.proposal_ref)).toBe("Try again");
  const cut = await w.run([ending("false"), { text: "Status: partial" }], { args: ["--max-turns", "1"] });
  expect(cut.result.verdict).toBe("partial");
});

function answerTo(steps, text = report) {
  const content = [...steps.map(([args]) => args), ["finish"]].map((args) => ({ type: "call", input: { args } }));
  const results = steps.map(([, result, failed = false]) => ({ role: "tool", text: result, failed }));
  return finish([{ role: "assistant", content: [{ type: "text", text }, ...content] }, ...results]).text;
}
const ran = (command, output = "") => [["bash-smart", command], `exit code 0\n${output}`];

test.for([
  ran("a && b 2>&1 | tail -3", "12 passed, 3 skipped"),
  ran("a &&\n  python - <<'E' && c\nx = 1; y = 2\nE"),
  ran("pytest -k 'a; b' && go test ./...", "?   \tx\t[no test files]\nok  \ty\t0.1s"),
  ran("rake", "0 tests were left out\n21 tests, 23 assertions, 0 failures, 0 errors"),
  ran("cargo test", "test result: ok. 3 passed; 0 failed\ntest result: ok. 0 passed; 0 failed"),
])("%j lets a report stand", (step) => expect(answerTo([step])).toBe(finished));

test.for([
  [[ran("pytest; echo done")], "joined by &&"],
  [[ran("pytest\necho done")], "joined by &&"],
  [[ran("pytest || true")], "joined by &&"],
  [[ran("pytest &")], "joined by &&"],
  [[ran("bash -c 'pytest; true'")], "joined by &&"],
  [[ran("pytest | tail", "[a command before a pipe failed: 1 | 0]")], "did not pass"],
  [[ran("./check", "1 failed, 3 passed")], "did not pass"],
  [[ran("go test -run X", "ok  \ty\t0.1s [no tests to run]")], "no test seems"],
  [[ran("pytest", "2 skipped")], "no test seems"],
  [[[["bash-smart", "pytest"], "still running after 600 s"]], "did not pass"],
  [[[["replace", "a", "b", "c"], "OLD was not found", true], ran("pytest")], "replace failed"],
  [[[["write", "a", "b"], "Created a.\nNew syntax error at a:1"], ran("pytest")], "warning"],
  [[[["read", "a"], "1\ta"], ran("pytest")], "yet to see"],
  [[ran("pytest"), [["write", "a", "b"], "Created a."]], "no test came last"],
  [[], "no test came last"],
])("after %j it does not: %s", ([steps, reason]) =>
  expect(answerTo(steps)).toMatch(new RegExp(`^Not finished: .*${reason}`)),
);

test("only a report that says done can stand", () => {
  for (const text of ["", "Status: partial"])
    expect(answerTo([ran("pytest")], text)).toContain("no report that says done");
});
