/** Moves the agent's changes from a baseline onto the pinned commit, so that no uncommitted file is in their history. */
import { ProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { readBlobs } from "../git/blobs.ts";
import { editTree } from "../git/edit-tree.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import { type Change, commitTree, diffTrees, type Entry, gitlinkMode, isRegular, sameEntry } from "../git/trees.ts";
import { trailerOf } from "../proposal/message.ts";
import { appliedPrefix, type ProposalHead } from "../proposal/refs.ts";
import { mergeText } from "../proposal/three-way.ts";
import { type Destination, howToBuildOn } from "./branch.ts";
import { findCopies } from "./copies.ts";
import type { LentFile } from "./lent.ts";

type Work = Pick<ProposalHead, "commit" | "message" | "time">;

function dependence(what: string, wayOut = "--base HEAD"): ProfferError {
  const hint = `Commit and push what it needs, then run the task again; or run it with ${wayOut}.`;
  return new ProfferError(
    "refused",
    `The change depends on uncommitted work, which is never published: ${what}.`,
    hint,
  );
}

/** What the change makes of `ours`; undefined for a conflict. */
async function merged(git: Git, ours: Entry | null, { before, after }: Change): Promise<Entry | null | undefined> {
  if (sameEntry(ours, before) || sameEntry(ours, after)) return after;
  if (!isRegular(ours) || !isRegular(before) || !isRegular(after)) return undefined;
  const mode = before.mode === after.mode ? ours.mode : after.mode;
  if (before.oid === after.oid) return { mode, oid: ours.oid };
  if (before.oid === ours.oid) return { mode, oid: after.oid };
  const blobs = await readBlobs(git, [ours.oid, before.oid, after.oid]);
  const [own, base, theirs] = [ours, before, after].map(({ oid }) => blobs.get(oid));
  const text = own && base && theirs && (await mergeText(git, own, base, theirs));
  return text ? { mode, oid: await git.text(["hash-object", "-w", "--stdin"], text) } : undefined;
}

/** The same work always gives the same commit. `parent` itself, if that has all of it. */
async function replay(
  git: Git,
  work: Work,
  parent: string,
  lent: readonly LentFile[],
  matters: (path: GitPath) => boolean,
): Promise<string> {
  const baseline = await git.text(["rev-parse", `${work.commit}^`]);
  const changes = (await diffTrees(git, baseline, work.commit)).filter(({ path }) => matters(path));
  const submodule = changes.find(({ after }) => after?.mode === gitlinkMode);
  if (submodule) {
    const message = `The proposal changes the submodule ${showPath(submodule.path)}, which is another repository.`;
    throw new ProfferError("refused", message, "Apply it, then commit and push in the submodule first.");
  }
  const uncommitted = await diffTrees(git, parent, baseline);
  const inParent = new Map(uncommitted.map(({ path, before }) => [path, before]));
  const edits = new Map<GitPath, Entry | null>();
  const conflicts: GitPath[] = [];
  for (const change of changes) {
    const ours = inParent.get(change.path);
    const entry = await merged(git, ours === undefined ? change.before : ours, change);
    if (entry === undefined) conflicts.push(change.path);
    else edits.set(change.path, entry);
  }
  const tree = await editTree(git, await git.text(["rev-parse", `${parent}^{tree}`]), [...edits]);
  const outgoing = await diffTrees(git, parent, tree);
  // A new file pushes out a folder of that name which only the user has removed, and the other way round.
  conflicts.push(...outgoing.flatMap(({ path }) => (edits.has(path) ? [] : path)));
  if (conflicts.length > 0) throw dependence(someOf(conflicts.map(showPath)));
  const copies = await findCopies(git, parent, uncommitted, lent, outgoing);
  if (copies.length > 0) {
    const pairs = someOf(copies.map(([from, to]) => `${showPath(from)} (in ${showPath(to)})`));
    const ignored = copies.some(([from]) => lent.some(({ path }) => path === from));
    throw dependence(pairs, ignored ? "--no-lend" : undefined);
  }

  if (outgoing.length === 0) return parent;
  if (baseline === parent && matters === everything) return work.commit;
  const date = `@${work.time / 1000} +0000`;
  return commitTree(git.with({ GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }), tree, parent, work.message);
}

const everything = (): boolean => true;

const differing = async (git: Git, from: string, to: string): Promise<Set<GitPath>> =>
  new Set((await diffTrees(git, from, to)).map(({ path }) => path));

const runOf = ({ message }: Work): string => trailerOf(message, "Run") ?? "";

/** Those in a `listing` of "commit time message\0" that the sessions made before `proposal`. */
function earlierWork(listing: string, proposal: ProposalHead, sessions: ReadonlySet<string>): Work[] {
  return [...listing.matchAll(/(\w+) (\d+) ([^\0]*)\0/g)]
    .map(([, commit = "", time, message = ""]) => ({ commit, message, time: Number(time) * 1000 }))
    .filter((work) => sessions.has(trailerOf(work.message, "Session") ?? "") && runOf(work) < proposal.runId);
}

/** What the sessions proposed before `proposal` and the user applied, oldest first. */
async function appliedBefore(git: Git, proposal: ProposalHead, sessions: ReadonlySet<string>): Promise<Work[]> {
  if (sessions.size === 0) return [];
  const format = "--format=%(objectname) %(committerdate:unix) %(contents)%00";
  return earlierWork(await git.text(["for-each-ref", format, appliedPrefix]), proposal, sessions);
}

/**
 * The commit to push. A proposal holds only what is not applied yet, so that a pull request would lose its earlier
 * changes: those of the `published` sessions that are applied but still uncommitted go underneath, a commit each.
 */
export async function transplant(
  git: Git,
  proposal: ProposalHead,
  pinned: string,
  published: ReadonlySet<string>,
  lent: readonly LentFile[],
): Promise<string> {
  let parent = pinned;
  for (const work of await appliedBefore(git, proposal, published)) {
    const uncommitted = await differing(git, pinned, `${proposal.commit}^`);
    const committedSince = await differing(git, trailerOf(work.message, "Base") ?? pinned, pinned);
    parent = await replay(git, work, parent, lent, (path) => uncommitted.has(path) && !committedSince.has(path));
  }
  const commit = await replay(git, proposal, parent, lent, everything);
  if (commit === parent) throw dependence("without that work, it changes nothing that git stores");
  return commit;
}

/** Tells whether `commit` has a change that `work` made. Undefined if it has something else in those lines. */
async function holds(git: Git, commit: string, work: Work): Promise<(change: Change) => Promise<boolean | undefined>> {
  const others = new Map((await diffTrees(git, work.commit, commit)).map(({ path, after }) => [path, after]));
  return async (change) => {
    const ours = others.get(change.path);
    if (ours === undefined) return true;
    const entry = await merged(git, ours, change);
    return entry === undefined ? undefined : sameEntry(entry, ours);
  };
}

/** Whether `work` is the run of `earlier`, or was given its changes. Run ids sort by time. */
function grewFrom(work: Work, earlier: Work): boolean {
  return (trailerOf(work.message, "Carries") ?? runOf(work)) <= runOf(earlier) && runOf(earlier) <= runOf(work);
}

/**
 * Moving the branch to `commit` must not take published work out of the pull request without anyone deciding so. That
 * happens to work that was dropped, and to work that was applied but is neither committed nor among the run's files.
 */
export async function refuseLosing(
  { repository: { git }, remote, tips, branch }: Destination,
  { proposal, pinned, commit }: { proposal: ProposalHead; pinned: string; commit: string },
  sessions: ReadonlySet<string>,
): Promise<void> {
  const tip = tips.branches.get(branch);
  if (!tip) return;
  const shared = (await git.attempt(["merge-base", commit, tip])).stdout.toString().trim();
  const atRisk = await differing(git, shared || pinned, tip);
  const uncommitted = await differing(git, pinned, `${proposal.commit}^`);
  const lost = new Set<GitPath>();
  const applied = await appliedBefore(git, proposal, sessions);
  const replaced = await git.text(["rev-list", "--max-count=1000", "--format=%H %ct %B%x00", tip, `^${commit}`]);
  for (const work of earlierWork(replaced, proposal, sessions)) {
    if ([proposal, ...applied].some((later) => grewFrom(later, work))) continue;
    const [inPinned, inCommit] = [await holds(git, pinned, work), await holds(git, commit, work)];
    for (const change of await diffTrees(git, `${work.commit}^`, work.commit)) {
      if (atRisk.has(change.path) && !(await inPinned(change)) && !(await inCommit(change))) lost.add(change.path);
    }
  }
  for (const work of applied.reverse()) {
    const committedSince = await differing(git, trailerOf(work.message, "Base") ?? pinned, pinned);
    const [inPinned, inCommit] = [await holds(git, pinned, work), await holds(git, commit, work)];
    for (const change of await diffTrees(git, `${work.commit}^`, work.commit)) {
      // The latest change to a path speaks for it: the agent may have undone an earlier one.
      if (!atRisk.delete(change.path)) continue;
      const committed = committedSince.has(change.path);
      if (uncommitted.has(change.path) && !committed) continue;
      if (!((await inPinned(change)) ?? committed) && !(await inCommit(change))) lost.add(change.path);
    }
  }
  if (lost.size === 0) return;
  const message = `The branch ${branch} has earlier work that this proposal would take out of it: ${someOf([...lost].sort().map(showPath))}.`;
  throw new ProfferError("refused", message, howToBuildOn(remote, branch));
}
