/** The folders on macOS. Worktrees cannot be in `Application Support`, because the space breaks Make and many scripts. */
import { closeSync, existsSync, mkdirSync, realpathSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { entriesIn, entryAt } from "../base/files.ts";
import { openLockedOnMac } from "../base/lock.ts";

export const macSettingsFolder = (home: string): string => join(home, "Library", "Application Support", "proffer");

/** What version 0.1 kept beside the settings. */
const dataNames = [
  "agent-sessions",
  "memory",
  "packages",
  "workspace",
  "in-place",
  "extension-copies",
  "caches",
  "index",
  "logs",
  "sockets",
  "bin",
];

function isInUse(folder: string): boolean {
  const fd = openLockedOnMac(folder);
  if (fd !== null) closeSync(fd);
  return fd === null;
}

/** Leaves a link in the old place, since stored files name it. After a crash, a second call finishes the move. */
function move(from: string, to: string): void {
  if (existsSync(from) && !entryAt(to)) {
    // A link of the user's may be relative, so it stays where it is.
    if (entryAt(from)?.isSymbolicLink()) symlinkSync(realpathSync.native(from), to);
    else renameSync(from, to);
  }
  if (entryAt(to) && !entryAt(from)) symlinkSync(to, from);
}

/**
 * Returns the data folder, after moving there what version 0.1 stored. If the move is not possible yet, it returns the
 * old folder, where links lead to whatever has been moved already.
 */
export function macDataFolder(home: string): string {
  const [old, data] = [macSettingsFolder(home), join(home, ".proffer-data")];
  // Every data folder has this file, and a folder with nothing but settings does not.
  const mark = join(old, ".gitignore");
  if (!existsSync(mark)) return data;
  try {
    // The sandbox of a live run allows the old paths only.
    const runs = [join(old, "workspace", "runs"), join(old, "in-place")];
    if (!entryAt(join(old, "workspace"))?.isSymbolicLink() && runs.flatMap(entriesIn).some(isInUse)) return old;
    mkdirSync(data, { recursive: true, mode: 0o700 });
    for (const name of dataNames) move(join(old, name), join(data, name));
    rmSync(mark, { force: true });
    return data;
  } catch {
    // The two may be on different volumes, or another proffer is making the same move.
    return old;
  }
}
