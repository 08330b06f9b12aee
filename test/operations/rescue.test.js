import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { noDisks, putOnDisk } from "../support/disk.js";
import { bash, done, say } from "../support/gateway.js";
import { skipUnless } from "../support/machine.js";
import { createWorld, until } from "../support/world.js";

const files = { "a.txt": "one\n", "b.txt": "two\n", "src/c.txt": "three\n", ".gitignore": "*.log\n" };

async function setUp({ onDisk = false } = {}) {
  if (onDisk) skipUnless(!noDisks, noDisks);
  const world = await createWorld({ files });
  onTestFinished(() => world.close());
  if (onDisk) world.disk = putOnDisk(world, world.data);
  return world;
}

/** Starts a run, lets it finish `command`, and kills it. Returns its slot. */
async function killedAfter(world, command, args = []) {
  const before = world.gateway.count;
  world.gateway.script = [bash(command), bash("sleep 60")];
  const child = world.start(["-p", "Edit", "--json", ...args]);
  await until(() => world.gateway.count >= before + 2);
  child.kill("SIGKILL");
  const { stdout } = await child.finished;
  await until(async () => !(await world.proffer(["workspace", "list"])).stdout.includes("live"));
  return join(JSON.parse(stdout.split("\n")[0]).worktree, "..");
}

async function gc(world, options) {
  const { status, stdout, stderr } = await world.proffer(["workspace", "gc", "--json"], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

const changesOf = (world, ref) => world.git("show", "--format=", "--name-status", ref).replaceAll("\t", " ");

test("a power cut in a pooled run does not empty the files that the agent never touched", async () => {
  const world = await setUp({ onDisk: true });
  await world.run([done()]);
  world.disk.sync();
  world.write({ "new1.txt": "new\n", "src/new2.txt": "new\n" });
  world.commit();
  await killedAfter(world, "echo edit >>a.txt; sync a.txt; rm b.txt; echo lost >lost.txt");
  world.disk.cutPower();
  const { rescued, doubts, kept } = await gc(world);
  expect(kept).toEqual([]);
  expect(changesOf(world, rescued[0].proposal_ref)).toBe("M a.txt\nD b.txt");
  expect(doubts.at(-1).message).toMatch(/may not have reached the disk whole: lost\.txt\.$/);
  expect(world.git("log", "-1", "--format=%b", rescued[0].proposal_ref)).toContain("lost.txt");
});

test.for([
  ["is as it was", () => {}, "M a.txt\nA made.txt"],
  ["has changed", (world) => world.write({ "a.txt": "mine\n", "b.txt": "mine\n", "more.txt": "m\n" }), "A made.txt"],
])("a first run's lost snapshot is rebuilt from a dirty checkout that %s", async ([, edit, expected]) => {
  const world = await setUp({ onDisk: true });
  world.write({ "b.txt": "dirty\n", "untracked.txt": "new\n" });
  await killedAfter(world, "echo edit >a.txt; echo new >made.txt; echo x >out.log; sync a.txt made.txt out.log");
  world.disk.cutPower();
  edit(world);
  const { rescued, kept } = await gc(world);
  expect(changesOf(world, rescued[0].proposal_ref)).toBe(expected);
  const leftOut = kept.map(({ path }) => fs.readFileSync(join(path, "../left-out/a.txt"), "utf8"));
  expect(leftOut).toEqual(expected.includes("a.txt") ? [] : ["edit\n"]);
  expect((await gc(world)).kept).toEqual(kept);
  expect((await world.proffer(["agent", "apply", "last"])).status).toBe(0);
  expect([world.read("untracked.txt"), world.read("made.txt")]).toEqual(["new\n", "new\n"]);
  world.git("fsck", "--strict", "--no-dangling");
});

test("a rescue needs no mark to see a power cut, and does not deliver half of a move", async () => {
  const world = await setUp({ onDisk: true });
  const slot = await killedAfter(world, "mv src lib; echo edit >a.txt; sync a.txt");
  world.disk.cutPower();
  fs.rmSync(join(slot, "mount"));
  const { rescued, doubts } = await gc(world);
  expect(changesOf(world, rescued[0].proposal_ref)).toBe("M a.txt");
  expect(doubts.at(-1).message).toContain("lib/c.txt, src/c.txt");
});

test("a session goes on after a power cut, with the work that it had saved", async () => {
  const world = await setUp({ onDisk: true });
  await world.run([bash("echo first >first.txt"), done()]);
  await killedAfter(world, "echo second >second.txt; sync second.txt", ["--continue"]);
  world.disk.cutPower();
  const { status, stderr, stdout } = await world.run([done()], { args: ["--continue"] });
  expect(status, stderr).toBe(0);
  const [ref] = stdout.match(/(?<=are saved as )[\w/]+/);
  expect(["first.txt", "second.txt"].map((name) => world.git("show", `${ref}:${name}`))).toEqual(["first", "second"]);
});

test("a pooled worktree, its lent files and an extension's copy are made again after a remount", async () => {
  const world = await setUp({ onDisk: true });
  world.write({ ".gitignore": "node_modules\n", "node_modules/x/index.js": "lent\n" });
  world.write({ [join(world.data, "extensions/one.js")]: "export default () => {};\n" });
  world.disk.sync();
  await world.run([done()]);
  world.disk.cutPower();
  const { results, result, stdout } = await world.run([bash("cat a.txt node_modules/x/index.js"), done()]);
  expect(JSON.stringify(results)).toContain("one\\nlent");
  expect(stdout).not.toContain("one.js");
  expect(result.proposal_ref).toBeNull();
});

test("after a mere kill, files that the agent emptied are its changes, and leftover locks block nothing", async () => {
  const world = await setUp();
  const slot = await killedAfter(world, ": >a.txt; touch empty.txt; rm src/c.txt");
  const ref = `refs/proffer/agent/${slot.split("/").at(-1)}`;
  const leftovers = [`.git/${ref}.lock`, join(slot, "tree.index.lock"), join(slot, "objects/pack/pack-1.keep")];
  world.write(Object.fromEntries(leftovers.map((path) => [path, ""])));
  expect((await gc(world)).doubts).toBeUndefined();
  expect(changesOf(world, ref)).toBe("M a.txt\nA empty.txt\nD src/c.txt");
});

test.for([
  ["empty", () => ""],
  ["another run's", (text) => JSON.stringify({ ...JSON.parse(text), runId: "earlier", delivered: true })],
])("a worktree whose run.json is %s is kept, and blocks nothing", async ([, damage]) => {
  const world = await setUp();
  const slot = await killedAfter(world, "echo edit >a.txt");
  fs.writeFileSync(join(slot, "run.json"), damage(fs.readFileSync(join(slot, "run.json"), "utf8")));
  expect((await world.run([done()], { args: ["--continue"] })).status).toBe(0);
  const { kept, removed } = await gc(world);
  expect([kept[0].reason, removed.length]).toEqual([expect.stringContaining("run.json is lost"), 1]);
  expect(fs.readFileSync(join(slot, "tree/a.txt"), "utf8")).toBe("edit\n");
});

test("a torn ref and zeros in the session's file do not block the next run", async () => {
  const world = await setUp();
  const slot = await killedAfter(world, "echo edit >a.txt");
  const runId = slot.split("/").at(-1);
  world.write({ [`.git/refs/proffer/pin/${runId}`]: "", [`.git/refs/proffer/agent/${runId}`]: `${"1".repeat(40)}\n` });
  const [{ path }] = JSON.parse((await world.proffer(["agent", "sessions", "list", "--json"])).stdout);
  fs.appendFileSync(path, `${"\0".repeat(100)}"}\n`);
  const { status, stderr } = await world.run([done()], { args: ["--continue"] });
  expect(status, stderr).toBe(0);
  expect(changesOf(world, `refs/proffer/agent/${runId}`)).toBe("M a.txt");
  world.git("fsck", "--strict", "--no-dangling");
});

test("a run is rescued into its moved repository from a moved data folder, and not into a clone", async () => {
  const world = await setUp();
  world.write({ "b.txt": "dirty\n" });
  await killedAfter(world, "echo edit >a.txt");
  const [moved, data] = [join(world.dir, "moved"), join(world.dir, "data")];
  fs.renameSync(world.repo, moved);
  fs.renameSync(world.data, data);
  world.env.PROFFER_HOME = data;
  world.exec("git", ["clone", "-q", moved, world.repo], { cwd: world.dir });
  expect((await gc(world)).kept[0].reason).toContain("If it was moved");
  const { rescued } = await gc(world, { cwd: moved });
  expect(world.proposals()).toEqual([]);
  expect(world.git("-C", moved, "show", "--format=", "--name-only", rescued[0].proposal_ref)).toBe("a.txt");
  expect(world.git("-C", moved, "for-each-ref", "refs/proffer/pin")).toBe("");
});

test("gc makes room on a full disk before it rescues", async () => {
  const world = await setUp({ onDisk: true });
  await killedAfter(world, 'echo edit >a.txt; head -c 2000000 /dev/zero >"$TMPDIR/junk"');
  world.disk.sync();
  world.disk.fill({ bytes: 0 });
  const { rescued, kept } = await gc(world);
  expect(kept).toEqual([]);
  expect(changesOf(world, rescued[0].proposal_ref)).toBe("M a.txt");
});

test("gc frees dropped work, stale pins and stale sockets, and keeps what a session can return to", async () => {
  const world = await setUp();
  const refs = () => world.git("for-each-ref", "--format=%(refname)", "refs/proffer");
  await world.run([bash("echo applied >a.txt"), done()]);
  await world.proffer(["agent", "apply", "last"]);
  await world.proffer(["agent", "proposals", "drop", "last"]);
  await world.run([bash("echo stands >b.txt"), done()], { args: ["--continue"] });
  const needed = refs();
  await world.run([bash("echo unwanted >c.txt"), done()]);
  const blob = world.git("rev-parse", `${world.proposals().at(-1)}:c.txt`);
  await world.proffer(["agent", "proposals", "drop", "last"]);
  world.git("update-ref", "refs/proffer/pin/gone", "HEAD");
  const socket = join(world.data, "sockets", "gone.sock");
  world.write({ [socket]: "" });
  await gc(world);
  expect([refs(), fs.existsSync(socket)]).toEqual([needed, false]);
  world.git("gc", "-q", "--prune=now");
  expect(() => world.git("cat-file", "-e", blob)).toThrow();
  expect((await world.run([done()], { args: ["--continue"] })).status).toBe(0);
});

test("the first run after a power cut removes a pin that was left empty", async () => {
  const world = await setUp();
  world.write({ ".git/refs/proffer/pin/torn": "" });
  expect((await world.run([done()])).status).toBe(0);
  world.git("fsck", "--strict", "--no-dangling");
});

test("a stash is rescued after a power cut that took the baseline which it lies on", async () => {
  const world = await setUp({ onDisk: true });
  world.write({ "b.txt": "dirty\n" });
  await killedAfter(world, "echo edit >a.txt; git stash -q; find .git a.txt -type f -exec sync {} +");
  world.disk.cutPower();
  const { rescued } = await gc(world);
  expect(rescued.map(({ proposal_ref }) => changesOf(world, proposal_ref))).toEqual(["M a.txt"]);
});

test("a run whose data folder is deleted ends with an error", async () => {
  const world = await setUp();
  const remove = () => {
    fs.rmSync(world.data, { recursive: true });
    return bash("echo again");
  };
  const { status, result, events } = await world.run([bash("echo edit >a.txt"), remove, done()]);
  expect([status, result.proposal_ref]).toEqual([3, null]);
  expect(events.find(({ type }) => type === "error").message).toContain("was deleted or moved");
});

test("a follow-up that says done and changes no file is told apart from the rescued proposal, which stays partial", async () => {
  const world = await setUp();
  await killedAfter(world, "echo edit >>a.txt");
  const listed = async () => JSON.parse((await world.proffer(["proposals", "--json"])).stdout)[0].verdict;
  const follow = (reply) => {
    world.gateway.script = [reply];
    return world.proffer(["-p", "Go on", "--continue"]);
  };
  const asked = await follow(done());
  expect([asked.status, await listed()]).toEqual([0, "partial"]);
  expect(asked.stdout).toContain("verdict:  partial");
  expect(asked.stderr).toContain("note: No file changed, so the proposal is still partial.");
  const completed = await follow(say("Title: Edit a\nStatus: done\n\nCompletes: earlier work"));
  expect([completed.status, await listed()]).toEqual([0, "done"]);
  expect(completed.stdout + completed.stderr).not.toContain("partial");
});

test.for(["gc", "--continue"])(
  "%s says that a killed run's worktree was deleted, and keeps its proposal",
  async (way) => {
    const world = await setUp();
    const first = await world.run([bash("echo saved >a.txt"), done()]);
    const slot = await killedAfter(world, "echo unsaved >b.txt", ["--continue"]);
    fs.rmSync(join(slot, "tree"), { recursive: true });
    const gone = "was deleted, so any changes that the run had not saved are gone";
    if (way === "gc")
      expect(await gc(world)).toMatchObject({ kept: [], doubts: [{ message: expect.stringContaining(gone) }] });
    const next = await world.run([bash("echo more >c.txt"), done()], { args: ["--continue"] });
    expect(next.status, next.stderr).toBe(0);
    expect(next.stdout.includes(gone)).toBe(way !== "gc");
    expect(changesOf(world, first.result.proposal_ref)).toBe("M a.txt");
    expect(changesOf(world, next.result.proposal_ref)).toBe("M a.txt\nA c.txt");
  },
);
