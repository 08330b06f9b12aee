/** Moves the agent's changes from a baseline onto the pinned commit, so that their history has no uncommitted file. */
import { ProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { editTree } from "../git/edit-tree.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import { commitTree, diffTrees, type Entry, gitlinkMode } from "../git/trees.ts";
import { trailerOf } from "../proposal/message.ts";
import type { ProposalHead } from "../proposal/refs.ts";
import { mergeEntry } from "../proposal/three-way.ts";
import { findCopies } from "./copies.ts";
import { appliedBefore, differing, type Work } from "./earlier-work.ts";
import type { LentFile } from "./lent.ts";

function dependsOnUncommitted(what: string, wayOut = "--base HEAD"): ProfferError {
  const hint = `Commit and push what it needs, then run the task again; or run it with ${wayOut}.`;
  return new ProfferError(
    "refused",
    `The change depends on uncommitted work, which is never published: ${what}.`,
    hint,
  );
}

/** Commits `work` on `parent`, always as the same commit. Returns `parent` if that already has all of the work. */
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
    const entry = await mergeEntry(git, ours === undefined ? change.before : ours, change);
    if (entry === undefined) conflicts.push(change.path);
    else edits.set(change.path, entry);
  }
  const tree = await editTree(git, await git.text(["rev-parse", `${parent}^{tree}`]), [...edits]);
  const outgoing = await diffTrees(git, parent, tree);
  // A new file pushes out a folder of that name which only the user has removed, and the other way round.
  conflicts.push(...outgoing.flatMap(({ path }) => (edits.has(path) ? [] : path)));
  if (conflicts.length > 0) throw dependsOnUncommitted(someOf(conflicts.map(showPath)));
  const copies = await findCopies(git, parent, uncommitted, lent, outgoing);
  if (copies.length > 0) {
    const pairs = someOf(copies.map(([from, to]) => `${showPath(from)} (in ${showPath(to)})`));
    const ignored = copies.some(([from]) => lent.some(({ path }) => path === from));
    throw dependsOnUncommitted(pairs, ignored ? "--no-lend" : undefined);
  }

  if (outgoing.length === 0) return parent;
  if (baseline === parent && matters === everything) return work.commit;
  const date = `@${work.time / 1000} +0000`;
  return commitTree(git.with({ GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }), tree, parent, work.message);
}

const everything = (): boolean => true;

/**
 * Makes the commit to push. A proposal holds only unapplied changes, so a pull request would lose the earlier ones.
 * Those of the `published` sessions that are applied but uncommitted therefore go underneath, in one commit each.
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
  if (commit === parent) throw dependsOnUncommitted("without that work, it changes nothing that git stores");
  return commit;
}
