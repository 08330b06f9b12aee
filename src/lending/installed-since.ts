/** Tells cheaply whether an installer has been at work. Listing a whole `node_modules` would slow every exit. */
import { readdirSync, type Stats } from "node:fs";
import { attempt, entryAt } from "../base/files.ts";
import { type GitPath, joinPaths, onDisk, top } from "../git/paths.ts";
import { isConventional } from "./conventions.ts";
import { toolCache } from "./watch.ts";

/** The search descends only through folders with this few entries. A larger folder is taken to hold the packages. */
const fewEntries = 16;
const maxFolders = 100;

function childrenOf(root: string, folder: GitPath): Array<{ path: GitPath; isFolder: boolean }> {
  return (attempt(() => readdirSync(onDisk(root, folder), { encoding: "latin1", withFileTypes: true })) ?? [])
    .map((entry) => ({ path: joinPaths(folder, entry.name), isFolder: entry.isDirectory() }))
    .filter(({ path, isFolder }) => !toolCache.test(isFolder ? `${path}/` : path));
}

const statsOf = (root: string, path: GitPath): Stats | undefined => attempt(() => entryAt(onDisk(root, path)));

/** A cache made inside a folder changes its modification time, so a folder's birth time is used where it is known. */
function isNewer(stats: Stats | undefined, time: number): boolean {
  if (!stats) return false;
  const modified = stats.isDirectory() && stats.birthtimeMs > 0 ? 0 : stats.mtimeMs;
  return stats.birthtimeMs > time || (modified > time && modified < Date.now() + 1000);
}

/** Whether `path`, or a package in it, was made or replaced after `time`. */
export function isInstalledSince(root: string, path: GitPath, time: number): boolean {
  const stats = statsOf(root, path);
  if (isNewer(stats, time)) return true;
  const queue = stats?.isDirectory() ? [path] : [];
  for (const folder of queue) {
    const children = childrenOf(root, folder);
    if (children.some((child) => isNewer(statsOf(root, child.path), time))) return true;
    const holdsPackages = (one: GitPath): boolean => children.length <= fewEntries || /\/(@[^/]+|\.pnpm)$/.test(one);
    const inner = children.filter((child) => child.isFolder && holdsPackages(child.path));
    if (queue.length < maxFolders) queue.push(...inner.map((child) => child.path));
  }
  return false;
}

/** The folders of packages among the first folders below `root`, nearest first. Some of them may be tracked. */
export function packageFoldersNear(root: string): GitPath[] {
  const [queue, found]: [GitPath[], GitPath[]] = [[top], []];
  for (const folder of queue) {
    for (const { path, isFolder } of childrenOf(root, folder)) {
      if (!isFolder) continue;
      if (isConventional(root, path)) found.push(path);
      else if (queue.length < maxFolders) queue.push(path);
    }
  }
  return found;
}
