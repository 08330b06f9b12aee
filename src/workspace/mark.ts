import { rmSync } from "node:fs";
import { editTree, type TreeEdits } from "../git/edit-tree.ts";
import { type GitPath, isIgnoreFile, onDisk, top } from "../git/paths.ts";
import { diffTrees, setEntries, sideOf } from "../git/trees.ts";
import { type Capture, captureChanges, peekAtChanges } from "./capture.ts";
import { removeEmptyFolders } from "./folders.ts";
import { rawGit, withScratchIndex } from "./private-git.ts";
import type { Baseline } from "./record.ts";
import { withRoom } from "./room.ts";
import type { Slot } from "./slot.ts";

/** A checkpoint of the worktree's files that can go into a proposal. It is valid until the run ends. */
export interface Mark {
  rawTree: string;
}

/** Takes a checkpoint. Nothing may be running in the worktree during this call or during `restoreFiles`. */
export async function markFiles(slot: Slot, baseline: Baseline, written: GitPath[] = []): Promise<Mark & Capture> {
  const capture = await captureChanges(slot, baseline, written);
  const edits: TreeEdits = capture.changes.map(({ path, after }) => [path, after]);
  const rawTree = await withRoom(slot, [], () => editTree(rawGit(slot), baseline.rawTree, edits));
  return { ...capture, rawTree };
}

/** Returns the tree of the deliverable files, and leaves the worktree exactly as it is. Nothing may be running in it. */
export async function peekAtFiles(slot: Slot, baseline: Baseline): Promise<string> {
  const edits: TreeEdits = (await peekAtChanges(slot, baseline)).map(({ path, after }) => [path, after]);
  return editTree(rawGit(slot), baseline.rawTree, edits);
}

/**
 * Undoes every change since the mark and returns the paths that it restored. Ignored files are left alone, and so are
 * the new files that `keep` selects.
 */
export async function restoreFiles(
  slot: Slot,
  baseline: Baseline,
  mark: Mark,
  keep: (added: GitPath[]) => GitPath[] = () => [],
): Promise<GitPath[]> {
  const kept = new Set<GitPath>();
  const restored = new Set<GitPath>();
  for (;;) {
    const { rawTree } = await markFiles(slot, baseline);
    const all = await diffTrees(rawGit(slot), mark.rawTree, rawTree);
    for (const path of keep(all.filter(({ before }) => !before).map(({ path }) => path))) kept.add(path);
    const changes = all.filter(({ path }) => !restored.has(path) && !kept.has(path));
    // Ignore files are restored first, since they decide which of the other files count as changed.
    const rules = changes.filter(({ path }) => isIgnoreFile(path));
    const round = rules.length > 0 ? rules : changes;
    const added = round.filter(({ before }) => !before).map(({ path }) => path);
    for (const path of added) rmSync(onDisk(slot.tree, path));
    removeEmptyFolders(slot.tree, added);
    const git = withScratchIndex(rawGit(slot), slot, top);
    await setEntries(git, sideOf(round, "before"));
    // --force replaces a symlink that stands where a folder was, and does not follow it.
    if (added.length < round.length) await git.bytes(["checkout-index", "--force", "--all"]);
    for (const { path } of round) restored.add(path);
    if (rules.length === 0) return [...restored].sort();
  }
}
