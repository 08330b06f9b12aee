import { createHash, type Hash } from "node:crypto";
import { closeSync, openSync, readdirSync, readlinkSync, readSync } from "node:fs";
import { entryAt } from "../base/files.ts";
import { isOff } from "../git/config.ts";
import type { Git } from "../git/git.ts";
import { ancestorsOf, type GitPath, onDisk } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Entry, executableMode, fileMode, symlinkMode } from "../git/trees.ts";

/** A folder that changes are written into: the user's checkout, or a worktree. */
export interface Destination {
  root: string;
  /** A git that can read the blobs to be written. */
  git: Git;
  execBitCounts: boolean;
  /** Whether what is written has to survive a power cut. */
  durable: boolean;
}

export function checkoutOf({ root, git, config }: Repository): Destination {
  return { root, git, execBitCounts: !isOff(config.get("core.filemode")), durable: true };
}

/** The parents of a path, as they are on disk. */
export interface Parents {
  /** The root ("") and the real folders from there, each with a closing slash. */
  folders: string[];
  /** A parent that exists but is not a real folder. Nothing is read or written through it. */
  blocker?: GitPath;
}

export const folderOf = (path: GitPath): string => path.slice(0, path.lastIndexOf("/") + 1);

export function parentsOf(root: string, path: GitPath): Parents {
  const folders = [""];
  for (const ancestor of ancestorsOf(path)) {
    const entry = entryAt(onDisk(root, ancestor));
    if (!entry?.isDirectory()) return { folders, blocker: entry && ancestor };
    folders.push(`${ancestor}/`);
  }
  return { folders };
}

/** Returns a `parentsOf` that caches its result for each folder. It is valid until a folder is created or removed. */
export function cachedParents(root: string): (path: GitPath) => Parents {
  const known = new Map<string, Parents>();
  return (path) => {
    const parents = known.get(folderOf(path)) ?? parentsOf(root, path);
    known.set(folderOf(path), parents);
    return parents;
  };
}

export function filesBelow(root: string, folder: GitPath): GitPath[] {
  return readdirSync(onDisk(root, folder), "latin1").flatMap((name) => {
    const path = `${folder}/${name}` as GitPath;
    return entryAt(onDisk(root, path))?.isDirectory() ? filesBelow(root, path) : [path];
  });
}

/** What is on disk at a path. `entry` is null if the path is missing, is a folder, or is below a blocker. */
export interface Found {
  entry: Entry | null;
  isFolder: boolean;
  blocker?: GitPath;
}

/** The id that git would give to a blob, in the object format that `likeOid` has. */
export const blobId = (content: Buffer, likeOid: string): string =>
  hashLike(likeOid).update(`blob ${content.length}\0`).update(content).digest("hex");

const hashLike = (oid: string): Hash => createHash(oid.length === 64 ? "sha256" : "sha1");

const chunk = Buffer.allocUnsafe(256 * 1024);

/** Hashes as git would without conversions, in the object format that `likeOid` has. */
export function inspectPath(root: string, path: GitPath, { blocker }: Parents, likeOid: string): Found {
  const file = onDisk(root, path);
  const stats = blocker ? undefined : entryAt(file);
  if (!stats || stats.isDirectory()) return { entry: null, isFolder: Boolean(stats), blocker };
  const found = (mode: string, oid: string): Found => ({ entry: { mode, oid }, isFolder: false });
  if (stats.isSymbolicLink()) return found(symlinkMode, blobId(readlinkSync(file, "buffer"), likeOid));
  const hash = hashLike(likeOid);
  if (!stats.isFile()) return found("special", hash.digest("hex"));
  hash.update(`blob ${stats.size}\0`);
  const fd = openSync(file, "r");
  try {
    for (let size = readSync(fd, chunk); size > 0; size = readSync(fd, chunk)) hash.update(chunk.subarray(0, size));
  } finally {
    closeSync(fd);
  }
  return found(stats.mode & 0o100 ? executableMode : fileMode, hash.digest("hex"));
}
