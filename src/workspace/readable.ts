import { chmodSync, statSync } from "node:fs";
import { entryAt, removeTree } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { type GitPath, onDisk, splitRecords } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

const unlockFolder = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"];
/** Only folders and files such as `.gitignore` have their mode tested, which avoids a stat of every file. */
const unreadableRules = ["-name", ".git?*", "!", "-perm", "-400"];
const unreadable = ["!", "-type", "d", "!", "-type", "l", "(", "!", "-type", "f", "-o", ...unreadableRules, ")"];

/** The longest path in the worktree that system calls accept, with room for a `/.gitignore` after it. */
export const longestPath = (slot: Slot): number =>
  (process.platform === "linux" ? 4096 : 1024) - Buffer.byteLength(`${slot.tree}//.gitignore`) - 1;

/** Whether git can list the worktree as it is, with no FIFO among the files that it would open. */
export async function isSafeToList(slot: Slot): Promise<boolean> {
  const args = [".", "-type", "p", "-ipath", "*/.git*", "-print"];
  const { status, stdout } = await runProgram("find", args, { env: { PATH: slot.env.PATH }, cwd: slot.tree });
  return status === 0 && stdout.length === 0;
}

/**
 * Fixes permissions and removes special files so that git can list the worktree. A FIFO named `.gitignore` would block
 * git for ever. find(1) is several times faster at this than Node. Returns the paths that are too long to be read.
 */
export async function makeReadable(slot: Slot): Promise<GitPath[]> {
  chmodSync(slot.tree, statSync(slot.folder).mode);
  const tooLong = ["-path", `./${"?".repeat(longestPath(slot) + 1)}*`, "-prune", "-print0"];
  const rest = ["(", ...unlockFolder, "-o", "-true", ")", "(", ...unreadable, ")", "-print0"];
  const args = [".", "-mindepth", "1", ...tooLong, "-o", ...rest];
  const env = { PATH: slot.env.PATH };
  const { status, stdout, stderr } = await runProgram("find", args, { env, cwd: slot.tree });
  if (status !== 0) throw new Error(`Cannot list the worktree: ${stderr}`);
  const paths = splitRecords(stdout).map((path) => path.slice(2) as GitPath);
  const fits = (path: GitPath): boolean => path.length <= longestPath(slot);
  for (const file of paths.filter(fits).map((path) => onDisk(slot.tree, path))) {
    const entry = entryAt(file);
    if (entry?.isFile()) chmodSync(file, entry.mode | 0o400);
    else removeTree(file);
  }
  return paths.filter((path) => !fits(path));
}
