/** Checks that a follow-up keeps what the session proposed earlier in its pull request. */
import { ProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import { type Change, diffTrees, sameEntry } from "../git/trees.ts";
import { trailerOf } from "../proposal/message.ts";
import { appliedPrefix, type ProposalHead } from "../proposal/refs.ts";
import { mergeEntry } from "../proposal/three-way.ts";
import { howToBuildOn, type RemoteBranch } from "./branch.ts";

export type Work = Pick<ProposalHead, "commit" | "message" | "time">;

export const differing = async (git: Git, from: string, to: string): Promise<Set<GitPath>> =>
  new Set((await diffTrees(git, from, to)).map(({ path }) => path));

const runOf = ({ message }: Work): string => trailerOf(message, "Run") ?? "";

/** Parses a `listing` of "commit time message\0" and keeps the commits that the sessions made before `proposal`. */
function earlierWork(listing: string, proposal: ProposalHead, sessions: ReadonlySet<string>): Work[] {
  return [...listing.matchAll(/(\w+) (\d+) ([^\0]*)\0/g)]
    .map(([, commit = "", time, message = ""]) => ({ commit, message, time: Number(time) * 1000 }))
    .filter((work) => sessions.has(trailerOf(work.message, "Session") ?? "") && runOf(work) < proposal.runId);
}

/** Lists what the sessions proposed before `proposal` and the user applied, oldest first. */
export async function appliedBefore(git: Git, proposal: ProposalHead, sessions: ReadonlySet<string>): Promise<Work[]> {
  if (sessions.size === 0) return [];
  const format = "--format=%(objectname) %(committerdate:unix) %(contents)%00";
  return earlierWork(await git.text(["for-each-ref", format, appliedPrefix]), proposal, sessions);
}

/** Tells whether `commit` has a change that `work` made. The answer is undefined if those lines conflict. */
async function holds(git: Git, commit: string, work: Work): Promise<(change: Change) => Promise<boolean | undefined>> {
  const others = new Map((await diffTrees(git, work.commit, commit)).map(({ path, after }) => [path, after]));
  return async (change) => {
    const ours = others.get(change.path);
    if (ours === undefined) return true;
    const entry = await mergeEntry(git, ours, change);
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
  destination: RemoteBranch,
  { proposal, pinned, commit }: { proposal: ProposalHead; pinned: string; commit: string },
  sessions: ReadonlySet<string>,
): Promise<void> {
  const { tips, branch } = destination;
  const { git } = destination.repository;
  const tip = tips.branches.get(branch);
  if (!tip) return;
  const shared = await git.lookUp(["merge-base", commit, tip]);
  const atRisk = await differing(git, shared ?? pinned, tip);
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
      // Only the latest change to a path counts, because the agent may have undone an earlier one.
      if (!atRisk.delete(change.path)) continue;
      const committed = committedSince.has(change.path);
      if (uncommitted.has(change.path) && !committed) continue;
      if (!((await inPinned(change)) ?? committed) && !(await inCommit(change))) lost.add(change.path);
    }
  }
  if (lost.size === 0) return;
  const message = `The branch ${branch} has earlier work that this proposal would take out of it: ${someOf([...lost].sort().map(showPath))}.`;
  throw new ProfferError("refused", message, howToBuildOn(destination));
}
