// What must hold after a fault. The first line of each failure names the rule, and the rest gives the details.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { changesOf, edits, nextEdit, repliesFor, resolving, userFiles, withChanges } from "./project.js";

function must(holds, rule, ...details) {
  if (!holds) throw new Error([rule, ...details].join("\n"));
}

const sha1 = (content) => createHash("sha1").update(content).digest("hex");
const blobId = (content) => (content === null ? undefined : sha1(`blob ${Buffer.byteLength(content)}\0${content}`));
const mapValues = (object, map) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
const differing = (one, other) => Object.keys({ ...one, ...other }).filter((key) => one[key] !== other[key]);
const pick = (object, wanted) => Object.fromEntries(Object.entries(object).filter(([name]) => wanted(name)));
const outsideGit = (fingerprint) => pick(fingerprint, (name) => !name.startsWith(".git/"));
const some = (paths) => paths.slice(0, 8).join(" ");
const contentAt = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null);

export const eventsOf = ({ stdout }) =>
  stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
export const resultOf = (ran) => eventsOf(ran).find(({ type }) => type === "result");
export const sessionOf = (ran) => eventsOf(ran).find(({ type }) => type === "session");
/** What a run told the user, apart from the tools' calls and results. */
const wordsOf = (ran) =>
  ran.stderr + JSON.stringify(eventsOf(ran).filter(({ type }) => /notice|error|result/.test(type)));

function treeOf(world, revision) {
  const entries = world.git("ls-tree", "-r", revision).split("\n");
  return Object.fromEntries(entries.map((entry) => entry.replace("100644 blob ", "").split("\t").reverse()));
}

/** Reads a proposal, which must lie on the user's files and hold none but the `allowed` changes. */
function readProposal(world, ref, allowed) {
  const [baseline, tree] = [treeOf(world, `${ref}^`), treeOf(world, ref)];
  const wrong = differing(baseline, mapValues(userFiles, blobId));
  must(wrong.length === 0, "a proposal's baseline is not the user's files", some(wrong));
  const foreign = differing(baseline, tree).filter(
    (path) => !(path in allowed) || tree[path] !== blobId(allowed[path]),
  );
  const patch = foreign.length > 0 ? world.git("show", ref, "--", ...foreign.slice(0, 2)).slice(0, 1500) : "";
  must(foreign.length === 0, "a proposal holds a change that the agent did not make", some(foreign), patch);
  return tree;
}

const missingFrom = (tree, changes) =>
  Object.keys(changes).filter((path) => tree?.[path] !== blobId(changes[path]) || !tree);

function checkCheckout(world, expected, part = (fingerprint) => fingerprint) {
  const changed = differing(part(world.fingerprint()), part(expected));
  must(changed.length === 0, "the checkout or its .git has changed", some(changed));
}

function checkRepository(world, expected) {
  checkCheckout(world, expected);
  const left = fs.readdirSync(world.path(".git"), { recursive: true }).filter((name) => /\.(lock|keep)$/.test(name));
  must(left.length === 0, "a .lock or .keep file is left in the repository", some(left));
  const complaints = world.sh("git fsck --strict --no-dangling --no-progress 2>&1 || echo failed");
  must(complaints === "", "git fsck complains", complaints);
}

/** The files that the agent found at its first turn, if it could list them. */
function checkSeen({ results: [listing = ""] }, files, who) {
  if (!listing.includes("all-listed")) return false;
  const seen = Object.fromEntries([...listing.matchAll(/^(\w{40}) {2}\.\/(.+)$/gm)].map(([, id, path]) => [path, id]));
  const wrong = differing(
    seen,
    mapValues(
      pick(files, (path) => !path.startsWith("many/")),
      sha1,
    ),
  );
  must(wrong.length === 0, `${who} sees the wrong files`, some(wrong));
  return true;
}

/** An exit code must be one of `expected`, and a failure must name its cause in words. */
function checkEnding(ran, expected) {
  if (ran.status === "SIGKILL") return;
  must(expected.includes(ran.status), `the exit code is ${ran.status}`, ran.stderr);
  must(!/^\s+at .*:\d+:\d+\)?$/m.test(ran.stderr), "it ends with a stack trace", ran.stderr);
  if (ran.status === 3 || ran.status === 4) must(/\S/.test(ran.output), "it fails without a word");
}

async function runNext(rig, args = []) {
  const ran = await rig.proffer(["-p", "The next task", "--json", ...args], { replies: repliesFor([nextEdit]) });
  return { ...ran, rejections: [...rig.world.gateway.rejections] };
}

function checkNextWorked(next) {
  must(next.status === 0, "the next run fails", `exit ${next.status}`, next.stderr);
  must(next.rejections.length === 0, "the next run sends a request that is rejected", ...next.rejections);
  must(next.results[0]?.includes("all-listed"), "the next run cannot list its files", next.results[0]);
}

/** What a run claimed must be true at once, before any rescue. Returns the changes that it is known to have made. */
export function checkRunsClaims({ world }, ran, { edits, inherited = {} }) {
  checkEnding(ran, [0, 3]);
  checkSeen(ran, withChanges(userFiles, inherited), "the run");
  const made = { ...inherited, ...changesOf(edits.filter((edit, at) => edit.succeeded(ran.results[at + 1] ?? ""))) };
  const ref = resultOf(ran)?.proposal_ref;
  const saysSaved = /work is saved/i.test(wordsOf(ran)) && ran.results.length > 0;
  if (ran.status !== 0 && !ref && !saysSaved) return { made, saved: {} };
  must(!ref || world.proposals().includes(ref), "the proposal that was reported is not there", ref);
  const missing = missingFrom(ref && readProposal(world, ref, { ...inherited, ...changesOf(edits) }), made);
  must(missing.length === 0, "it reports work as saved that is not", some(missing), wordsOf(ran));
  return { made, saved: made };
}

/** What a `workspace gc --json` claimed must be true at once. Returns the changes that it reported as saved. */
export function checkRescuesClaims({ world }, ran, made) {
  checkEnding(ran, [0, 3]);
  if (ran.status !== 0) return {};
  const { rescued, kept } = JSON.parse(ran.stdout);
  if (rescued.length === 0 && kept.length > 0) return {};
  const ref = rescued[0]?.proposal_ref;
  must(world.proposals().includes(ref), "gc neither rescues the work nor says that it kept it", ran.output);
  const missing = missingFrom(readProposal(world, ref, made), made);
  must(missing.length === 0, "it reports work as saved that is not", some(missing), ran.output);
  return made;
}

/** Runs `workspace gc`, which must leave nothing but a worktree that it takes for a starting run's. */
async function collect(rig) {
  const gc = await rig.proffer(["workspace", "gc", "--json"]);
  must(gc.status === 0, "gc fails afterwards", gc.output);
  const kept = JSON.parse(gc.stdout).kept.filter(({ reason }) => !/is starting/.test(reason));
  must(kept.length === 0, "gc cannot rescue a worktree afterwards", ...kept.map(({ reason }) => reason));
  return gc;
}

/**
 * Recovers as a user would, by `--resume` if `session` is given, and otherwise by a new run and `workspace gc`.
 * The agent may have made the `allowed` changes, is known to have `made` some, and was told that some are `saved`.
 */
export async function checkRecovery(rig, facts) {
  const { checkout, session, allowed, made, saved } = facts;
  checkCheckout(rig.world, checkout, outsideGit);
  const expectations = [Boolean(session), [allowed, made, saved].map(Object.keys)];
  await rig.oncePerState(expectations, () => recover(rig, facts));
}

async function recover(rig, { checkout, earlier, worktree, session, allowed, made, saved }) {
  const { world } = rig;
  // A power cut takes unsynced work with it. What is still whole on the disk must be rescued.
  const onDisk = (path) => (worktree && fs.existsSync(worktree) ? contentAt(join(worktree, path)) : undefined);
  const owed = rig.boot
    ? { ...pick(made, (path) => made[path] !== null && onDisk(path) === made[path]), ...saved }
    : made;
  // What the cut has emptied must be named, and so must a deletion that the rescue does not trust.
  const doubtful = Object.keys(made).filter((path) => onDisk(path) === (made[path] === null ? null : ""));

  let next = session && (await runNext(rig, ["--resume", session]));
  const resumed = next && !(rig.boot && next.status === 2 && /no session|unknown session/i.test(next.stderr));
  if (!resumed) next = await runNext(rig);
  checkNextWorked(next);
  const hasDeadRun = fs.readdirSync(join(world.data, "workspace", "runs")).length > 0;
  const gc = hasDeadRun && !resumed ? await collect(rig) : { output: "" };

  const nextRef = resultOf(next).proposal_ref;
  const refs = world.proposals();
  must(
    [...earlier, nextRef].every((ref) => refs.includes(ref)),
    "another run's proposal is gone",
  );
  const others = refs.filter((ref) => !earlier.includes(ref) && ref !== nextRef);
  const trees = others.map((ref) => readProposal(world, ref, allowed));
  const nextTree = readProposal(world, nextRef, { ...(resumed && allowed), ...nextEdit.changes });
  must(missingFrom(nextTree, nextEdit.changes).length === 0, "the next run's edit is not in its proposal");
  const carried = pick(allowed, (path) => nextTree[path] === blobId(allowed[path]));
  checkSeen(next, withChanges(userFiles, carried), "the next run");

  const holders = resumed ? [nextTree] : trees;
  const lost = (changes) =>
    [undefined, ...holders]
      .map((tree) => missingFrom(tree, changes))
      .sort((one, other) => one.length - other.length)[0];
  const told = wordsOf(next) + gc.output;
  must(lost(owed).length === 0, "work is lost", some(lost(owed)), told);
  const unnamed = lost(pick(made, (path) => doubtful.includes(path))).filter((path) => !told.includes(path));
  const messages = unnamed.length > 0 && others.length > 0 ? world.git("show", "-s", ...others) : "";
  must(
    // A long list ends with the number of the others.
    unnamed.every((path) => messages.includes(path)) || told.includes(` and ${unnamed.length} more`),
    "a rescue leaves work out without naming it",
    some(unnamed),
    told,
  );
  checkRepository(world, checkout);
}

/** `checkout` and `applied` are the fingerprints before and after a whole apply of `changes`. */
export async function checkApply(rig, ran, { checkout, applied, changes }, { index }) {
  const { world } = rig;
  checkEnding(ran, [0, 3, 4, 130, "SIGINT", "SIGTERM"]);
  const [now, before, after] = [world.fingerprint(), checkout, applied].map(outsideGit);
  const [isBefore, isAfter] = [before, after].map((state) => isDeepStrictEqual(now, state));
  if (ran.status === "SIGKILL") {
    const files = Object.keys({ ...userFiles, ...changes });
    const torn = files.filter((path) => now[path] !== before[path] && now[path] !== after[path]);
    must(torn.length === 0, "a file is neither as it was nor as proposed", some(torn));
  } else {
    const details = [`exit ${ran.status}`, ran.output];
    const state = [`not as before: ${some(differing(now, before))}`, `not as after: ${some(differing(now, after))}`];
    must(isBefore || isAfter, "the checkout is neither as it was nor wholly applied", ...state, ...details);
    const saysNothing = /nothing was applied/i.test(ran.output);
    const saysApplied = !saysNothing && /applied/i.test(ran.output);
    must(isAfter || (ran.status !== 0 && !saysApplied), "it reports an apply that did not happen", ...details);
    must(isBefore || (ran.status !== 4 && saysApplied), "it applied the proposal and does not say so", ...details);
  }
  const look = async () => {
    const next = await rig.proffer(["-p", "The next task", "--json"], { replies: repliesFor([]) });
    checkNextWorked({ ...next, rejections: world.gateway.rejections });
    const found = outsideGit(world.fingerprint());
    const isApplied = isDeepStrictEqual(found, after);
    must(isApplied || isDeepStrictEqual(found, before), "a run starts on a part of an apply", wordsOf(next));
    checkSeen(next, withChanges(userFiles, isApplied ? changes : {}), "the next run");
  };
  // After every second kill, a run comes before the next apply.
  const runsFirst = ran.status === "SIGKILL" && index % 2 === 0;
  await rig.oncePerState(runsFirst, async () => {
    if (runsFirst) await look();
    const again = await rig.proffer(["agent", "apply", "last"]);
    must(again.status === 0, "the next apply fails", again.output);
    checkCheckout(world, applied, outsideGit);
    if (!runsFirst) await look();
    checkRepository(world, applied);
  });
}

/** Checks a partial apply, a commit or an undo. `committed` lists the paths of the one commit that it has to make. */
export async function checkLanding(rig, ran, { checkout, wanted, args, committed }) {
  const { world } = rig;
  checkEnding(ran, [0, 3, 4, 130, "SIGINT"]);
  const [now, before, after] = [world.fingerprint(), checkout, wanted].map(outsideGit);
  const commits = () => Number(world.git("rev-list", "--count", "HEAD")) - 2;
  const staged = () => world.git("diff", "--cached", "--name-only");
  if (ran.status === "SIGKILL") {
    const files = Object.keys({ ...before, ...after }).filter((path) => path.endsWith(".txt"));
    const torn = files.filter((path) => now[path] !== before[path] && now[path] !== after[path]);
    must(torn.length === 0, "a file is neither as it was nor as it should be", some(torn));
    // Any git that is killed leaves these, and tells the user to remove them.
    if (committed) world.sh("rm -f .git/index.lock .git/HEAD.lock .git/refs/heads/main.lock");
  } else {
    const details = [`exit ${ran.status}`, ran.output];
    const isDone = isDeepStrictEqual(now, after) && commits() === (committed ? 1 : 0);
    must(isDone || (isDeepStrictEqual(now, before) && commits() === 0), "it is half done", ...details);
    const saysDone = ran.status === 0 || /It was (applied|undone), but/.test(ran.output);
    must(isDone === saysDone, "what it says is not what it did", ...details);
    must(staged() === "staged.txt" || /may still be staged/.test(ran.output), "the index has changed", ...details);
  }
  await rig.oncePerState(args, async () => {
    const again = await rig.proffer(args);
    must(again.status === 0 || (args[0] === "undo" && again.status === 64), "doing it again fails", again.output);
    checkCheckout(world, wanted, outsideGit);
    must(commits() === (committed ? 1 : 0) && staged() === "staged.txt", "HEAD or the index is wrong", staged());
    const inCommit = world.git("diff", "--name-only", "HEAD^!").split("\n");
    must(!committed || isDeepStrictEqual(inCommit, committed), "the commit holds the wrong files", some(inCommit));
    const complaints = world.sh("git fsck --strict --no-dangling --no-progress 2>&1 || echo failed");
    must(complaints === "", "git fsck complains", complaints);
  });
}

/** The conflicting proposal stays, none with markers is called done, and the conflict can still be resolved. */
export async function checkResolve(rig, ran, { checkout, ref, commit }) {
  const { world } = rig;
  checkEnding(ran, [0, 3]);
  checkCheckout(world, checkout, outsideGit);
  await rig.oncePerState("resolve", async () => {
    await collect(rig);
    must(world.git("rev-parse", ref) === commit, "the conflicting proposal has changed");
    for (const one of world.proposals()) {
      const isDone = /^Status: done/m.test(world.git("log", "-1", "--format=%B", one));
      must(!isDone || !world.git("show", `${one}:edited.txt`).includes("<<<<<<<"), "a proposal with markers is done");
    }
    const again = await rig.proffer(["resolve", "last", "Settle it", "--json"], { replies: resolving });
    must(again.status === 0, "resolving it again fails", again.output);
    const tree = treeOf(world, resultOf(again).proposal_ref);
    const missing = missingFrom(tree, { ...changesOf(edits), "edited.txt": "settled\n".repeat(3) });
    must(missing.length === 0, "work is lost", some(missing));
    checkRepository(world, checkout);
  });
}
