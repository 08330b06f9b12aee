import { together } from "../../base/concurrency.ts";
import { unlessInterrupted } from "../../git/git.ts";
import type { GitPath } from "../../git/paths.ts";
import { openRepository } from "../../git/repository.ts";
import { type Change, diffTrees, sameEntry } from "../../git/trees.ts";
import type { Context } from "../../settings/context.ts";
import { changesSince } from "../../workspace/changes-since.ts";
import { rawGit } from "../../workspace/private-git.ts";
import { refuseUnfitRepository } from "../preconditions.ts";
import type { Workspace } from "./workspace.ts";

export interface UserEdits {
  /** Whether the checkout and its HEAD are still as the run's snapshot found them. */
  isCurrent: boolean;
  changed: GitPath[];
}

export const unedited: UserEdits = { isCurrent: true, changed: [] };

/**
 * Compares the checkout with a run's baseline. A file that is as the agent `proposed` it was applied, and does not count
 * as changed. It rejects if no snapshot can be taken, as during a merge.
 */
export async function userEditsSince(
  { slot, snapshot: { baseline } }: Workspace,
  context: Context,
  proposed: readonly Change[] = [],
): Promise<UserEdits> {
  const repository = await openRepository(context.cwd, context.env);
  refuseUnfitRepository(repository, context);
  const changes = await changesSince(repository, slot, baseline);
  const own = new Map(proposed.map(({ path, after }) => [path, after]));
  const edits = changes.filter(({ path, after }) => !own.has(path) || !sameEntry(own.get(path) ?? null, after));
  return {
    isCurrent: changes.length === 0 && repository.head === baseline.pinned,
    changed: edits.map(({ path }) => path),
  };
}

/**
 * The same for a resumed session, which has only its last proposal's `commit` to compare the new baseline with. Nothing
 * is named if git has collected that commit.
 */
export async function userEditsSinceProposal({ slot, snapshot }: Workspace, commit: string): Promise<GitPath[]> {
  const differingFrom = async (tree: string): Promise<GitPath[]> => {
    const changes = await diffTrees(rawGit(slot), tree, snapshot.baseline.tree).catch(unlessInterrupted);
    return changes?.map(({ path }) => path) ?? [];
  };
  const [changed, notAsProposed] = await together([differingFrom(`${commit}^`), differingFrom(commit)]);
  const candidates = new Set(notAsProposed);
  return changed.filter((path) => candidates.has(path));
}
