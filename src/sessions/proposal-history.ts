/** Works out which of a session's earlier changes a worktree has to be given. */

import { together } from "../base/concurrency.ts";
import type { Git } from "../git/git.ts";
import { readRefs } from "../git/refs.ts";
import { type Repository, resolveCommit } from "../git/repository.ts";
import { type Change, changesBeyond } from "../git/trees.ts";
import { wasApplied } from "../proposal/applied.ts";
import { appliedPrefix, appliedRef, type ProposalName, proposalRef } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import type { Checkpoint, SessionRecord } from "./records.ts";

const nameOf = (runId: string, commit: string): ProposalName => ({ ref: proposalRef(runId), runId, commit });

/** The proposal of the branch's last run that got as far as having files. Null if it made none, or that was dropped. */
export async function lastProposal(git: Git, branch: readonly SessionRecord[]): Promise<ProposalName | null> {
  for (const record of branch.toReversed()) {
    if (record.type !== "run" && record.type !== "checkpoint") continue;
    const { status, stdout } = await git.attempt([
      "rev-parse",
      "-q",
      "--verify",
      `${proposalRef(record.run_id)}^{commit}`,
    ]);
    if (status === 0) return nameOf(record.run_id, stdout.toString().trim());
    if (record.type === "checkpoint") return null;
  }
  return null;
}

/** The end of the branch, from the last run that was given no earlier changes. */
function lineOf(branch: readonly SessionRecord[]): SessionRecord[] {
  const start = branch.findLastIndex((record) => record.type === "run" && !record.carries);
  return branch.slice(Math.max(0, start));
}

/** The first of the earlier runs whose changes have come down to the branch's last run, `runId`. */
export function firstCarried(branch: readonly SessionRecord[], runId: string): string | undefined {
  const first = lineOf(branch).find((record) => record.type === "run")?.run_id;
  return first === runId ? undefined : first;
}

/**
 * A snapshot of `--base` lacks what the session has applied since. So the next run starts from the `applied` proposal,
 * unless the base has moved on, as HEAD does when the user commits.
 */
export async function baseAfter(repository: Repository, base: string, applied: string): Promise<string> {
  const named = await resolveCommit(repository, base);
  const { status } = await repository.git.attempt(["merge-base", "--is-ancestor", named, applied]);
  return status === 0 ? applied : named;
}

/** The latest applied version among those that grew into the branch's last proposal. */
async function lastApplied(git: Git, branch: readonly SessionRecord[]): Promise<ProposalName | undefined> {
  const line = lineOf(branch);
  const runIds = new Set(line.flatMap((record) => (record.type === "run" ? record.run_id : [])));
  const tips = await readRefs(git, [...runIds].map(proposalRef));
  const versions = [...runIds].flatMap((runId) => {
    const saved = line.flatMap(
      (record) => (record.type === "checkpoint" && record.run_id === runId && record.commit) || [],
    );
    return [...saved, tips.get(proposalRef(runId)) ?? []].flat().map((commit) => nameOf(runId, commit));
  });
  const applied = await readRefs(git, [appliedPrefix]);
  return versions.findLast((version) => applied.has(appliedRef(version)));
}

/** What the session's last proposal holds beyond any earlier one that the user has applied in the meantime. */
export async function unappliedChanges(git: Git, branch: readonly SessionRecord[]): Promise<Change[]> {
  const last = await lastProposal(git, branch);
  if (!last || (await wasApplied(git, last))) return [];
  const [{ changes }, applied] = await together([readProposal(git, last), lastApplied(git, branch)]);
  return applied ? changesBeyond(changes, (await readProposal(git, applied)).changes) : changes;
}

/**
 * The steps from the files of now back to those at the end of `earlier`: undo the present proposal and every one that
 * was applied since, then redo the one of that time. The user's own edits are in none of them, and so they stay.
 */
export async function stepsBack(
  git: Git,
  all: readonly SessionRecord[],
  earlier: readonly SessionRecord[],
): Promise<Change[][]> {
  const changesAt = async ({ run_id, commit }: Checkpoint): Promise<Change[]> =>
    commit ? (await readProposal(git, nameOf(run_id, commit))).changes : [];
  const checkpoints = all.filter((record) => record.type === "checkpoint");
  const target = earlier.findLast((record) => record.type === "checkpoint");
  const lastOfRuns = new Map(
    checkpoints.slice(target ? checkpoints.indexOf(target) : 0).map((one) => [one.run_id, one]),
  );
  const steps: Change[][] = [];
  for (const checkpoint of [...lastOfRuns.values()].reverse()) {
    const { run_id, commit } = checkpoint;
    const inFiles = checkpoint === checkpoints.at(-1) || (commit && (await wasApplied(git, nameOf(run_id, commit))));
    if (inFiles)
      steps.push(
        (await changesAt(checkpoint)).map(({ path, before, after }) => ({ path, before: after, after: before })),
      );
  }
  return target ? [...steps, await changesAt(target)] : steps;
}
