import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { forEachConcurrently, together } from "../base/concurrency.ts";
import { hasFilter, withAttributes } from "../git/attributes.ts";
import { editTree, type TreeEdits } from "../git/edit-tree.ts";
import { Git, unlessInterrupted } from "../git/git.ts";
import { storeFiles } from "../git/index-file.ts";
import { type GitPath, onDisk, textOf } from "../git/paths.ts";
import { type Change, diffTrees, type Entry, isRegular, setEntries, sideOf } from "../git/trees.ts";
import { convertsEveryFile, normalGit, rawGit, withScratchIndex, writingToSlot } from "./private-git.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";

const hasConversion = /^(text|crlf|eol|ident|working-tree-encoding)=/;
const filtersAtOnce = 4;

/** Changes to one repository's own files, with paths from its root. */
export interface OwnChanges {
  at: GitPath;
  /** The top of the user's checkout. */
  root: string;
  /** That repository's tree in the baseline. */
  tree: string;
  changes: readonly Change[];
  /** The submodules that moved, or are gone. */
  gitlinks: TreeEdits;
}

/** Returns the changed files' baseline entries as git stores them. Line endings and modes can depend on them. */
async function storedBefore(slot: Slot, { rawTree }: Baseline, own: OwnChanges): Promise<Map<GitPath, Entry>> {
  const files = new Map(sideOf(own.changes, "before"));
  if (files.size === 0 || own.tree === rawTree) return files;
  for (const { path, after } of await diffTrees(rawGit(slot), `${rawTree}:${textOf(own.at)}`, own.tree)) {
    if (after && files.has(path)) files.set(path, after);
  }
  return files;
}

/**
 * Runs the user's clean filter on a file of the worktree, and returns null if it fails. Git runs in the user's checkout
 * and gets only the content, so the agent's attributes, settings and scripts have no effect.
 */
async function runCleanFilter(asUser: Git, folder: string, path: GitPath): Promise<string | null> {
  const input = openSync(onDisk(folder, path), "r");
  try {
    const hash = ["hash-object", "-w", "--stdin", `--path=${textOf(path)}`];
    const { status, stdout } = await asUser.attempt(hash, { input });
    return status === 0 ? stdout.toString().trim() : null;
  } finally {
    closeSync(input);
  }
}

/**
 * Builds the tree for `git show`: the baseline plus the changed files as the user's git would store them. A file whose
 * filter fails is listed in `unfiltered` and keeps its old content, since the filter may be what keeps it secret.
 */
export async function normaliseChanges(
  slot: Slot,
  baseline: Baseline,
  own: OwnChanges,
): Promise<{ tree: string; unfiltered: GitPath[] }> {
  const { at, changes } = own;
  const checkout = join(own.root, textOf(at));
  const git = withScratchIndex(normalGit(slot, at), slot, at);
  const asUser = existsSync(join(checkout, ".git")) && writingToSlot(Git.asUser(checkout, slot.env), slot, at);
  const files = changes.filter(({ after }) => isRegular(after)).map(({ path }) => path);
  const [[attributed, filteredHere], byUser] = await together([
    withAttributes(git, files, [hasConversion, hasFilter]),
    asUser && withAttributes(asUser, files, [hasFilter]).catch(unlessInterrupted),
  ]);
  const filtered = byUser ? byUser[0] : filteredHere;
  const converted = (convertsEveryFile(slot, at) ? files : [...attributed]).filter((path) => !filtered.has(path));

  const entries = new Map([...own.gitlinks, ...changes.map(({ path, after }) => [path, after] as const)]);
  const before =
    converted.length + filtered.size > 0 ? await storedBefore(slot, baseline, own) : new Map<GitPath, Entry>();
  await setEntries(git, [...before]);
  // A file that is invalid in its `working-tree-encoding` cannot be converted, so the raw bytes are kept.
  const stored = await storeFiles(git, converted).catch(unlessInterrupted);
  if (stored) for (const path of converted) entries.set(path, stored.get(path) as Entry);

  const unfiltered: GitPath[] = [];
  const toClean = changes.filter(({ path }) => filtered.has(path));
  await forEachConcurrently(toClean, filtersAtOnce, async (change) => {
    const { path } = change;
    const oid = asUser && (await runCleanFilter(asUser, git.cwd, path));
    const mode = (change.before?.mode === change.after?.mode && before.get(path)?.mode) || change.after?.mode;
    if (oid && mode) entries.set(path, { mode, oid });
    else if (entries.delete(path)) unfiltered.push(path);
  });
  return { tree: await editTree(rawGit(slot), own.tree, [...entries]), unfiltered: unfiltered.sort() };
}
