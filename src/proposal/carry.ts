import type { GitPath } from "../git/paths.ts";
import type { Change } from "../git/trees.ts";
import { rawGit } from "../workspace/private-git.ts";
import { makeReadable } from "../workspace/readable.ts";
import type { Slot } from "../workspace/slot.ts";
import { planApply } from "./apply-plan.ts";
import { commitWrites, removeLeftovers, WriteTransaction } from "./apply-write.ts";
import type { Destination } from "./destination.ts";
import { planThreeWay } from "./three-way.ts";

export const worktreeOf = (slot: Slot): Destination => ({
  root: slot.tree,
  git: rawGit(slot),
  execBitCounts: true,
  durable: false,
});

/**
 * Merges raw changes into a filled worktree, in which nothing may be running. Where they conflict, the worktree's side
 * stays; those paths are returned.
 */
export async function carryChanges(slot: Slot, changes: readonly Change[]): Promise<GitPath[]> {
  if (changes.length === 0) return [];
  await makeReadable(slot);
  const worktree = worktreeOf(slot);
  const conflicts: GitPath[] = [];
  let plan = await planThreeWay(worktree, changes);
  // A file that stays can be in the way of a change that counted on its removal.
  for (; plan.obstacles.length > 0; plan = planApply(worktree, plan.pending)) {
    for (const { change } of plan.obstacles) conflicts.push(change.path);
  }
  removeLeftovers(slot.tree, plan.pending);
  try {
    const transaction = new WriteTransaction(worktree, plan.pending);
    await transaction.prepare();
    commitWrites(slot.tree, plan.pending, transaction);
  } catch (error) {
    removeLeftovers(slot.tree, plan.pending);
    throw error;
  }
  return conflicts.sort();
}
