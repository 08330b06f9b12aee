import { codeOf, messageOf } from "../base/errors.ts";
import { ancestorsOf, type GitPath, showPath, textOf } from "../git/paths.ts";
import { type Change, type Entry, symlinkMode } from "../git/trees.ts";
import { cachedParents, type Destination, type Found, filesBelow, inspectPath } from "./destination.ts";

/** A change to write. If `merged` is set, it is written instead of the blob of `after`. */
export interface Write extends Change {
  merged?: Buffer;
  /** The mode bits for a file that is made anew, in place of those that the umask gives. */
  permissions?: number;
}

export interface Obstacle {
  change: Change;
  /** A phrase that follows the path. */
  reason: string;
  /** The entry that is on disk, if the only problem is that it differs from the expected one. */
  found?: Entry;
}

export interface ApplyPlan {
  /** The changes that still have to be written. */
  pending: Write[];
  obstacles: Obstacle[];
}

/** Matches a temporary file or folder of an apply, and every path below one. */
export const temporaryName = /(^|\/)\.proffer-apply-\d+\.tmp(\/|$)/;

/** Matches every name that some file system treats as `.git`: any case, ignorable code points, the DOS short name. */
function isGitFolder(name: string): boolean {
  return /^(\.git|git~1)[. ]*(:|\\|$)/i.test(name.replace(/\p{Default_Ignorable_Code_Point}/gu, ""));
}

function whyInvalid({ path, before, after }: Change, written: ReadonlyMap<string, number>): string | undefined {
  const names = textOf(path).split("/");
  if (names.some((name) => name === "" || name === "." || name === "..")) return "leads outside the checkout";
  if (names.some(isGitFolder)) return "leads into .git";
  if (names.some((name) => temporaryName.test(name))) return "has a name that apply uses for itself";
  if (path.split("/").some((name) => name.length > 255)) return "has too long a name";
  if ([before, after].some((entry) => entry && !/^1[02]0/.test(entry.mode))) return "is not a file or a symlink";
  if (after && ancestorsOf(path).some((folder) => written.has(folder))) return "lies below a file or symlink";
  return (written.get(path) ?? 0) > 1 ? "is listed twice" : undefined;
}

/**
 * Checks whether each path is in its `before` state, its `after` state or neither, without writing anything. Calls that
 * share `seen` read each file only once.
 */
export function planApply(
  { root, execBitCounts }: Destination,
  changes: readonly Write[],
  seen = new Map<GitPath, Found>(),
): ApplyPlan {
  const written = new Map<string, number>();
  for (const { path, after } of changes) if (after) written.set(path, (written.get(path) ?? 0) + 1);
  const removed = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  const parentsOf = cachedParents(root);

  function classify(change: Change): "before" | "after" | Omit<Obstacle, "change"> {
    const { path, before, after } = change;
    const invalid = whyInvalid(change, written);
    if (invalid) return { reason: invalid };
    if (!seen.has(path)) seen.set(path, inspectPath(root, path, parentsOf(path), (before ?? after)?.oid ?? ""));
    const { entry: found, isFolder, blocker } = seen.get(path) as Found;
    const sameBytes = (entry: Entry | null): boolean =>
      entry?.oid === found?.oid && (entry?.mode === symlinkMode) === (found?.mode === symlinkMode);
    // Once applied, a deleted path may lie below a file or symlink, but only below one that the proposal writes.
    if (blocker && !written.has(blocker) && !removed.has(blocker)) {
      return { reason: `lies below ${showPath(blocker)}, which is not a real folder` };
    }
    if (sameBytes(after) && after?.mode === found?.mode) return "after";
    if (!sameBytes(before) || (execBitCounts && before?.mode !== found?.mode)) {
      return found ? { reason: before ? "has changed" : "now exists", found } : { reason: "has been deleted" };
    }
    const holdsOthers = isFolder && filesBelow(root, path).some((file) => !removed.has(file));
    return holdsOthers ? { reason: "is a folder that holds other files" } : "before";
  }

  const plan: ApplyPlan = { pending: [], obstacles: [] };
  for (const change of changes) {
    try {
      const state = classify(change);
      if (state === "before") plan.pending.push(change);
      else if (state !== "after") plan.obstacles.push({ change, ...state });
    } catch (error) {
      plan.obstacles.push({ change, reason: `cannot be read (${codeOf(error) ?? messageOf(error)})` });
    }
  }
  return plan;
}
