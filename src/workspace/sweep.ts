import { chmodSync, lstatSync, readdirSync, statSync } from "node:fs";
import { inBackground } from "../base/concurrency.ts";
import { entryAt, removeTree } from "../base/files.ts";
import { coarseTimeMs, indexPaths, staleChanges } from "../git/index-file.ts";
import { type GitPath, joinPaths, onDisk, top } from "../git/paths.ts";
import { modeOfNewFolder, removeInside } from "./folders.ts";
import { Inventory, stampOf } from "./inventory.ts";
import { worktreeGit } from "./private-git.ts";
import type { Slot } from "./slot.ts";

/** A cleaned worktree, which holds only unmodified files of its index. */
export interface Swept {
  inventory: Inventory;
  /** The files of the index that are missing from the worktree. */
  missing: GitPath[];
}

/**
 * Finds the folders that may hold changes that git does not see, and restores their modes. These are the folders that
 * changed, and those filled so late that a later change to a file in them could have the same timestamp.
 */
function openTouchedFolders(slot: Slot, { folders, savedAt }: Inventory): GitPath[] {
  const { mode } = statSync(slot.folder);
  const touched = [top];
  chmodSync(slot.tree, mode);
  // Parents come first, so no symlink is followed.
  for (const [folder, stamp] of folders) {
    const path = onDisk(slot.tree, folder);
    const entry = entryAt(path);
    if (!entry?.isDirectory()) removeTree(path);
    else if (stampOf(entry) !== stamp || entry.ctimeMs > savedAt - coarseTimeMs) {
      if (entry.mode !== mode) chmodSync(path, mode);
      if (stampOf(entry) !== stamp && modeOfNewFolder(slot.tree, folder) !== mode) throw new Error("a default ACL");
      touched.push(folder);
    }
  }
  return touched;
}

/**
 * Removes everything that was added or modified in a pooled worktree since it was filled. That includes what `git
 * clean` and `git reset` miss: nested `.git`s, FIFOs, hard links and modes. It looks at each file once.
 */
export async function sweep(slot: Slot): Promise<Swept> {
  const inventory = Inventory.take(slot);
  const git = worktreeGit(slot);
  const listing = inBackground(indexPaths(git));
  const touched = openTouchedFolders(slot, inventory);
  const files = new Set(await listing);
  for (const folder of touched) {
    for (const path of readdirSync(onDisk(slot.tree, folder), "latin1").map((name) => joinPaths(folder, name))) {
      const file = onDisk(slot.tree, path);
      const stays = inventory.folders.has(path) || (files.has(path) && lstatSync(file).ctimeMs <= inventory.savedAt);
      if (!stays) removeTree(file);
    }
  }
  const missing = (await staleChanges(git)).map(({ path }) => path);
  for (const path of missing) removeInside(slot.tree, path);
  inventory.record(touched.slice(1));
  return { inventory, missing };
}
