import { mkdirSync, readdirSync, rmdirSync, statSync } from "node:fs";
import { entryAt, removeTree } from "../base/files.ts";
import { newId } from "../base/ids.ts";
import { ancestorsOf, type GitPath, joinPaths, onDisk } from "../git/paths.ts";

/** Removes the folders that deleting the files `removed` has left empty, as git does. */
export function removeEmptyFolders(root: string, removed: readonly GitPath[]): void {
  for (const folder of [...new Set(removed.flatMap(ancestorsOf))].sort().reverse()) {
    if (isRealFolder(root, folder) && readdirSync(onDisk(root, folder)).length === 0) rmdirSync(onDisk(root, folder));
  }
}

/** Whether every existing parent of `path` is a real folder. The host must never follow a link that a run made. */
export function hasRealParents(root: string, path: GitPath): boolean {
  return ancestorsOf(path).every((folder) => entryAt(onDisk(root, folder))?.isDirectory() ?? true);
}

export function isRealFolder(root: string, path: GitPath): boolean {
  return hasRealParents(root, path) && Boolean(entryAt(onDisk(root, path))?.isDirectory());
}

/** Removes `path` unless a parent is a link. On a case-insensitive disk, even a tracked file's parent can be one. */
export function removeInside(root: string, path: GitPath): void {
  if (hasRealParents(root, path)) removeTree(onDisk(root, path));
}

/** The mode that the umask, or a default ACL of `folder`, gives to a folder that is made in it. */
export function modeOfNewFolder(root: string, folder: GitPath): number {
  const probe = onDisk(root, joinPaths(folder, `.proffer-${newId()}`));
  mkdirSync(probe);
  const { mode } = statSync(probe);
  rmdirSync(probe);
  return mode;
}
