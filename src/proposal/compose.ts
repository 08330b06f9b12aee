import { editTree } from "../git/edit-tree.ts";
import { type GitPath, joinPaths, liesBelow, pathFrom, top } from "../git/paths.ts";
import { type Change, commitTree, diffTrees, type Entry, gitlinkMode, sameEntry, sideOf } from "../git/trees.ts";
import { isRealFolder } from "../workspace/folders.ts";
import { normaliseChanges } from "../workspace/normalise.ts";
import { rawGit } from "../workspace/private-git.ts";
import type { Baseline } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";
import { ownerOf } from "../workspace/submodules.ts";
import { commitToShow } from "./diff.ts";
import type { Recipient } from "./import.ts";
import { baselineRef, proposalRef, rawRef } from "./refs.ts";

/** A proposal's commits for one repository, in the slot. */
export interface ComposedCommits {
  commit: string;
  /** A second commit with the exact bytes, including submodules' files. It is null if `commit` already has them. */
  raw: string | null;
  /** The commit whose diff is shown to the user. */
  shown: string;
  unfiltered: GitPath[];
}

interface ComposeInput {
  slot: Slot;
  root: string;
  baseline: Baseline;
  changes: readonly Change[];
  /** The changed files as git stores them, for changes that are not in the worktree. */
  storedAs?: ReadonlyMap<GitPath, Entry | null>;
  date?: number;
  message(pinned: string | null, raw: string | null): string;
}

function sameChanges(one: readonly Change[], other: readonly Change[]): boolean {
  const byPath = new Map(other.map((change) => [change.path, change]));
  return (
    one.length === other.length &&
    one.every(({ path, before, after }) => {
      const match = byPath.get(path);
      return match && sameEntry(before, match.before) && sameEntry(after, match.after);
    })
  );
}

/** Commits the changed files as the agent left them, on top of a parent that has the user's versions. */
async function commitRaw(slot: Slot, changes: readonly Change[]): Promise<string> {
  const git = rawGit(slot);
  const commitSide = async (side: "before" | "after", parent: string | null): Promise<string> =>
    commitTree(
      git,
      await editTree(git, null, sideOf(changes, side)),
      parent,
      `The exact bytes ${side} a proffer run\n`,
    );
  return commitSide("after", await commitSide("before", null));
}

/** Returns the refs that the proposal `runId` has in one repository. Null stands for a ref that it must not have. */
export function refsFor(
  runId: string,
  to: Recipient,
  composed: ReadonlyMap<GitPath, ComposedCommits>,
): Map<string, string | null> {
  const { commit = null, raw = null } = composed.get(to.path) ?? {};
  const refs = new Map([
    [proposalRef(runId), commit],
    [rawRef(runId), raw],
  ]);
  const needsBaseline = composed.has(top) && !commit && to.commit !== to.pinned;
  return to.path === top ? refs : refs.set(baselineRef(runId), needsBaseline ? to.commit : null);
}

/** Commits the changes in `to` and in the submodules below it. The result has each repository that changed. */
export async function compose(material: ComposeInput, to: Recipient): Promise<Map<GitPath, ComposedCommits>> {
  const { slot, root, baseline, storedAs } = material;
  const at = to.path;
  const below = material.changes.filter(({ path }) => liesBelow(path, at));
  const composed = new Map<GitPath, ComposedCommits>();
  if (below.length === 0) return composed;

  const gitlinks: Array<[GitPath, Entry | null]> = [];
  for (const submodule of baseline.submodules.filter(({ path }) => ownerOf(baseline, path) === at)) {
    const present = isRealFolder(slot.tree, submodule.path);
    if (present) for (const [path, inner] of await compose(material, submodule)) composed.set(path, inner);
    const oid = composed.get(submodule.path)?.commit;
    if (oid || !present) gitlinks.push([pathFrom(at, submodule.path), oid ? { mode: gitlinkMode, oid } : null]);
  }

  const git = rawGit(slot);
  const fromHere = (change: Change): Change => ({ ...change, path: pathFrom(at, change.path) });
  const exact = below.map(fromHere);
  const changes = below.filter(({ path }) => ownerOf(baseline, path) === at).map(fromHere);
  const given = storedAs && changes.map(({ path }) => [path, storedAs.get(joinPaths(at, path)) ?? null] as const);
  const { tree, unfiltered } = given
    ? { tree: await editTree(git, to.tree, [...gitlinks, ...given]), unfiltered: [] }
    : await normaliseChanges(slot, baseline, { at, root, tree: to.tree, changes, gitlinks });
  const stored = await diffTrees(git, to.commit, tree);
  const raw = sameChanges(exact, stored) ? null : await commitRaw(slot, exact);
  const dated = material.date ? git.with({ GIT_COMMITTER_DATE: new Date(material.date).toISOString() }) : git;
  const commit = await commitTree(dated, tree, to.commit, material.message(to.pinned, raw));
  const shown = commitToShow(commit, stored, raw);
  return composed.set(at, { commit, raw, shown, unfiltered: unfiltered.map((path) => joinPaths(at, path)) });
}
