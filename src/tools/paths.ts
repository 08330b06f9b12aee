import { readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { entryAt, ifPresent, isWithin } from "../base/files.ts";
import type { Guard } from "../permissions/paths.ts";
import { refusal, wrongCall } from "./arguments.ts";
import { checkPaths } from "./permissions.ts";

/** The folders that a run's verbs work with. Paths are absolute, except for `lent`. */
export interface Places {
  /** The worktree, as the tools see it. */
  root: string;
  checkout: string;
  /** A writable folder for stored output and FIFOs. */
  outputs: string;
  /** Folders, relative to the root, that edits refuse. */
  lent: readonly string[];
  /** For a command on the checkout: the user's folder, where a relative path is looked for first. */
  cwd?: string;
  /** The user's permission rules, if there are any. */
  guard?: Guard;
}

/** `realpath` for a path whose end may not exist yet, or may be a dangling link. */
function followLinks(path: string, hops = 0): string {
  if (hops > 40) throw refusal(`${path} leads through too many symbolic links.`, "Name the file itself.");
  const real = ifPresent(() => realpathSync.native(path));
  if (real) return real;
  const folder = followLinks(dirname(path), hops);
  const entry = join(folder, basename(path));
  return entryAt(entry)?.isSymbolicLink() ? followLinks(resolve(folder, readlinkSync(entry)), hops + 1) : entry;
}

function intoWorktree(path: string, { root, checkout }: Places): string {
  return isWithin(path, checkout) && !isWithin(path, root) ? join(root, relative(checkout, path)) : path;
}

/** Makes a path absolute without following links. A path in the checkout maps to the same file in the worktree. */
export function namedPath(name: string, places: Places): string {
  if (name === "" || name.includes("\0")) throw wrongCall("A path cannot be empty or hold a NUL.");
  if (places.cwd && entryAt(resolve(places.cwd, name))) return resolve(places.cwd, name);
  return intoWorktree(resolve(places.root, name), places);
}

function realPath(name: string, places: Places): string {
  return followLinks(intoWorktree(followLinks(namedPath(name, places)), places));
}

/** Returns the path relative to the root, or undefined if `name` is not an existing entry in the worktree. */
export function pathFromRoot(name: string, places: Places): string | undefined {
  const path = realPath(name, places);
  return isWithin(path, places.root) && entryAt(path) ? relative(places.root, path) : undefined;
}

/** Resolves an existing file or folder. FIFOs and devices are refused, since reading one may never end. */
export function readablePath(name: string, places: Places): { path: string; stats: Stats } {
  const path = realPath(name, places);
  checkPaths(name, [namedPath(name, places), path], "read", places);
  const stats = ifPresent(() => statSync(path));
  if (!stats)
    throw refusal(`${name} does not exist.`, "Paths start at the repository root; find it with ls or search.");
  if (!stats.isFile() && !stats.isDirectory()) {
    throw refusal(`${name} is a FIFO, socket or device.`, "Only regular files and folders can be read.");
  }
  return { path, stats };
}

/** Returns the real path that an edit of `name` writes. Links are resolved before the checks, so they cannot escape. */
export function editablePath(name: string, places: Places): string {
  const path = realPath(name, places);
  if (!isWithin(path, places.root)) {
    throw refusal(`${name} is outside the worktree.`, "Edit files of the repository, by paths from its root.");
  }
  if (/(^|\/)\.git(\/|$)/i.test(relative(places.root, path))) {
    throw refusal(`${name} is inside .git.`, "Edit the repository's files; git's own are not delivered.");
  }
  checkPaths(name, [namedPath(name, places), path], "edit", places);
  const lent = places.lent.find((folder) => isWithin(path, resolve(places.root, folder)));
  if (lent) throw refusal(`${name} is in ${lent}, which is lent and not delivered.`, "Edit the project's own files.");
  return path;
}
