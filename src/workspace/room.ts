/** Saving comes first: when a disk is full, what proffer keeps only for convenience goes, and the step is repeated. */
import { readdirSync, renameSync, rmSync, statfsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isDiskFull } from "../base/errors.ts";
import { entriesIn, entryAt, removeTree } from "../base/files.ts";
import { newId } from "../base/ids.ts";
import { onDisk } from "../git/paths.ts";
import { poolFolder, type Slot } from "./slot.ts";

/** Git's message may be translated, or may not give the cause, so the disk itself is asked too. */
export function isNearlyFull(folder: string): boolean {
  try {
    const { bavail, bsize, files, ffree } = statfsSync(folder);
    return bavail * bsize < 1024 * 1024 || (files > 0 && ffree < 16);
  } catch {
    return false;
  }
}

function ifPossible(action: () => void): void {
  try {
    action();
  } catch {
    // The step that is repeated next reports whether the disk is still full.
  }
}

/** Removes what it can of the folders' content. */
export function emptyFolders(folders: readonly string[]): void {
  for (const folder of folders.filter((path) => entryAt(path)?.isDirectory())) {
    ifPossible(() => {
      for (const name of readdirSync(folder, "latin1")) ifPossible(() => removeTree(onDisk(folder, name)));
    });
  }
}

/** Removes the run's temporary files, its stored outputs, what it added to caches, and every pooled worktree. */
export function makeRoom(slot: Slot): void {
  // The launcher makes an overlay's folders again, which needs the inodes of the old ones.
  emptyFolders([slot.scratch, slot.outputs, ...entriesIn(slot.path("overlays"))]);
  const workspace = dirname(dirname(slot.folder));
  for (const pooled of entriesIn(poolFolder(dirname(workspace))).flatMap(entriesIn)) {
    // It is renamed first, so that no run can claim a half-deleted worktree.
    const trash = join(workspace, `trash-${newId()}`);
    ifPossible(() => renameSync(pooled, trash));
    ifPossible(() => removeTree(trash));
  }
}

/** Removes what a failed git has left in the slot. A `.keep` file would make the same `fast-import` fail again. */
export function removeGitLeftovers(slot: Slot): void {
  const files = [slot.path("objects", "pack"), slot.path("raw.git"), slot.path("raw.git", "refs")].flatMap(entriesIn);
  for (const file of files) {
    if (/^tmp_|^fast_import_crash_|\.(keep|lock)$/.test(basename(file))) rmSync(file, { force: true });
  }
}

/**
 * Runs `step`, which must be safe to repeat. If it fails because the slot's disk or that of one of `folders` is full,
 * it is run once more with more room. Nothing may be running in the slot.
 */
export async function withRoom<T>(slot: Slot, folders: readonly string[], step: () => Promise<T> | T): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (!isDiskFull(error) && ![slot.folder, ...folders].some(isNearlyFull)) throw error;
    makeRoom(slot);
    removeGitLeftovers(slot);
    return step();
  }
}
