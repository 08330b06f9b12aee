import * as fs from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { forEachConcurrently, inBackground, together } from "../base/concurrency.ts";
import { codeOf } from "../base/errors.ts";
import { entryAt, removeTree } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { withBlobs } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { ancestorsOf, type GitPath, onDisk } from "../git/paths.ts";
import { type Change, type Entry, executableMode, symlinkMode } from "../git/trees.ts";
import { removeEmptyFolders } from "../workspace/folders.ts";
import { temporaryName, type Write } from "./apply-plan.ts";
import { cachedParents, type Destination, folderOf } from "./destination.ts";

const fsync = promisify(fs.fsync);
/** Files that are synced together share one commit of the file system's journal. */
const syncedTogether = 64;
/** From this many files, syncing the whole file system once is faster than syncing each file. */
const manyFiles = 500;
/** The type ids of ext4, XFS and Btrfs, where syncfs(2) is as safe as an fsync of every file. On FUSE it is not. */
const syncsWhole = [0xef53, 0x58465342, 0x9123683e];

/** Lists the existing folders on the way to the changed paths. */
export function foldersAbove(root: string, changes: readonly Change[]): string[] {
  const parentsFor = cachedParents(root);
  return [...new Set(changes.flatMap(({ path }) => parentsFor(path).folders))];
}

export function removeLeftovers(root: string, changes: readonly Change[]): void {
  for (const folder of foldersAbove(root, changes)) {
    for (const name of fs.readdirSync(onDisk(root, folder), "latin1")) {
      if (temporaryName.test(name)) removeTree(onDisk(root, folder + name));
    }
  }
}

/** Removes the replaced files, and the folders that the changes have left empty. Nothing can be undone after that. */
export function finishWrites(root: string, changes: readonly Change[]): void {
  removeLeftovers(root, changes);
  const removed = changes.filter(({ after }) => !after).map(({ path }) => path);
  try {
    removeEmptyFolders(root, removed);
  } catch {
    // Git does not track folders, so one that cannot be removed makes no difference to the result.
  }
}

/** Syncs files and folders by name. */
export function syncPaths(paths: readonly fs.PathLike[]): Promise<void> {
  return forEachConcurrently(paths, syncedTogether, async (path) => {
    const fd = fs.openSync(path, "r");
    try {
      await fsync(fd);
    } catch (error) {
      // Some file systems cannot sync a folder.
      if (codeOf(error) !== "EINVAL") throw error;
    } finally {
      fs.closeSync(fd);
    }
  });
}

/** Keeps the old file's permissions, so that a private file stays private. Only the executable bit comes from git. */
function inheritMode(fd: number, old: fs.Stats, executable: boolean): void {
  if (process.getuid?.() === 0) fs.fchownSync(fd, old.uid, old.gid);
  const flipped = executable ? old.mode | 0o100 | ((old.mode & 0o444) >> 2) : old.mode & ~0o111;
  fs.fchmodSync(fd, (Boolean(old.mode & 0o100) === executable ? old.mode : flipped) & 0o777);
}

interface TemporaryFile {
  file: Buffer;
  entry: Entry;
  /** The content, or null if it is too large for memory and is streamed from git. */
  content: Buffer | null;
  /** The file that it will replace. */
  old: fs.Stats | undefined;
  permissions?: number;
}

async function writeTemporary(
  git: Git,
  { file, entry, content, old, permissions }: TemporaryFile,
  sync: boolean,
): Promise<void> {
  if (entry.mode === symlinkMode) return fs.symlinkSync(content ?? "", file);
  const executable = entry.mode === executableMode;
  const fd = fs.openSync(file, "wx", executable ? 0o777 : 0o666);
  try {
    if (old?.isFile()) inheritMode(fd, old, executable);
    else if (permissions !== undefined) fs.fchmodSync(fd, permissions);
    if (content) fs.writeFileSync(fd, content);
    else await git.bytes(["cat-file", "blob", entry.oid], undefined, fd);
    if (sync) await fsync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function canSyncWhole(root: string, folders: readonly Buffer[]): boolean {
  const { dev } = fs.statSync(root);
  return syncsWhole.includes(fs.statfsSync(root).type) && folders.every((folder) => fs.statSync(folder).dev === dev);
}

async function syncWhole({ root, git }: Destination): Promise<void> {
  const env = { PATH: git.env.PATH };
  const { status, stderr } = await runProgram("sync", ["-f", root], { env });
  if (status !== 0) throw new Error(`the files did not reach the disk: ${stderr}`);
}

/** Gives a file a second name. It is copied where a hard link cannot be made, or might not be ours to remove. */
function backUp(file: Buffer, old: fs.Stats, backup: Buffer): Promise<void> | undefined {
  // On macOS, link(2) follows a symlink.
  if (old.isSymbolicLink()) return void fs.symlinkSync(fs.readlinkSync(file, "buffer"), backup);
  try {
    if ([0, old.uid].includes(process.getuid?.() ?? 0)) return void fs.linkSync(file, backup);
  } catch (error) {
    if (codeOf(error) === "ENOSPC") throw error;
  }
  fs.copyFileSync(file, backup, fs.constants.COPYFILE_EXCL);
  return syncPaths([backup]);
}

/**
 * Writes changes so that they can be undone until `finishWrites`. At any moment each path is in either its `before` or
 * its `after` state.
 */
export class WriteTransaction {
  /** Maps each file, and each outermost new folder, to the temporary name under which it is prepared. */
  readonly #prepared = new Map<GitPath, string>();
  /** Maps each file that will be replaced to its second name. */
  readonly #backups = new Map<GitPath, Buffer>();
  readonly #replacedFolders = new Set<GitPath>();
  readonly #undoSteps: Array<() => void> = [];
  #names = 0;

  constructor(
    private readonly to: Destination,
    private readonly pending: readonly Write[],
  ) {}

  #temporaryBeside(path: GitPath): string {
    return `${folderOf(path)}.proffer-apply-${this.#names++}.tmp`;
  }

  /**
   * Makes the new folders and files under temporary names, and changes none of the user's. It writes nothing before
   * `ready` has resolved, or after `signal` has aborted.
   */
  async prepare(ready?: Promise<void>, signal?: AbortSignal): Promise<void> {
    const { root, git, durable } = this.to;
    const parentsFor = cachedParents(root);
    const nearest = new Set(this.pending.map(({ path }) => parentsFor(path).folders.at(-1) ?? ""));
    const folders = [...nearest].map((folder) => onDisk(root, folder));
    for (const folder of folders) fs.accessSync(folder, fs.constants.W_OK);

    const newFolders = new Set<string>();
    const writes = this.pending.flatMap(({ path, after: entry, merged, permissions }) => {
      if (!entry) return [];
      const newFolder = ancestorsOf(path)[parentsFor(path).folders.length - 1];
      const moved = newFolder ?? path;
      if (!this.#prepared.has(moved)) this.#prepared.set(moved, this.#temporaryBeside(moved));
      const temporary = (this.#prepared.get(moved) + path.slice(moved.length)) as GitPath;
      if (newFolder) newFolders.add(folderOf(temporary));
      const old = newFolder ? undefined : entryAt(onDisk(root, path));
      return [{ path, entry, merged, old, permissions, file: onDisk(root, temporary) }];
    });
    const whole = durable && writes.length >= manyFiles && canSyncWhole(root, folders);

    const writing: Promise<void>[] = [];
    const start = async (
      { path, entry, old, file, permissions }: (typeof writes)[number],
      content: Buffer | null,
    ): Promise<void> => {
      await ready;
      signal?.throwIfAborted();
      // All folders come first. On a case-insensitive file system, a new symlink could otherwise become a parent.
      for (const folder of newFolders) fs.mkdirSync(onDisk(root, folder), { recursive: true });
      newFolders.clear();
      if (old?.isDirectory()) this.#replacedFolders.add(path);
      else if (old) {
        const backup = onDisk(root, this.#temporaryBeside(path));
        const syncing = backUp(onDisk(root, path), old, backup);
        if (syncing) writing.push(inBackground(syncing));
        this.#backups.set(path, backup);
      }
      writing.push(inBackground(writeTemporary(git, { file, entry, content, old, permissions }, durable && !whole)));
      // Signals are only handled in a turn of the event loop.
      if (writing.length >= syncedTogether) await together([...writing.splice(0), nextTurn()]);
    };
    try {
      const stored = writes.filter(({ merged }) => !merged);
      for await (const [write, blob] of withBlobs(git, stored, ({ entry }) => entry.oid)) await start(write, blob);
      for (const write of writes) if (write.merged) await start(write, write.merged);
    } finally {
      await together([...writing, ready]);
    }
    signal?.throwIfAborted();
    if (whole) await syncWhole(this.to);
  }

  /** Moves everything into place with renames alone, and without a pause in which a signal could be handled. */
  commit(): void {
    const { root } = this.to;
    const setAside = (path: GitPath): void => {
      const beside = ancestorsOf(path).find((folder) => this.#replacedFolders.has(folder)) ?? path;
      const [place, aside] = [onDisk(root, path), onDisk(root, this.#temporaryBeside(beside))];
      fs.renameSync(place, aside);
      this.#undoSteps.push(() => fs.renameSync(aside, place));
    };
    for (const { path, after } of this.pending) if (!after) setAside(path);
    // The plan has checked that a folder which a file replaces has no other files than those.
    for (const path of this.#replacedFolders) setAside(path);

    for (const [path, temporary] of this.#prepared) {
      const [place, prepared, backup] = [onDisk(root, path), onDisk(root, temporary), this.#backups.get(path)];
      fs.renameSync(prepared, place);
      // Removing a new entry needs no room, whereas moving it back might.
      this.#undoSteps.push(() => (backup ? fs.renameSync(backup, place) : removeTree(place)));
    }
  }

  /** Puts back what `commit` has moved, and removes the temporary files. It can be called again. */
  undo(): void {
    for (; this.#undoSteps.length > 0; this.#undoSteps.pop()) this.#undoSteps.at(-1)?.();
    removeLeftovers(this.to.root, this.pending);
  }
}

/** Moves all the prepared writes into place for good, or none of them. */
export function commitWrites(root: string, pending: readonly Change[], transaction: WriteTransaction): void {
  try {
    transaction.commit();
  } catch (error) {
    transaction.undo();
    throw error;
  }
  finishWrites(root, pending);
}
