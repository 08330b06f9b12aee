import { closeSync, fstatSync, openSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { entryAt, ifPresent } from "../base/files.ts";
import type { Git } from "./git.ts";
import { type GitPath, joinRecords, onDisk, splitRecords } from "./paths.ts";
import { type Change, type Entry, gitlinkMode, indexEntries, parseChanges } from "./trees.ts";

/** Git compares whole seconds, and some file systems keep no more. It can miss a change this soon after another. */
export const coarseTimeMs = 2000;

/** What has to happen to an index for it to match the files. */
export interface Staging {
  add: GitPath[];
  remove: GitPath[];
}

/** Removes a private index, and the lock that a killed git may have left on it. */
export function removeIndex(file: string): void {
  for (const leftover of [file, `${file}.lock`]) rmSync(leftover, { force: true });
}

/**
 * Copies an index with its mtime. Git compares the content of files that are as new as the index; with a later mtime
 * it would trust their stat data and miss an edit of the same size.
 */
export function copyIndex(from: string, to: string): void {
  removeIndex(to);
  const fd = ifPresent(() => openSync(from, "r"));
  if (fd === undefined) return;
  try {
    const seconds = Math.floor(fstatSync(fd).mtimeMs / 1000);
    writeFileSync(to, readFileSync(fd));
    utimesSync(to, seconds, seconds);
  } finally {
    closeSync(fd);
  }
}

/** Whether git can store what is at `path`: a file or a symlink, and not a folder, FIFO or socket. */
export function isStorable(root: string, path: GitPath): boolean {
  const entry = entryAt(onDisk(root, path));
  return entry !== undefined && (entry.isFile() || entry.isSymbolicLink());
}

/** Lists the entries of the index whose files may have changed. Their `after` has no id yet. */
export async function staleChanges(git: Git): Promise<Change[]> {
  // Without --ignore-submodules, git would run `status` in nested repositories, under their own config.
  const changes = parseChanges(await git.records(["diff-files", "-z", "--raw", "--ignore-submodules=all"]));
  return changes
    .filter(({ before, after }) => before?.mode !== gitlinkMode || after?.mode !== gitlinkMode)
    .map((change) => (change.after && isStorable(git.cwd, change.path) ? change : { ...change, after: null }));
}

export async function staleEntries(git: Git): Promise<Staging> {
  const add = new Set<GitPath>();
  const remove = new Set<GitPath>();
  for (const { path, after } of await staleChanges(git)) (after ? add : remove).add(path);
  return { add: [...add], remove: [...remove] };
}

export function indexPaths(git: Git): Promise<GitPath[]> {
  return git.records(["ls-files", "-z"]);
}

/** Lists files that are neither in the index nor ignored. A nested repository is one entry with a closing slash. */
export function untrackedPaths(git: Git, flags: readonly string[] = []): Promise<GitPath[]> {
  return git.records(["ls-files", "-z", "--others", "--exclude-standard", ...flags]);
}

/** Returns those of `paths` that the ignore rules match, whatever the index holds. */
export async function ignoredAmong(git: Git, paths: readonly GitPath[]): Promise<Set<GitPath>> {
  if (paths.length === 0) return new Set();
  // "./" keeps a name that starts with a colon from being read as pathspec magic.
  const input = joinRecords(paths.map((path) => `./${path}`));
  const { status, stdout, stderr } = await git.attempt(["check-ignore", "--no-index", "-z", "--stdin"], { input });
  if (status !== 0 && status !== 1) throw new Error(`git check-ignore failed: ${stderr}`);
  return new Set(splitRecords(stdout).map((path) => path.slice(2) as GitPath));
}

export async function updateIndex(git: Git, flags: readonly string[], paths: readonly string[]): Promise<void> {
  if (paths.length > 0) await git.bytes(["update-index", ...flags, "-z", "--stdin"], joinRecords(paths));
}

export async function stage(git: Git, { add, remove }: Staging): Promise<void> {
  await updateIndex(git, ["--force-remove"], remove);
  await updateIndex(git, ["--add", "--remove", "--replace"], add);
}

/** Updates the index and returns its tree. */
export async function stageTree(git: Git, staging: Staging): Promise<string> {
  await stage(git, staging);
  return writeTree(git);
}

export function writeTree(git: Git): Promise<string> {
  // A sparse, partial clone lacks the blobs outside its cone.
  return git.text(["write-tree", "--missing-ok"]);
}

/** Stores files and returns the entries of the index, which should be a small one. Git skips names that it refuses. */
export async function storeFiles(git: Git, paths: readonly GitPath[]): Promise<Map<GitPath, Entry>> {
  await updateIndex(git, ["--add", "--replace"], paths);
  return paths.length > 0 ? indexEntries(git) : new Map();
}
