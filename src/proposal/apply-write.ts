import * as fs from "node:fs";
import { promisify } from "node:util";
import { inBackground, together } from "../base/concurrency.ts";
import { entryAt, ifPresent, removeTree } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { withBlobs } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, onDisk, showPath } from "../git/paths.ts";
import { type Change, type Entry, executableMode, symlinkMode } from "../git/trees.ts";
import { removeEmptyFolders } from "../workspace/folders.ts";
import { temporaryName, type Write } from "./apply-plan.ts";
import { cachedParents, type Destination, folderOf, parentsOf } from "./destination.ts";

const fsync = promisify(fs.fsync);
/** Files that are synced together share one commit of the file system's journal. */
const syncedTogether = 64;
/** From this many files, syncing the whole file system once is faster than syncing each file. */
const manyFiles = 500;
/** The type ids of ext4, XFS and Btrfs, where syncfs(2) is as safe as an fsync of every file. On FUSE it is not. */
const syncsWhole = [0xef53, 0x58465342, 0x9123683e];

export function removeLeftovers(root: string, changes: readonly Change[]): void {
  const parentsFor = cachedParents(root);
  for (const folder of new Set(changes.flatMap(({ path }) => parentsFor(path).folders))) {
    for (const name of fs.readdirSync(onDisk(root, folder), "latin1")) {
      if (temporaryName.test(name)) removeTree(onDisk(root, folder + name));
    }
  }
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
}

async function writeTemporary(git: Git, { file, entry, content, old }: TemporaryFile, sync: boolean): Promise<void> {
  if (entry.mode === symlinkMode) return fs.symlinkSync(content ?? "", file);
  const executable = entry.mode === executableMode;
  const fd = fs.openSync(file, "wx", executable ? 0o777 : 0o666);
  try {
    if (old?.isFile()) inheritMode(fd, old, executable);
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

/**
 * Writes temporary files. This step covers all that can fail for lack of space or permission, and it changes none of
 * the user's files.
 */
export async function prepareWrites(to: Destination, pending: readonly Write[]): Promise<Map<GitPath, Buffer>> {
  const { root, git, durable } = to;
  const parentsFor = cachedParents(root);
  const nearestFolder = (path: GitPath): string => parentsFor(path).folders.at(-1) ?? "";
  const folders = [...new Set(pending.map(({ path }) => nearestFolder(path)))].map((folder) => onDisk(root, folder));
  for (const folder of folders) fs.accessSync(folder, fs.constants.W_OK);
  const writes = pending.filter((write): write is Write & { after: Entry } => write.after !== null);
  const whole = durable && writes.length >= manyFiles && canSyncWhole(root, folders);

  const temporaries = new Map<GitPath, Buffer>();
  const writing: Promise<void>[] = [];
  const start = async ({ path, after }: (typeof writes)[number], content: Buffer | null): Promise<void> => {
    const file = onDisk(root, `${nearestFolder(path)}.proffer-apply-${temporaries.size}.tmp`);
    temporaries.set(path, file);
    const old = parentsFor(path).blocker ? undefined : entryAt(onDisk(root, path));
    writing.push(inBackground(writeTemporary(git, { file, entry: after, content, old }, durable && !whole)));
    if (writing.length === syncedTogether) await together(writing.splice(0));
  };
  try {
    const stored = writes.filter(({ merged }) => !merged);
    for await (const [write, blob] of withBlobs(git, stored, ({ after }) => after.oid)) await start(write, blob);
    for (const write of writes) if (write.merged) await start(write, write.merged);
  } finally {
    await together(writing);
  }
  if (whole) await syncWhole(to);
  return temporaries;
}

/**
 * Moves the prepared files into place, using only unlinks and renames. Each path is always in either its `before` or
 * its `after` state, so applying again finishes the work after a crash.
 */
export function commitWrites(root: string, pending: readonly Change[], temporaries: Map<GitPath, Buffer>): void {
  const removed = pending.filter(({ after }) => !after).map(({ path }) => path);
  for (const path of removed) ifPresent(() => fs.unlinkSync(onDisk(root, path)));
  removeEmptyFolders(root, removed);
  let folder: string | undefined;
  for (const [path, temporary] of temporaries) {
    if (folderOf(path) !== folder) {
      // On a case-insensitive file system, a symlink that was just written can turn out to be a parent.
      if (parentsOf(root, path).blocker)
        throw new Error(`${showPath(path)} lies below something that is not a real folder`);
      folder = folderOf(path);
      fs.mkdirSync(onDisk(root, folder), { recursive: true });
    }
    // The plan has checked that such a folder holds only files that were removed above.
    if (entryAt(onDisk(root, path))?.isDirectory()) removeTree(onDisk(root, path));
    fs.renameSync(temporary, onDisk(root, path));
  }
}
