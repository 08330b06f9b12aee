/**
 * Reads a worktree that a run is writing to. The run is not trusted, and may swap any entry for a link or a FIFO at any
 * moment. Nothing here follows a link, and nothing runs git.
 */
import { constants, type Dirent, type Stats } from "node:fs";
import { type FileHandle, lstat, open, readdir, readlink, realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { FileName } from "./shapes.ts";

/** What is at a path. A file's `bytes` may be only its start. */
export type Found =
  | { kind: "folder"; names: FileName[] }
  | { kind: "file"; bytes: Buffer; size: number }
  | { kind: "link"; target: string }
  | { kind: "other" | "missing" };

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY, O_NOCTTY } = constants;
const isLinux = process.platform === "linux";
/** macOS has `O_NOFOLLOW_ANY` (sys/fcntl.h), which refuses a link anywhere in the path. */
const withoutLinks = O_RDONLY | O_NONBLOCK | O_NOCTTY | (isLinux ? O_NOFOLLOW : 0x20000000);

const kindOf = (entry: Dirent | Stats): FileName["kind"] =>
  entry.isDirectory() ? "folder" : entry.isFile() ? "file" : entry.isSymbolicLink() ? "link" : "other";

export async function findInWorktree(root: string, names: readonly string[], maxBytes: number): Promise<Found> {
  const handles: FileHandle[] = [];
  const hold = async (path: string, flags: number): Promise<FileHandle> => {
    const handle = await open(path, withoutLinks | flags);
    handles.push(handle);
    return handle;
  };
  /** On Linux, the path that it returns leads to the opened folder, whatever becomes of its name. */
  const enter = async (path: string): Promise<string> => {
    const { fd } = await hold(path, O_DIRECTORY);
    return isLinux ? `/proc/self/fd/${fd}` : path;
  };
  try {
    let path = join(await realpath(dirname(root)), basename(root));
    for (const name of names) path = join(await enter(path), name);
    const kind = kindOf(await lstat(path));
    if (kind === "other") return { kind };
    if (kind === "link") return { kind, target: await readlink(path) };
    if (kind === "folder") {
      const entries = await readdir(await enter(path), { withFileTypes: true });
      return { kind, names: entries.map((entry) => ({ name: entry.name, kind: kindOf(entry) })) };
    }
    const file = await hold(path, 0);
    const stats = await file.stat();
    if (!stats.isFile()) return { kind: "other" };
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(Math.min(stats.size, maxBytes)) });
    return { kind, bytes: buffer.subarray(0, bytesRead), size: stats.size };
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(codeOf(error) ?? "")) return { kind: "missing" };
    if (codeOf(error) === "EACCES") return { kind: "other" };
    throw error;
  } finally {
    await Promise.all(handles.map((handle) => handle.close()));
  }
}
