/** A copy of the lent paths that stays with a pooled worktree. Before each run, only what differs is copied again. */
import { constants, createWriteStream, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { chmod, copyFile, lstat, lutimes, open, readlink, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { forEachConcurrently, together } from "../base/concurrency.ts";
import { codeOf } from "../base/errors.ts";
import { bytesOf, removeTree } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { ancestorsOf, type GitPath, joinRecords, onDisk, splitRecords } from "../git/paths.ts";
import { differences, type Listing, list, pathOf } from "./listing.ts";
import { outermost } from "./outermost.ts";
import { mirrorFiles } from "./placing.ts";

const copiesAtOnce = 8;
const isFolder = (record: string): boolean => record.startsWith("d");

export interface RefreshedMirror {
  /** The user's files, as they were listed. */
  listing: Listing;
  unreadable: GitPath[];
}

interface MirrorOptions {
  env: Env;
  signal: AbortSignal;
  /** Copies the bytes even where the file system could clone them. */
  plainCopies?: boolean;
}

/** Copies through a stream, since `copyFile` lets the kernel clone even when it is not asked to. */
async function copyBytes(from: Buffer, to: Buffer, mode: number): Promise<void> {
  const source = await open(from);
  await pipeline(source.createReadStream(), createWriteStream(to, { flags: "wx" }));
  await chmod(to, mode);
}

/** Clones where the file system can. It never makes a hard link, since a write would then change the user's file. */
async function copyEntry(from: Buffer, to: Buffer, { plainCopies }: MirrorOptions): Promise<void> {
  const stats = await lstat(from);
  if (stats.isFile() && plainCopies) await copyBytes(from, to, stats.mode);
  else if (stats.isFile()) await copyFile(from, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  else if (stats.isSymbolicLink()) await symlink(await readlink(from, "buffer"), to);
  else return;
  // Byte-code caches and build tools compare mtimes.
  await lutimes(to, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

/** Returns the paths that the user cannot read. */
async function copyAll(from: string, to: string, paths: GitPath[], options: MirrorOptions): Promise<GitPath[]> {
  const { signal } = options;
  const unreadable: GitPath[] = [];
  await forEachConcurrently(paths, copiesAtOnce, async (path) => {
    if (signal.aborted) return;
    await copyEntry(onDisk(from, path), onDisk(to, path), options).catch((error) => {
      if (codeOf(error) === "EACCES") unreadable.push(path);
      else if (codeOf(error) !== "ENOENT") throw error;
    });
  });
  signal.throwIfAborted();
  return unreadable;
}

/** Splits records into those at or below one of `paths`, and the others. */
function partition(listing: Listing, paths: ReadonlySet<string>): [below: string[], others: string[]] {
  const [below, others, folders]: [string[], string[], Set<string>] = [[], [], new Set()];
  for (const record of splitRecords(listing)) {
    const path = pathOf(record);
    const isBelow = paths.has(path) || (folders.size > 0 && folders.has(path.slice(0, path.lastIndexOf("/"))));
    if (isBelow && isFolder(record)) folders.add(path);
    (isBelow ? below : others).push(record);
  }
  return [below, others];
}

/** Makes the mirror hold `paths` as they are in `checkout` now, whatever an earlier run did to it. */
export async function refreshMirror(
  mirror: string,
  checkout: string,
  paths: readonly GitPath[],
  options: MirrorOptions,
): Promise<RefreshedMirror> {
  const { env } = options;
  const files = mirrorFiles(mirror);
  const [sourceList, copyList] = [join(mirror, "source"), join(mirror, "copy")];
  mkdirSync(files, { recursive: true });
  const [source, copy] = await together([list(checkout, paths, env), list(files, paths, env)]);
  const [byUser, byRun] = [differences(bytesOf(sourceList), source), differences(bytesOf(copyList), copy)];
  const toCopy = [...byUser.lost, ...byUser.gained, ...byRun.lost];
  const stale = new Set(outermost([...toCopy, ...byRun.gained].map(pathOf)));
  // If proffer is killed after this point, the next run finds no list and copies everything again.
  if (toCopy.length > 0) rmSync(sourceList, { force: true });
  for (const path of stale) removeTree(onDisk(files, path));
  if (toCopy.length === 0) return { listing: source, unreadable: [] };

  for (const path of paths) if (ancestorsOf(path).some((folder) => stale.has(folder))) stale.add(path);
  for (const folder of new Set(paths.map(dirname))) mkdirSync(onDisk(files, folder), { recursive: true });
  const [missing] = partition(source, stale);
  for (const record of missing.filter(isFolder)) {
    mkdirSync(onDisk(files, pathOf(record)), { mode: Number.parseInt(record.slice(1), 8) | 0o700 });
  }
  const lacking = missing.filter((record) => !isFolder(record)).map(pathOf);
  const unreadable = await copyAll(checkout, files, lacking, options);

  const copied = missing.map(pathOf).filter((path) => stale.has(path));
  const kept = joinRecords(partition(copy, stale)[1]);
  writeFileSync(copyList, copied.length > 0 ? Buffer.concat([kept, await list(files, copied, env)]) : kept);
  writeFileSync(sourceList, source);
  return { listing: source, unreadable };
}
