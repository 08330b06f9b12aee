/**
 * Tells the agent's changes from what a power cut did to a worktree. A file's ctime shows whether the agent touched it
 * after it was filled. Data that never reached the disk shows as an empty file, one that ends with a whole block, or zeros.
 */
import { closeSync, mkdirSync, openSync, readSync, renameSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { entryAt } from "../../base/files.ts";
import { sizesOf } from "../../git/blobs.ts";
import { editTree } from "../../git/edit-tree.ts";
import { ancestorsOf, type GitPath, onDisk } from "../../git/paths.ts";
import { type Change, type Entry, indexEntries, isRegular, sameEntry } from "../../git/trees.ts";
import { hasRealParents } from "../../workspace/folders.ts";
import { restoreFiles } from "../../workspace/mark.ts";
import { rawGit, worktreeGit } from "../../workspace/private-git.ts";
import type { Baseline } from "../../workspace/record.ts";
import type { Slot } from "../../workspace/slot.ts";

const blockBytes = 4096;

export interface Damage {
  /** Files that proffer wrote and the agent never touched. */
  own: Change[];
  /** Changes that may be the agent's, or may be damage. */
  doubtful: Change[];
}

export const entryIn = (slot: Slot, path: GitPath): Stats | undefined =>
  hasRealParents(slot.tree, path) ? entryAt(onDisk(slot.tree, path)) : undefined;

/** Where timestamps have whole seconds, the same second may also be a later moment. */
export const isAfter = (time: number, filledAt: number): boolean =>
  time > filledAt || (time === filledAt && time % 1000 === 0);

function looksCutOff(slot: Slot, path: GitPath, { size }: Stats): boolean {
  if (size % blockBytes === 0) return true;
  const tail = Buffer.alloc(size % blockBytes);
  const fd = openSync(onDisk(slot.tree, path), "r");
  try {
    readSync(fd, tail, 0, tail.length, size - tail.length);
  } finally {
    closeSync(fd);
  }
  return tail.every((byte) => byte === 0);
}

/** `filledAt` is 0 if it is unknown. The doubtful changes count only if there was a power cut. */
export async function findDamage(slot: Slot, changes: readonly Change[], filledAt: number): Promise<Damage> {
  const { own, doubtful }: Damage = { own: [], doubtful: [] };
  const isOld = (entry: Stats | undefined): boolean => entry !== undefined && !isAfter(entry.ctimeMs, filledAt);
  const deletions: Change[] = [];
  const untouched = changes.flatMap(({ path, before }) => (before && isOld(entryIn(slot, path)) ? before.oid : []));
  const sizes = await sizesOf(rawGit(slot), untouched);
  let given: Set<string> | undefined;
  const isKnown = async ({ oid }: Entry): Promise<boolean> => {
    given ??= new Set([...(await indexEntries(worktreeGit(slot))).values()].map((entry) => entry.oid));
    return given.has(oid);
  };
  let lostNames = false;
  for (const change of changes) {
    const { path, before, after } = change;
    const entry = entryIn(slot, path);
    if (!after) {
      // Deleting a file, or moving one of its folders, gives a folder a new ctime.
      const folders = ancestorsOf(path).flatMap((folder) => entryIn(slot, folder) ?? []);
      const isLost = folders.length > 0 && folders.every(isOld);
      (isLost ? own : deletions).push(change);
      lostNames ||= isLost;
    } else if (entry && isRegular(after)) {
      // An old file can also differ because the agent moved another folder here, so a difference is not enough.
      const isShort = before && isOld(entry) && entry.size < (sizes.get(before.oid) ?? 0) && !(await isKnown(after));
      if (!isShort && !looksCutOff(slot, path, entry)) continue;
      (before && isOld(entry) ? own : doubtful).push(change);
      // The agent moved this file here. Without its content, the move would only delete it.
      lostNames ||= !before && !isAfter(entry.mtimeMs, filledAt);
    }
  }
  return { own, doubtful: lostNames ? [...doubtful, ...deletions] : doubtful };
}

/** Moves the files that still hold something to the slot's folder `left-out`. */
export function setAside(slot: Slot, changes: readonly Change[]): void {
  for (const { path, after } of changes) {
    if (!after || !entryIn(slot, path)?.size) continue;
    mkdirSync(onDisk(slot.path("left-out"), dirname(path)), { recursive: true });
    renameSync(onDisk(slot.tree, path), onDisk(slot.path("left-out"), path));
  }
}

/** Gives each rejected path the content that it has in `saved`, an earlier proposal, or else in the baseline. */
export async function undoChanges(
  slot: Slot,
  baseline: Baseline,
  changes: readonly Change[],
  rejected: readonly Change[],
  saved: readonly Change[],
): Promise<void> {
  const earlier = new Map(saved.map((change) => [change.path, change]));
  const wanted = new Map(changes.map(({ path, after }) => [path, after]));
  for (const { path, before } of rejected) {
    const known = earlier.get(path);
    if (known && sameEntry(known.before, before)) wanted.set(path, known.after);
    else wanted.delete(path);
  }
  await restoreFiles(slot, baseline, { rawTree: await editTree(rawGit(slot), baseline.rawTree, [...wanted]) });
}
