/** Keeps credential stores and proffer's own data out of a run when they lie inside the checkout. */
import { rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { bytesOf, isWithin } from "../base/files.ts";
import { type GitPath, joinRecords, liesBelow, splitRecords, toGitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { hiddenPaths } from "../sandbox/hidden.ts";
import { findFolders } from "../settings/folders.ts";
import type { Slot } from "./slot.ts";

export const hiddenReason = "credentials or proffer's own data";
export const committedReason = `${hiddenReason}; what git has stored of it can still be read`;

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
