/** Saves a checkpoint before verification. It is kept on disk so that a rescue can also undo the check's writes. */
import { rmSync } from "node:fs";
import { bytesOf, entryAt, writeAtomically } from "../base/files.ts";
import type { GitPath } from "../git/paths.ts";
import { type Mark, restoreFiles } from "./mark.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";

const markFile = "verify-mark";

export function beginVerification(slot: Slot, { rawTree }: Mark): void {
  writeAtomically(slot.path(markFile), rawTree);
}

/** Returns the checkpoint of a verification that has begun, and the time at which it began. */
export function verifyMarkOf(slot: Slot): (Mark & { at: number; file: string }) | undefined {
  const file = slot.path(markFile);
  const at = entryAt(file)?.mtimeMs;
  return at === undefined ? undefined : { rawTree: bytesOf(file).toString(), at, file };
}

/** Undoes the writes of a verification, if one has begun, and returns their paths. */
export async function undoVerification(slot: Slot, baseline: Baseline): Promise<GitPath[]> {
  const rawTree = bytesOf(slot.path(markFile)).toString();
  const undone = rawTree ? await restoreFiles(slot, baseline, { rawTree }) : [];
  rmSync(slot.path(markFile), { force: true });
  return undone;
}
