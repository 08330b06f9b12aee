// What the sweeps interrupt. To sweep another operation, add an entry to `operations`:
//   prepare   makes the state that each case starts from, once, and returns facts for `check`
//   args      the command, and `replies` the model's side of it
//   phase     the name that its cases are counted under; a run's steps are divided into snapshot, work and delivery
//   faults    the names of those in faults.js that it meets
//   isStep    chooses among its steps by name, if not all are wanted
//   meets     says whether a fault is caused at a step, if another operation covers some of its cases
//   check     throws unless all is well after the fault, when there is room on the disks again
// Most can reuse `run` or `apply`. A check puts its costly part inside `rig.oncePerState`.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { fingerprint } from "../support/world.js";
import {
  checkApply,
  checkLanding,
  checkRecovery,
  checkRescuesClaims,
  checkResolve,
  checkRunsClaims,
  sessionOf,
} from "./checks.js";
import { changesOf, edits, largeEdit, makeCheckout, nextEdit, repliesFor, resolving, withChanges } from "./project.js";

const cuts = ["cut", "cut-uncommitted"];
const fullRepository = ["repo-bytes", "repo-inodes"];
const fullDisks = ["data-bytes", "data-inodes", ...fullRepository];
const killedGits = ["git-midway", "git-at-end"];
const signals = ["sigint", "sigterm"];
const task = ["-p", "Make the edits", "--json"];

async function runWhole(rig, some) {
  const ran = await rig.proffer(task, { replies: repliesFor(some) });
  assert.equal(ran.status, 0, ran.stderr);
}

const factsOf = ({ world }) => ({ checkout: world.fingerprint(), earlier: world.proposals() });

async function unused(rig) {
  await makeCheckout(rig.world);
  return factsOf(rig);
}

/** The pool has a worktree from before the user's second commit and uncommitted work. */
async function pooled(rig) {
  await makeCheckout(rig.world, () => runWhole(rig, [nextEdit]));
  return factsOf(rig);
}

const killedAfter = (some) => async (rig) => {
  const facts = await pooled(rig);
  const plan = { stopAt: `turn.${some.length + 2}`, onStep: (_, running) => running.killAll() };
  const { session_id, worktree } = sessionOf(await rig.proffer(task, { replies: repliesFor(some), ...plan }));
  return { ...facts, session: session_id, worktree };
};

const proposed = (some) => async (rig) => {
  const { world } = rig;
  await makeCheckout(world);
  await runWhole(rig, some);
  const [checkout, changes] = [world.fingerprint(), changesOf(some)];
  return { checkout, changes, applied: fingerprintWith(world, changes) };
};

/** The checkout's fingerprint with the changes, which are made by hand in a copy. */
function fingerprintWith(world, changes) {
  const copy = join(world.dir, "expected");
  world.exec("cp", ["-a", world.repo, copy]);
  for (const path of Object.keys(changes))
    if (changes[path] === null) world.exec("rm", ["-r", join(copy, dirname(path))]);
  for (const [path, content] of Object.entries(withChanges({}, changes))) world.write({ [join(copy, path)]: content });
  const found = fingerprint(copy);
  world.exec("rm", ["-rf", copy]);
  return found;
}

/** A run makes some 150 calls on files. Those that publish or sync something are steps of their own. */
const coarse = (name) => /^(git-|start-|turn|exit|rename|link|f(data)?sync)/.test(name);

/** Every second case recovers by `--resume`, and the others by a new run and `workspace gc`. */
const resumable = (session, { index }) => (index % 2 ? undefined : session);

const run = (prepare, some, { args = [], inherited = {} } = {}) => ({
  prepare,
  args: [...task, ...args],
  replies: repliesFor(some),
  isStep: coarse,
  async check(rig, ran, facts, step) {
    const { session_id = facts.session, worktree = facts.worktree } = sessionOf(ran) ?? {};
    const claims = checkRunsClaims(rig, ran, { edits: some, inherited });
    const allowed = { ...inherited, ...changesOf(some) };
    await checkRecovery(rig, { ...facts, ...claims, allowed, worktree, session: resumable(session_id, step) });
  },
});

const rescue = (prepare) => ({
  prepare,
  args: ["workspace", "gc", "--json"],
  phase: "rescue",
  isStep: coarse,
  async check(rig, ran, facts, step) {
    const made = changesOf(edits);
    checkRescuesClaims(rig, ran, made);
    // The killed run's files had reached the disk, so no fault excuses losing one of them.
    const saved = withChanges({}, made);
    await checkRecovery(rig, { ...facts, allowed: made, made, saved, session: resumable(facts.session, step) });
  },
});

const apply = (some) => ({
  prepare: proposed(some),
  args: ["agent", "apply", "last"],
  phase: "apply",
  check: checkApply,
});

/** `goal` gives the changes that the files have in the end, and `start` what the user does first. */
const landing = (args, { goal, start, commits }) => ({
  async prepare(rig) {
    const { world } = rig;
    await makeCheckout(world);
    world.sh("git config user.name Owner && git config user.email owner@example.com");
    await runWhole(rig, edits);
    const wanted = fingerprintWith(world, changesOf(goal));
    if (start) assert.equal((await rig.proffer(start)).status, 0);
    return { checkout: world.fingerprint(), wanted, args, committed: commits && Object.keys(changesOf(goal)).sort() };
  },
  args,
  phase: "landing",
  isStep: coarse,
  faults: [...cuts, ...fullRepository, ...killedGits, "sigint"],
  check: checkLanding,
});

const resolve = {
  async prepare(rig) {
    await makeCheckout(rig.world);
    await runWhole(rig, edits);
    rig.world.write({ "edited.txt": "the user's edit\n" });
    const [ref] = rig.world.proposals();
    return { checkout: rig.world.fingerprint(), ref, commit: rig.world.git("rev-parse", ref) };
  },
  args: ["resolve", "last", "--json"],
  replies: resolving,
  phase: "resolve",
  isStep: coarse,
  faults: ["cut", "data-bytes", "git-at-end"],
  check: checkResolve,
};

/** Of a call that is made for each of many files, it keeps the first two and every 250th. */
function thinned(name) {
  const number = Number(name.split(".")[1] ?? 1);
  return number <= 2 || number % 250 === 0;
}

export const operations = {
  "first-run": {
    ...run(unused, edits),
    faults: [...cuts, ...fullDisks, ...killedGits],
    // After the snapshot it takes the steps of a pooled run, but has less on the disk for a power cut to leave.
    meets: (fault, { phase }) => phase === "snapshot" || cuts.includes(fault),
  },
  "pooled-run": { ...run(pooled, edits), faults: [...cuts, ...fullDisks, ...killedGits] },
  "large-run": {
    ...run(pooled, [largeEdit]),
    faults: ["cut", ...fullRepository, ...killedGits],
    isStep: (name) => /^(git-(index-pack|update-ref)|turn|exit)/.test(name),
  },
  continue: {
    ...run(killedAfter(edits.slice(0, 2)), edits.slice(2), {
      args: ["--continue"],
      inherited: changesOf(edits.slice(0, 2)),
    }),
    phase: "--continue",
    faults: ["git-at-end"],
  },
  rescue: { ...rescue(killedAfter(edits)), faults: [...cuts, ...fullDisks, ...killedGits] },
  "rescue-after-reboot": {
    ...rescue(async (rig) => ({ ...(await killedAfter(edits)(rig)), rebooted: true })),
    faults: [...cuts, "data-bytes", ...killedGits],
  },
  apply: { ...apply(edits), faults: [...cuts, ...fullDisks, ...killedGits, ...signals] },
  "partial-apply": landing(["apply", "last", "--only", "edited.txt", "--only", "old"], { goal: [edits[0]] }),
  commit: landing(["apply", "last", "--commit"], { goal: edits, commits: true }),
  undo: landing(["undo"], { goal: [], start: ["apply", "last"] }),
  resolve,
  "large-apply": { ...apply([edits[0], largeEdit]), faults: ["cut", ...fullRepository, "sigint"], isStep: thinned },
};
