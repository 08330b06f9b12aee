/** Takes back the last apply of a checkout. */

import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { ancestorsOf, type GitPath, pathFrom, showPath, textOf } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, diffTrees, emptyTree } from "../git/trees.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { listObstacles, lockCheckout, writeAllOrNothing } from "./apply-checkout.ts";
import type { Journal } from "./apply-journal.ts";
import { planApply } from "./apply-plan.ts";
import { finishUnderLock } from "./apply-recovery.ts";
import { headOf } from "./committer.ts";
import { checkoutOf } from "./destination.ts";
import { joinSteps, reversed } from "./ledger.ts";
import { appliedPrefix, proposalRef } from "./refs.ts";
import { type UndoFacts, undoFolder, undoRecords } from "./undo-record.ts";

export interface UndoOptions {
  /** Checks whether the apply could be undone, and changes nothing. */
  check?: boolean;
  signal?: AbortSignal;
  notify?(message: string): void;
}

export interface Undone {
  /** The proposals of that apply, in its order. */
  refs: string[];
  outcome: "undone" | "would-undo";
  files: number;
}

const refusal = (why: string, hint: string): ProfferError =>
  new ProfferError("refused", `Nothing was undone: ${why}.`, hint);

function pendingIn(repository: Repository, writes: readonly Change[]): Change[] {
  const { pending, obstacles } = planApply(checkoutOf(repository), writes);
  if (obstacles.length === 0) return pending;
  throw refusal(`since the apply, ${listObstacles(obstacles)}`, "That work would be lost. Take it back first.");
}

/** Makes the journal's writes, which put back what an apply replaced, or none of them. The caller holds the lock. */
export async function takeBack(
  repository: Repository,
  journal: Journal,
  permissions: UndoFacts["permissions"],
  signal?: AbortSignal,
): Promise<void> {
  const modes = new Map(permissions);
  const writes = pendingIn(repository, journal.writes).map((write) => ({
    ...write,
    permissions: modes.get(write.path),
  }));
  await writeAllOrNothing(repository, { ...journal, writes, undoes: true }, signal);
}

/** Whether a submodule's HEAD has the file as the apply left it. */
async function isCommittedInSubmodule(repository: Repository, change: Change): Promise<boolean> {
  for (const folder of ancestorsOf(change.path).reverse()) {
    const submodule = await openSubmodule(repository, folder);
    if (!submodule) continue;
    const name = `HEAD:${textOf(pathFrom(folder, change.path))}`;
    return (await submodule.git.lookUp(["rev-parse", "--quiet", "--verify", name])) === (change.after?.oid ?? null);
  }
  return false;
}

async function refuseCommitted(repository: Repository, then: string | null, changes: readonly Change[]): Promise<void> {
  const { git } = repository;
  const now = await headOf(repository);
  const treeOf = async (commit: string | null): Promise<string> =>
    commit && (await git.lookUp(["cat-file", "-e", commit])) !== null ? commit : emptyTree(git);
  const moved = now === then ? [] : await diffTrees(git, await treeOf(then), await treeOf(now));
  const inHead = new Set(moved.map(({ path }) => path));
  const committed: GitPath[] = [];
  for (const change of changes) {
    if (inHead.has(change.path) || (await isCommittedInSubmodule(repository, change))) committed.push(change.path);
  }
  if (committed.length === 0) return;
  const why = `these files were committed since the apply: ${someOf(committed.map(showPath))}`;
  throw refusal(why, "Take the commits back with `git revert`, or with `git reset` and then `proffer undo`.");
}

export async function undoLastApply(repository: Repository, { check, signal, notify }: UndoOptions): Promise<Undone> {
  const { git } = repository;
  const lock = await lockCheckout(repository, signal);
  try {
    const recovered = check ? undefined : await finishUnderLock(repository);
    if (recovered) notify?.(recovered.notice);
    if (recovered?.finished?.undoes) {
      const { refs = {}, writes } = recovered.finished;
      const runs = Object.keys(refs).flatMap((ref) => (ref.startsWith(appliedPrefix) && ref.split("/").at(-2)) || []);
      return { refs: runs.map(proposalRef), outcome: "undone", files: writes.length };
    }
    const all = await undoRecords(git, undoFolder(repository));
    const records = all.filter(({ number }) => number === all.at(-1)?.number);
    const facts = records.map(({ ref, facts }) => {
      if (facts?.version === 1) return facts;
      throw refusal(`${ref} is damaged, or was made by a newer proffer`, "Upgrade proffer, then try again.");
    });
    const proposals = facts.flatMap((one) => one.proposals);
    const [first] = proposals;
    if (!first) {
      const hint = "An apply can be undone in its own checkout, until its proposal is dropped.";
      throw new ProfferError("noProposal", "There is no apply to undo in this checkout.", hint);
    }
    const batches = await together(records.map(({ commit }) => diffTrees(git, `${commit}^`, commit)));
    const [changes = [], interrupted] = joinSteps(batches);
    await refuseCommitted(repository, facts[0]?.head ?? null, changes);
    if (interrupted) {
      const paths = someOf(interrupted.map(({ path }) => showPath(path)));
      throw refusal(`${paths} changed between two proposals of the queue`, "That work would be lost. Edit it by hand.");
    }
    const writes = reversed(changes);
    const files = pendingIn(repository, writes).length;
    const refs = Object.fromEntries([
      ...facts.flatMap((one) => Object.entries(one.refs)),
      ...records.map(({ ref }) => [ref, null]),
    ]);
    const permissions = facts.flatMap((one) => one.permissions);
    if (!check) await takeBack(repository, { ...first, refs, writes }, permissions, signal);
    return { refs: proposals.map(({ runId }) => proposalRef(runId)), outcome: check ? "would-undo" : "undone", files };
  } finally {
    lock.release();
  }
}
