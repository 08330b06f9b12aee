/** Saves a checkpoint before verification. It is kept on disk so that a rescue can also undo the check's writes. */
import { rmSync } from "node:fs";
import { bytesOf, writeAtomically } from "../base/files.ts";
import type { GitPath } from "../git/paths.ts";
import { type Mark, restoreFiles } from "./mark.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";

const markFile = "verify-mark";

export function beginVerification(slot: Slot, { rawTree }: Mark): void {
  writeAtomically(slot.path(markFile), rawTree);
}

/** Undoes the writes of a verification, if one has begun, and returns their paths. */
export async function undoVerification(slot: Slot, baseline: Baseline): Promise<GitPath[]> {
  const rawTree = bytesOf(slot.path(markFile)).toString();
  const undone = rawTree ? await restoreFiles(slot, baseline, { rawTree }) : [];
  rmSync(slot.path(markFile), { force: true });
  return undone;
}
