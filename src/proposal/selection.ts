/** Works out which part of a proposal the user asks for. */

import { isAbsolute, join, relative } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { existing, isWithin } from "../base/files.ts";
import { oneLine, someOf } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, liesBelow, showPath, toGitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, renamesBetween } from "../git/trees.ts";
import type { Contents } from "./contents.ts";
import { divide } from "./hunks.ts";
import { exactCommitOf } from "./message.ts";
import type { StoredProposal } from "./stored.ts";

export interface PathSelection {
  /** Files or folders, from the folder that the user is in. */
  only?: readonly string[];
  except?: readonly string[];
}

function fromRoot({ root, subfolder }: Repository, typed: string): string {
  if (!isAbsolute(typed)) return relative(root, join(root, subfolder, typed));
  // The user's own path to the checkout may lead through a symlink.
  return relative(root, isWithin(typed, root) ? typed : (existing([typed])[0] ?? typed));
}

/** Returns a test for the changes that the paths select. Each path must be one that some of the proposals touch. */
export function pathFilter(
  repository: Repository,
  proposals: readonly StoredProposal[],
  { only = [], except = [] }: PathSelection,
): (change: Change) => boolean {
  const touched = proposals.flatMap(({ changes }) => changes);
  const matcher = (typed: string): ((change: Change) => boolean) => {
    const named = toGitPath(fromRoot(repository, typed));
    const matches = ({ path }: Change): boolean => path === named || liesBelow(path, named);
    if (typed !== "" && touched.some(matches)) return matches;
    const paths = [...new Set(touched.map(({ path }) => showPath(path)))];
    const who = proposals.length > 1 ? "none of the proposals touches" : "the proposal does not touch";
    const from = repository.subfolder ? ` Paths count from the folder that you are in, ${repository.subfolder}.` : "";
    const message = `Nothing was applied: ${who} "${oneLine(typed, 200)}".`;
    throw new ProfferError("usage", message, `Name a file or a folder of these: ${someOf(paths, 20)}.${from}`);
  };
  const [wanted, unwanted] = [only.map(matcher), except.map(matcher)];
  return (change) =>
    (wanted.length === 0 || wanted.some((matches) => matches(change))) && !unwanted.some((matches) => matches(change));
}

/** Taking one half of a rename would delete the file or double it, so either name stands for both. */
export async function withWholeRenames(
  git: Git,
  proposal: StoredProposal,
  isSelected: (change: Change) => boolean,
  isExcepted: (change: Change) => boolean,
): Promise<(change: Change) => boolean> {
  const { changes } = proposal;
  const halves = new Map(changes.flatMap((change) => (change.before && change.after ? [] : [[change.path, change]])));
  if (new Set([...halves.values()].map(isSelected)).size < 2) return isSelected;
  const exact = exactCommitOf(proposal);
  const decided = new Map<GitPath, boolean>();
  for (const names of await renamesBetween(git, `${exact}^`, exact)) {
    const pair = names.flatMap((path) => halves.get(path) ?? []);
    for (const path of names) decided.set(path, pair.some(isSelected) && !pair.some(isExcepted));
  }
  return (change) => decided.get(change.path) ?? isSelected(change);
}

/** Returns the changes that the ids of files and hunks make. Their new contents go into `contents`. */
export async function pickChanges(
  contents: Contents,
  proposal: StoredProposal,
  picked: readonly string[],
): Promise<Change[]> {
  const divided = await divide(contents, proposal, proposal.changes);
  const known = new Set(
    divided.flatMap(({ file }) => [file, ...file.hunks.flatMap((hunk) => [hunk, ...hunk.parts])].map(({ id }) => id)),
  );
  const unknown = picked.filter((id) => !known.has(id)).map((id) => oneLine(id, 40));
  if (unknown.length > 0) {
    const message = `Nothing was applied: ${proposal.runId} has no file or hunk ${someOf(unknown)}.`;
    throw new ProfferError("usage", message, "List its hunks again, since the proposal may have changed.");
  }
  const ids = new Set(picked);
  return divided.flatMap(({ take }) => take(ids) ?? []);
}
