/** Keeps credential stores and proffer's own data out of a run when they lie inside the checkout. */
import { rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { bytesOf, isWithin } from "../base/files.ts";
import {
  ancestorsOf,
  type GitPath,
  joinPaths,
  joinRecords,
  liesBelow,
  splitRecords,
  toGitPath,
  top,
} from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { deniedReason } from "../permissions/rules.ts";
import { hiddenPaths } from "../sandbox/hidden.ts";
import { findFolders } from "../settings/folders.ts";
import { deniedTest, storedReason } from "./denied-files.ts";
import type { Slot } from "./slot.ts";

export const hiddenReason = "credentials or proffer's own data";
const committedReason = `${hiddenReason}; what git has stored of it can still be read`;

/** Those of the `hidden` paths that lie below `root`, relative to it. A checkout inside a store is an ordinary one. */
export function hiddenBelow(root: string, hidden: readonly string[]): GitPath[] {
  return hidden.filter((path) => path !== root && isWithin(path, root)).map((path) => toGitPath(relative(root, path)));
}

/** The hidden paths of a checkout. Most checkouts have none. */
export function hiddenIn({ root, git: { env } }: Repository): GitPath[] {
  return hiddenBelow(root, hiddenPaths(findFolders(env), env));
}

export function isAmong(hidden: readonly GitPath[], path: GitPath): boolean {
  return hidden.some((one) => path === one || liesBelow(path, one));
}

/** The files of one repository that a run does not get: the hidden ones, and those that a permission rule denies. */
export interface Withholding {
  isEmpty: boolean;
  has(path: GitPath): boolean;
  /** What to tell the user of these paths. `isStored` says that git has them. */
  explain(paths: readonly GitPath[], isStored: boolean): Array<{ path: GitPath; reason: string }>;
}

/** `at` is the repository's place in the checkout. Without a slot, no rules count. */
export function withholdingIn(repository: Repository, slot?: Slot, at = top): Withholding {
  const hidden = hiddenIn(repository);
  const test = slot && deniedTest(slot, "read");
  const isDenied = (path: string): boolean => test?.(joinPaths(at, path as GitPath)) ?? false;
  return {
    isEmpty: hidden.length === 0 && !test,
    has: (path) => isAmong(hidden, path) || isDenied(path),
    explain(paths, isStored) {
      const reasons = new Map<GitPath, string>();
      for (const path of paths) {
        if (isAmong(hidden, path)) reasons.set(path, isStored ? committedReason : hiddenReason);
        else
          reasons.set(
            ancestorsOf(path).find((folder) => isDenied(`${folder}/`)) ?? path,
            isStored ? storedReason : deniedReason,
          );
      }
      return [...reasons].map(([path, reason]) => ({ path, reason }));
    },
  };
}

/** Notes the checkout's hidden paths in the slot, where a delivery or a later rescue finds them. */
export function noteHidden(slot: Slot, hidden: readonly GitPath[]): void {
  if (hidden.length > 0) writeFileSync(slot.path("hidden-paths"), joinRecords(hidden));
  else rmSync(slot.path("hidden-paths"), { force: true });
}

/** Returns a test for the paths that no proposal from this slot may hold. */
export function hiddenTest(slot: Slot): (path: GitPath) => boolean {
  const hidden = splitRecords(bytesOf(slot.path("hidden-paths")));
  return (path) => isAmong(hidden, path);
}
