import { expect, test } from "vitest";
import { findingsIn } from "../../src/session/review/findings.ts";
import { call, done, say, world } from "../support/index.js";

const review = (w, script, ...args) => w.run(script, { command: ["review", ...args] });
const told = ({ said }) => said.join("\n");
const finding = { file: "a.txt", line: 1, severity: "high", message: "It is wrong." };
const found = say("I read it.\n- [high] a.txt:1: It is wrong.");

test.each([
  "- [high] a.txt:1: It is wrong.",
  "1. **[HIGH]** `a.txt:1-4`: It is wrong.",
  "* **Critical**: ./a.txt:1:7 — It is\n  wrong.\r\n\nThat is all.",
  "[P1] `a.txt`:1 It is wrong.",
])("%j is a finding", (answer) => {
  expect(findingsIn(answer)).toEqual([finding]);
});

test("a finding may lack a line, and an answer without a list is no clean review", () => {
  expect(findingsIn("- [low] Makefile: see b.c:3 too\n- [medium] my file.js:2: x")).toEqual([
    { file: "Makefile", line: null, severity: "low", message: "see b.c:3 too" },
    { file: "my file.js", line: 2, severity: "medium", message: "x" },
  ]);
  expect(["**No findings.**", "Line 3 is broken.", "Status: done", null].map(findingsIn)).toEqual([
    [],
    null,
    null,
    null,
  ]);
});

test("review takes the uncommitted work, the branch or a proposal, and changes nothing", async () => {
  const w = await world();
  expect(await review(w, [])).toMatchObject({ status: 2, requests: [], result: { type: "result" } });
  w.sh(
    "git checkout -qb topic; echo branch >a.txt; git commit -qam 'On the branch'; git checkout -q main; echo later >main.txt",
  );
  w.commit();
  w.sh("git checkout -q topic; echo untracked >new.txt");
  const proposed = (await w.run([call("write", "a.txt", "proposed\n"), done("Propose it")])).result;
  const before = w.fingerprint();
  const added = ({ requests }) => told(requests[0]).match(/^\+\w+$/gm);

  const dirty = await review(w, [call("write", "x", "x"), found], "Look at the names");
  expect([dirty.status, added(dirty), dirty.result.findings]).toEqual([0, ["+untracked"], [finding]]);
  expect(told(dirty.requests[0])).toContain("Look at the names");
  const branch = await review(w, [say("No findings.")], "main");
  expect([added(branch), branch.result.findings]).toEqual([["+branch"], []]);
  const proposal = await review(w, [call("read", "a.txt"), say("Hard to say.")], "last");
  expect([added(proposal), proposal.results[0], proposal.result.findings]).toEqual([
    ["+proposed"],
    expect.stringContaining("proposed"),
    null,
  ]);
  expect((await review(w, [], "nonsense")).stderr).toContain("names no commit");
  expect([w.fingerprint(), w.proposals()]).toEqual([before, [proposed.proposal_ref]]);
  expect((await w.run([done()], { args: ["--continue"] })).result.session_id).toBe(proposed.session_id);
});

test("a diff that is too long for the model leaves out its longest files, and says so", async () => {
  const w = await world();
  w.write({ "a.txt": "short\n", "long.txt": "a long line\n".repeat(50_000) });
  w.gateway.script = [found];
  const { stdout, stderr } = await w.proffer(["review"]);
  expect(told(w.gateway.requests.at(-1))).toMatch(/\+short\n.*too long to show.*: long\.txt$/s);
  expect([stdout, stderr]).toEqual([
    expect.stringMatching(/reviewed: 1 finding \(1 high\)\n$/),
    expect.stringContaining("names of: long.txt"),
  ]);
});

test("--review gives a fresh context the diff, sends its findings back once, and verifies again", async () => {
  const w = await world();
  const reviewer = [call("read", "a.txt"), found];
  const script = [
    call("write", "a.txt", "wrong\n"),
    say("Title: Private thought\nStatus: done"),
    ...reviewer,
    call("write", "a.txt", "right\n"),
    done("Fixed"),
  ];
  const { result, requests, events } = await w.run(script, {
    task: "The task",
    args: ["--review", "--verify", "true"],
  });
  expect(requests).toHaveLength(script.length);
  expect(told(requests[2])).toMatch(/The task.*\+wrong/s);
  expect(JSON.stringify(requests[2].body)).not.toContain("Private thought");
  expect(requests[3].results[0]).toContain("wrong");
  expect(requests[4].said.at(-1)).toContain("[high] a.txt:1: It is wrong.");
  expect(events.filter(({ type }) => type === "verify_finish")).toHaveLength(2);
  expect(result).toMatchObject({ exit_code: 0, findings: [finding], verify: { passed: true } });
  expect([w.git("show", `${result.proposal_ref}:a.txt`), w.proposals().length]).toEqual(["right", 1]);
  const question = await w.run([say("Yes.")], { args: ["--review", "--continue"] });
  expect([question.status, question.requests.length]).toEqual([0, 1]);
});
