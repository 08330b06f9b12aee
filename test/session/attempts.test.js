import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, done, refuse, say, until, world } from "../support/index.js";

/** Hands one list of steps to each conversation, in the order in which they first ask. A step may be a function. */
function each(...scripts) {
  const marks = new Map();
  return async (request) => {
    const mark = request.raw.match(/#script-(\d+)/g)?.at(-1);
    const at = marks.has(mark) ? marks.get(mark) : marks.size;
    marks.set(`#script-${at}`, at);
    const step = scripts[at].length > 1 ? scripts[at].shift() : scripts[at][0];
    const reply = typeof step === "function" ? await step(request) : step;
    return typeof reply === "string" ? bash(`${reply} #script-${at}`) : reply;
  };
}
const attempts = (amount, ...args) => ({ args: ["--attempts", String(amount), ...args] });
const late = (reply) => ({ ...reply, delayMs: 1100 });
const hang = () => new Promise(() => {});

test("every attempt keeps its proposal, and the one that passes with the fewest flags and lines wins", async () => {
  const w = await world({ files: { "a.txt": "one\n", "a.test.js": "check\n" } });
  const before = w.fingerprint();
  const { status, result, events } = await w.run(
    each(
      ["echo x > a.txt", done("Fails")],
      ["echo ok > a.txt; rm a.test.js", done("Flagged")],
      ["seq 9 > b.txt; echo ok > a.txt", done("Long")],
      ["seq 3 > b.txt; echo ok > a.txt", done("Short")],
    ),
    attempts(4, "--verify", "grep -q ok a.txt"),
  );
  expect([status, result.status, result.verify.passed]).toEqual([0, "proposal", true]);
  expect(w.git("log", "-1", "--format=%s", result.proposal_ref)).toBe("Short");
  expect(result.patch).toContain("+3\n");
  expect(result.attempts.map(({ proposal_ref }) => proposal_ref).sort()).toEqual(w.proposals());
  expect(result.attempts.map(({ exit_code }) => exit_code).sort()).toEqual([0, 0, 0, 6]);
  expect(result.usage.output).toBe(10 * w.gateway.count);
  expect(result.turns).toBe(w.gateway.count);
  expect(events.filter(({ type }) => type === "result")).toEqual([result]);
  for (const event of events.slice(0, -1)) expect(event.run_id).toBe(result.attempts[event.attempt_number - 1].run_id);
  expect(w.fingerprint()).toEqual(before);
  expect(readdirSync(join(w.data, "workspace/runs"))).toEqual([]);
});

test("all attempts have one baseline, with exact bytes and submodules, in new and in pooled worktrees", async () => {
  const w = await world({ files: { ".gitattributes": "*.txt text=auto\n", "a.txt": "one\n" } });
  w.sh("git init -q ../sub && cd ../sub && echo s > s && git add s && git commit -qm s");
  w.sh("git -c protocol.file.allow=always submodule add -q ../sub sub && git commit -qm sub");
  for (const round of ["first", "second"]) {
    w.write({ "a.txt": `${round}\r\n`, staged: round, "sub/s": round });
    w.git("add", "staged");
    const look = ["cat a.txt staged sub/s > seen; git status --short >> seen", done()];
    const { result } = await w.run(each([...look], [...look], [...look]), attempts(3));
    const refs = result.attempts.map(({ proposal_ref }) => proposal_ref);
    expect(new Set(refs.map((ref) => w.git("rev-parse", `${ref}^`))).size).toBe(1);
    for (const ref of refs) expect(w.git("show", `${ref}:seen`)).toBe(`${round}\r\n${round}${round}?? seen`);
  }
  w.git("fsck", "--strict");
});

test("`last`, --continue and --apply mean the winner, although it ended first", async () => {
  const w = await world();
  const race = (name) => each([`echo best > ${name}`, done("Best")], [`seq 5 > ${name}`, late(done("Worse"))]);
  const { result } = await w.run(race("b.txt"), attempts(2));
  expect((await w.proffer(["agent", "apply", "last", "--check"])).stdout).toContain(result.proposal_ref);
  const next = await w.run([bash("cat b.txt"), done()], { args: ["--continue"] });
  expect(next.result.session_id).toBe(result.session_id);
  expect(next.results.at(-1)).toContain("best");
  expect((await w.run(race("c.txt"), attempts(2, "--apply"))).result.applied).toBe(true);
  expect(w.read("c.txt")).toBe("best\n");
});

test("with --continue, each attempt goes on from the session's history and files", async () => {
  const w = await world();
  await w.run([bash("echo earlier > b.txt"), done("Earlier")]);
  const copy = ["cp b.txt c.txt", done()];
  const { result, requests } = await w.run(each([...copy], [...copy]), attempts(2, "--continue"));
  for (const { proposal_ref } of result.attempts) expect(w.git("show", `${proposal_ref}:c.txt`)).toBe("earlier");
  for (const { raw } of requests) expect(raw).toContain("Title: Earlier");
});

test("an attempt that fails, gives up or changes nothing loses to one that does the work", async () => {
  const w = await world();
  const { status, result } = await w.run(
    each(
      ["echo x > b.txt", refuse(400, "no")],
      ["echo x > b.txt", say("Title: Stuck\nStatus: blocked")],
      ["true", done("Nothing")],
      ["seq 20 > b.txt", done("Work")],
    ),
    attempts(4),
  );
  expect([status, w.git("log", "-1", "--format=%s", result.proposal_ref)]).toEqual([0, "Work"]);
});

test("when no attempt passes, the run exits 6 and applies nothing", async () => {
  const w = await world();
  const script = each(["seq 1 > b.txt", done()], ["seq 2 > b.txt", done()]);
  const { status, result } = await w.run(script, attempts(2, "--verify", "false", "--apply"));
  expect([status, result.applied, w.exists("b.txt"), w.proposals().length]).toEqual([6, false, false, 2]);
});

test("--max-tokens is one budget for all attempts", async () => {
  const w = await world();
  const usage = { input: 90, output: 10 };
  const script = ({ mayCall }) => ({ ...(mayCall ? bash("echo x >> a.txt") : say("Out of budget")), usage });
  const { status, requests } = await w.run(script, attempts(3, "--max-tokens", "900"));
  expect(status).toBe(5);
  // Nine turns use it up, and the other two attempts may each have one under way.
  expect(requests.filter(({ mayCall }) => mayCall).length).toBeOneOf([9, 10, 11]);
});

test("Ctrl+C saves every attempt and applies none, not even one that was done", async () => {
  const w = await world();
  w.gateway.script = each(["echo x > b.txt", done()], ["echo y > b.txt", hang]);
  const child = w.start(["-p", "Task", "--attempts", "2", "--apply"]);
  await until(() => w.gateway.count === 4 && child.output.stderr.includes("ended: proposal"));
  child.kill("SIGINT");
  const { status, stdout, stderr } = await child.finished;
  expect([status, w.exists("b.txt"), w.proposals().length]).toEqual([130, false, 2]);
  expect(stderr).toMatch(/^session: \w+\n/);
  expect(stderr).toContain("[2] > ");
  expect(stdout).toMatch(/^\* \d +\w+ +proposal +done +- +0 +1 file \+1 -0 +2 +\d+$/m);
  expect(stdout).toMatch(/^ {2}\d +\w+ +cancelled +partial /m);
});

test("after kill -9, each attempt's work is rescued", async () => {
  const w = await world();
  w.write({ untracked: "mine\n" });
  w.gateway.script = each(["echo x > b.txt", hang], ["echo y > b.txt", hang]);
  const child = w.start(["-p", "Task", "--attempts", "2"]);
  await until(() => w.gateway.count === 4);
  child.kill("SIGKILL");
  await child.finished;
  await until(async () => (await w.proffer(["workspace", "gc"])) && w.proposals().length === 2);
  const files = w.proposals().map((ref) => w.git("show", `${ref}:b.txt`, `${ref}:untracked`));
  expect(files.sort()).toEqual(["x\nmine", "y\nmine"]);
});

test.each(["0", "17", "two", "1.5"])("--attempts %s is refused before any request", async (amount) => {
  const w = await world();
  const { status, events } = await w.run([], attempts(amount));
  expect([status, w.gateway.count]).toEqual([2, 0]);
  expect(events[0].message).toContain("from 1 to 16");
});

test("a pass that relied on undelivered files loses to a plain pass, although its diff is smaller", async () => {
  const w = await world({ files: { ".gitignore": "node_modules\n", "a.txt": "one\n" } });
  w.write({ "node_modules/dep.js": "bad\n" });
  const { result } = await w.run(
    each(
      ["echo good > node_modules/dep.js; echo 1 > b.txt", done("Patched")],
      ["echo good > a.txt; seq 9 > b.txt", done("Mended")],
    ),
    attempts(2, "--verify", "grep -q good a.txt node_modules/dep.js"),
  );
  expect(result.attempts.map(({ verify }) => verify.passed)).toEqual([true, true]);
  expect(w.git("log", "-1", "--format=%s", result.proposal_ref)).toBe("Mended");
});
