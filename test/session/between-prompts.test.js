// What a background command writes between two prompts outlives the worktree.
import { describe, expect, test } from "vitest";
import { linesOf, peerOn, serve } from "../control/served.js";
import { bash, call, done, say, until, world } from "../support/index.js";
import { ui } from "../tui/harness.js";

const job = "(until [ -e go ]; do sleep 0.05; done; mv go late.txt) >/dev/null 2>&1 &";
const startsJob = () => [bash(job), call("write", "b.txt", "b\n"), done("Add b")];
const changesOf = (w, ref) => w.git("show", "--format=", "--name-status", ref).split("\n");
const messageOf = (w, ref) => w.git("show", "-s", "--format=%B", ref);
const keptRefs = (w) => w.proposals().filter((ref) => ref.includes("/kept-"));
const succeeds = async (w, ...args) => expect((await w.proffer(["agent", ...args])).status).toBe(0);

/** Lets the job write `late.txt`, and waits until it has. */
async function letJobWrite(w) {
  const worktree = w.sh(`echo ${w.data}/workspace/runs/*/tree`);
  w.sh(`echo late >${worktree}/../go; mv ${worktree}/../go ${worktree}/go`);
  await until(() => w.exists(`${worktree}/late.txt`));
}

async function served(script, ...args) {
  const w = await world();
  const child = w.start(["agent", "rpc", ...args], { stdin: "pipe" });
  const peer = peerOn(child.stdout, child.stdin);
  const send = (...steps) => {
    w.gateway.script = steps;
    return peer.result("send", { text: "Go on", wait: true });
  };
  const notices = () => peer.events().flatMap(({ type, message }) => (type === "notice" ? message : []));
  await peer.result("attach");
  return { w, peer, send, notices, first: await send(...script) };
}

async function servedWithLateFile(...args) {
  const session = await served(startsJob(), ...args);
  await letJobWrite(session.w);
  return session;
}

describe("a new snapshot", () => {
  test("for a sync brings the file into the proposal, which keeps its message and loses its pass", async () => {
    const { w, peer, send, notices } = await served(startsJob().slice(1), "--verify", "true");
    // A check would end the job, and none runs after a prompt that changes no file.
    const { commit } = await send(bash(job), say("It runs."));
    expect(messageOf(w, commit)).toContain("Proffer-Verify: passed");
    await letJobWrite(w);
    w.write({ "a.txt": "mine\n" });
    expect(await peer.result("sync")).toEqual({ changed: ["a.txt"], conflicts: [] });
    const { proposal_ref } = await peer.result("status");
    expect(changesOf(w, proposal_ref)).toEqual(["A\tb.txt", "A\tlate.txt"]);
    expect(messageOf(w, proposal_ref)).toMatch(/^Add b\n\nStatus: done/);
    for (const ref of w.proposals()) expect(messageOf(w, ref)).not.toContain("Proffer-Verify");
    expect(notices()).toContainEqual(expect.stringMatching(/^Background commands .*late\.txt/));
    await send(say("Nothing."));
    expect(w.gateway.requests.at(-1).said.join()).toMatch(/Background commands .*late\.txt/);
  });

  test.each([[[]], [["--base", "main"]]])(
    "after an apply proposes only the file, with a new message %j",
    async (args) => {
      const { w, send } = await servedWithLateFile(...args);
      await succeeds(w, "apply", "last");
      const { commit } = await send(say("Nothing."));
      expect(changesOf(w, commit)).toEqual(["A\tlate.txt"]);
      expect(messageOf(w, commit)).toMatch(/^Save what background commands changed\n/);
      expect(messageOf(w, commit)).not.toMatch(/Add b|Status:/);
      await succeeds(w, "apply", "last");
      expect([w.read("b.txt"), w.read("late.txt")]).toEqual(["b\n", "late\n"]);
    },
  );

  test("after a drop keeps the file apart, and does not bring the dropped work back", async () => {
    const { w, send } = await servedWithLateFile();
    await succeeds(w, "proposals", "drop", "last");
    expect((await send(say("Nothing."))).status).toBe("clean");
    expect(w.proposals().map((ref) => changesOf(w, ref))).toEqual([["A\tlate.txt"]]);
  });

  test("leaves an applied proposal alone if the job has written nothing", async () => {
    const { w, send, first } = await served(startsJob());
    await succeeds(w, "apply", "last");
    expect((await send(say("Nothing."))).status).toBe("clean");
    expect(w.proposals().map((ref) => w.git("rev-parse", ref))).toEqual([first.commit]);
  });
});

test("a quit leaves the proposal as it was read, and keeps the file apart", async () => {
  const w = await world();
  w.gateway.script = startsJob();
  const { remote } = await serve(w);
  const first = linesOf((await remote("send", "Add b", "--wait", "--json")).stdout).at(-1);
  await letJobWrite(w);
  const { stdout } = await remote("quit");
  expect(w.git("rev-parse", first.proposal_ref)).toBe(first.commit);
  const [kept] = keptRefs(w);
  expect(stdout).toContain(`kept:     ${kept} (background commands)`);
  await succeeds(w, "apply", "last");
  expect([w.exists("b.txt"), w.exists("late.txt")]).toEqual([true, false]);
  await succeeds(w, "apply", kept);
  expect(w.read("late.txt")).toBe("late\n");
});

test("a worktree that is deleted under a job does not keep the next run from starting", async () => {
  const { w, send } = await served(startsJob());
  w.sh(`rm -r ${w.data}/workspace/runs/*/tree`);
  await succeeds(w, "apply", "last");
  const { commit } = await send(call("write", "c.txt", "c\n"), done());
  expect([changesOf(w, commit), keptRefs(w)]).toEqual([["A\tc.txt"], []]);
});

test("a quit keeps nothing apart if a job has written only ignored files", async () => {
  const { w, peer, first } = await served([call("write", ".gitignore", "late.txt\n"), ...startsJob()]);
  await letJobWrite(w);
  expect([(await peer.result("quit")).kept, w.proposals()]).toEqual([[], [first.proposal_ref]]);
});

test("a rewind undoes all that a job has written, up to the moment when it ends the job", async () => {
  const writer = "(while :; do echo >>ticks; done) >/dev/null 2>&1 &";
  const { w, peer, send } = await served([call("write", "b.txt", "b\n"), done()]);
  await send(bash(`${writer} until [ -e ticks ]; do sleep 0.05; done`), done());
  const { proposal_ref } = await peer.result("rewind", { to: (await peer.result("rewind")).points[1].id });
  expect([changesOf(w, proposal_ref), keptRefs(w)]).toEqual([["A\tb.txt"], []]);
});

describe("in the UI", () => {
  async function uiWithLateFile(...script) {
    const { w, t } = await ui([...startsJob(), ...script], { terminal: { columns: 160 } });
    t.send("Add b");
    await t.settles("Proposal 1 file");
    await letJobWrite(w);
    return { w, t };
  }

  test.each(["Look", "!true"])("%s after an edit to the checkout finds the file", async (input) => {
    const { w, t } = await uiWithLateFile(say("Looked."));
    w.write({ "a.txt": "mine\n" });
    t.send(input);
    await t.settles(/Proposal 2 files .* b\.txt, late\.txt/);
  });

  test("the file of the user's own background command becomes the first proposal", async () => {
    const { w, t } = await ui([say("Looked.")]);
    t.send(`!${job} echo sta''rted`);
    await t.settles("started");
    await letJobWrite(w);
    w.write({ "a.txt": "mine\n" });
    t.send("Look");
    await t.settles(/Proposal 1 file .* late\.txt/);
  });

  test("a changed rule, which opens the session again, leaves the file in the proposal", async () => {
    const { w, t } = await uiWithLateFile(say("Looked."));
    w.write({ ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(secret)"] } }) });
    t.send("Look");
    await t.settles(/Proposal 2 files .* b\.txt, late\.txt/);
  });

  test("/exit names the proposal that keeps the file", async () => {
    const { w, t } = await uiWithLateFile();
    t.send("/exit");
    expect(await t.exited).toBe(0);
    expect(changesOf(w, /^kept: +(\S+)/m.exec(t.text())?.[1] ?? "HEAD")).toEqual(["A\tlate.txt"]);
  });
});
