/** Compares what two proposals make of the files, leaving out what the user changed between their baselines. */
import { editTree, type TreeEdits } from "../git/edit-tree.ts";
import type { Git } from "../git/git.ts";
import { type Change, commitTree, emptyTree, sideOf } from "../git/trees.ts";
import type { StoredProposal } from "./stored.ts";
import { mergeEntry } from "./three-way.ts";

/** Returns a commit, which no ref names, that leads from the result of `one` to that of `other`. */
export async function commitBetween(git: Git, one: StoredProposal, other: StoredProposal): Promise<string> {
  const changes = new Map(other.changes.map((change) => [change.path, change]));
  for (const change of one.changes) {
    const { path } = change;
    const theirs = changes.get(path);
    // Where the baselines differ, the first proposal is moved onto the second one's, if it merges.
    const moved = theirs && (await mergeEntry(git, theirs.before, change));
    const between: Change = {
      path,
      before: moved === undefined ? change.after : moved,
      after: theirs ? theirs.after : change.before,
    };
    changes.set(path, between);
  }
  const treeOf = (edits: TreeEdits): Promise<string> =>
    edits.length > 0 ? editTree(git, null, edits) : emptyTree(git);
  const all = [...changes.values()];
  const parent = await commitTree(git, await treeOf(sideOf(all, "before")), null, one.runId);
  return commitTree(git, await treeOf(sideOf(all, "after")), parent, other.runId);
}
