import { chmodSync, statSync } from "node:fs";
import { entryAt, removeTree } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { onDisk, splitRecords } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

const unlockFolder = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"];
/** Only folders and files such as `.gitignore` have their mode tested, which avoids a stat of every file. */
const unreadableRules = ["-name", ".git?*", "!", "-perm", "-400"];
const unreadable = ["!", "-type", "d", "!", "-type", "l", "(", "!", "-type", "f", "-o", ...unreadableRules, ")"];

/**
 * Fixes permissions and removes special files so that git can list the worktree. A FIFO named `.gitignore` would block
 * git for ever. find(1) is several times faster at this than Node.
 */
export async function makeReadable(slot: Slot): Promise<void> {
  chmodSync(slot.tree, statSync(slot.folder).mode);
  const args = [".", "-mindepth", "1", "(", ...unlockFolder, "-o", "-true", ")", "(", ...unreadable, ")", "-print0"];
  const env = { PATH: slot.env.PATH };
  const { status, stdout, stderr } = await runProgram("find", args, { env, cwd: slot.tree });
  if (status !== 0) throw new Error(`Cannot list the worktree: ${stderr}`);
  for (const file of splitRecords(stdout).map((path) => onDisk(slot.tree, path))) {
    const entry = entryAt(file);
    if (entry?.isFile()) chmodSync(file, entry.mode | 0o400);
    else removeTree(file);
  }
}
