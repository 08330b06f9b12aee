import { readdirSync, rmdirSync } from "node:fs";
import { entryAt, ifPresent } from "../base/files.ts";
import { ancestorsOf, type GitPath, onDisk } from "../git/paths.ts";

/** Removes the folders that deleting the files `removed` has left empty, as git does. */
export function removeEmptyFolders(root: string, removed: readonly GitPath[]): void {
  for (const folder of [...new Set(removed.flatMap(ancestorsOf))].sort().reverse()) {
    if (ifPresent(() => readdirSync(onDisk(root, folder)))?.length === 0) rmdirSync(onDisk(root, folder));
  }
}

/** Whether `path` is a folder that is reached through no symlink. */
export function isRealFolder(root: string, path: GitPath): boolean {
  return [...ancestorsOf(path), path].every((folder) => entryAt(onDisk(root, folder))?.isDirectory());
}
