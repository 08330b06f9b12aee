import { expect, test } from "vitest";
import { serve } from "../control/served.js";
import { noticesOf } from "../proposal/promises.js";
import { bash, call, done, refuse, until, world } from "../support/index.js";

const ten = Array.from({ length: 10 }, (_, at) => `line ${at}\n`).join("");
const namesIn = (w, { result }) => w.git("show", "--format=", "--name-only", result.commit).split("\n");
const go = { args: ["--continue"] };

async function afterOneRun() {
  const w = await world({ files: { "a.txt": ten } });
  const first = await w.run([call("replace", "a.txt", "line 1", "agent 1"), call("write", "b.txt", "b"), done()], {
    task: "First",
  });
  return { w, first };
}

test("--continue goes on with the history and the files, and its proposal holds all that is not applied", async () => {
  const { w, first } = await afterOneRun();
  const second = await w.run([bash("cat b.txt; touch c.txt"), done()], { task: "Second", ...go });
  expect(second.events[0]).toMatchObject({ session_id: first.result.session_id, resumed: true });
  expect(second.requests[0].said.slice(0, 2)).toEqual(["First", "Second"]);
  expect(second.results.at(-1)).toBe("exit code 0\nb");
  expect(namesIn(w, second)).toEqual(["a.txt", "b.txt", "c.txt"]);
  expect(w.proposals()).toHaveLength(2);
});

test("--continue passes over a session that got no prompt", async () => {
  const { w, first } = await afterOneRun();
  await w.proffer(["agent", "serve", "--idle-timeout-secs", "1"]);
  expect((await w.run([done()], go)).result.session_id).toBe(first.result.session_id);
});

test("earlier work that the user has come to ignore is named", async () => {
  const { w } = await afterOneRun();
  w.write({ ".gitignore": "b.txt" });
  expect(noticesOf(await w.run([done()], go))).toContain("b.txt (ignored)");
});

test.each([
  ["with --3way", false],
  ["after another prompt", true],
])("a version that is applied while the next prompt runs can be followed %s", async (_, prompts) => {
  const w = await world();
  const apply = async (...flags) => (await w.proffer(["agent", "apply", "last", ...flags])).status;
  const meanwhile = async () => (await apply()) || bash("echo v2 > a.txt; rm brief");
  w.gateway.script = [bash("echo v1 | tee brief > a.txt"), done(), meanwhile, done(), done()];
  const { remote } = await serve(w);
  for (const task of ["One", "Two", ...(prompts ? ["Three"] : [])]) await remote("send", task, "--wait");
  expect([await (prompts ? apply() : apply("--3way")), w.read("a.txt"), w.exists("brief")]).toEqual([0, "v2\n", false]);
});

test("what was applied is not brought back, even after the user has undone it", async () => {
  const { w } = await afterOneRun();
  await w.proffer(["agent", "apply", "last"]);
  w.sh("rm b.txt");
  expect(namesIn(w, await w.run([bash("touch c.txt"), done()], go))).toEqual(["c.txt"]);
});

test("the user's later edit to another line is merged", async () => {
  const { w } = await afterOneRun();
  w.write({ "a.txt": ten.replace("line 8", "user 8") });
  await w.run([done()], { args: ["--continue", "--apply"] });
  expect(w.read("a.txt")).toBe(ten.replace("line 8", "user 8").replace("line 1", "agent 1"));
});

test.each([
  ["unapplied", () => {}],
  ["applied", (w) => w.proffer(["apply", "last"])],
])("with its work %s, a resumed model is told which files the user has edited", async (_, between) => {
  const { w } = await afterOneRun();
  await between(w);
  w.write({ "a.txt": w.read("a.txt").replace("line 8", "user 8"), "new.txt": "mine\n" });
  const { requests } = await w.run([done()], go);
  expect(JSON.stringify(requests[0].body.messages.at(-1))).toContain("changed these files since: a.txt, new.txt.");
});

test("on a conflict the user's side stays, and both the model and the user are told", async () => {
  const { w } = await afterOneRun();
  w.write({ "a.txt": ten.replace("line 1", "user 1") });
  const run = await w.run([done()], go);
  expect(namesIn(w, run)).toEqual(["b.txt"]);
  expect(run.requests[0].said.at(-1)).toMatch(/conflict.*a\.txt/);
  expect(run.events).toContainEqual({ type: "notice", message: expect.stringMatching(/conflict.*a\.txt/) });
});

test("a resume that fails loses nothing for the next one", async () => {
  const { w } = await afterOneRun();
  expect((await w.run([refuse(401, "no")], go)).status).toBe(2);
  w.settings({ setup: "false" });
  expect((await w.run([done()], go)).status).toBe(3);
  w.settings({});
  expect(namesIn(w, await w.run([done()], go))).toEqual(["a.txt", "b.txt"]);
});

test("--fork does the same in a new session and leaves the old one as it was", async () => {
  const { w, first } = await afterOneRun();
  const path = `${w.data}/agent-sessions/repo/${first.result.session_id}.jsonl`;
  const before = w.read(path);
  const fork = await w.run([done()], { task: "Other way", args: ["--fork", first.result.session_id] });
  expect(fork.result.session_id).not.toBe(first.result.session_id);
  expect(namesIn(w, fork)).toEqual(["a.txt", "b.txt"]);
  expect(w.read(path)).toBe(before);
  expect((await w.run([done()], go)).requests[0].said.filter((text) => !text.startsWith("("))).toEqual([
    "First",
    "Other way",
    "Do the task",
  ]);
});

/** A run that has written b.txt and is in the middle of a command. */
async function midCommand(w) {
  w.gateway.script = [call("write", "b.txt", "b"), bash("touch started; sleep 600")];
  const child = w.start(["-p", "A long task", "--json"]);
  const session = await until(
    () => child.output.stdout.includes("\n") && JSON.parse(child.output.stdout.split("\n")[0]),
  );
  await until(() => w.exists(`${session.worktree}/started`));
  return { child, session };
}

test("a live run keeps its session and its worktree from everyone else", async () => {
  const w = await world();
  const { session } = await midCommand(w);
  expect(await w.run([], go)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(`in use by another process.*\n.*proffer agent quit ${session.session_id}`),
  });
  expect((await w.proffer(["workspace", "gc"])).stdout).toContain("its run is live");
  expect((await w.proffer(["workspace", "list"])).stdout).toMatch(`${session.run_id}  live`);
  expect((await w.run([done()], { args: ["--fork", session.session_id] })).status).toBe(0);
  expect([w.exists(session.worktree), w.proposals()]).toEqual([true, []]);
});

test.each(["anthropic", "openai"])(
  "after kill -9, --continue rescues the changes and closes the open call (%s)",
  async (api) => {
    const w = await world({ env: { PROFFER_API: api } });
    const { child, session } = await midCommand(w);
    child.kill("SIGKILL");
    const run = await w.run([done()], go);
    expect(run.results.at(-1)).toContain("interrupted");
    expect(w.git("show", `refs/proffer/agent/${session.run_id}`)).toMatch(/A long task\s+Status: partial.*b\.txt/s);
    expect(namesIn(w, run)).toEqual(["b.txt", "started"]);
    expect(w.exists(session.worktree)).toBe(false);
  },
);

test("after kill -9, gc rescues the changes before it removes the worktree, and --continue still has them", async () => {
  const w = await world();
  const { child, session } = await midCommand(w);
  child.kill("SIGKILL");
  expect((await w.proffer(["workspace", "gc"])).stdout).toContain(`Rescued refs/proffer/agent/${session.run_id}`);
  expect((await w.proffer(["workspace", "list"])).stdout).toBe("no worktrees\n");
  expect(namesIn(w, await w.run([done()], go))).toEqual(["b.txt", "started"]);
});

test("a second signal exits at once, and leaves the work for a rescue", async () => {
  const w = await world();
  const { child } = await midCommand(w);
  child.kill("SIGINT");
  child.kill("SIGTERM");
  expect(await child.finished).toMatchObject({ status: 130, stderr: expect.stringContaining("Stopped at once") });
  await w.proffer(["workspace", "gc"]);
  expect(w.proposals()).toHaveLength(1);
});

test("a resume that gets no reply makes no proposal", async () => {
  const { w, first } = await afterOneRun();
  await w.run([refuse(401, "no")], go);
  expect(w.proposals()).toEqual([first.result.proposal_ref]);
});

test("what the user took from an earlier proposal, and then undid, is not brought back by a later one", async () => {
  const { w, first } = await afterOneRun();
  await w.run([call("replace", "a.txt", "line 8", "agent 8"), done()], go);
  await w.proffer(["agent", "apply", first.result.run_id]);
  w.sh("rm b.txt");
  await w.run([done()], { args: ["--continue", "--apply"] });
  expect([w.exists("b.txt"), w.read("a.txt").match(/agent \d/g)]).toEqual([false, ["agent 1", "agent 8"]]);
});

test("a change that was applied, undone and then made again is still carried", async () => {
  const { w } = await afterOneRun();
  await w.proffer(["agent", "apply", "last"]);
  w.sh("rm b.txt");
  await w.run([call("write", "b.txt", "b"), done()], go);
  expect(namesIn(w, await w.run([done()], go))).toEqual(["b.txt"]);
});
