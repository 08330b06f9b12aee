/** Remembers the files from before a verification. The mark is on disk, so that a rescue also undoes what the check wrote. */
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

/** Undoes the writes of a verification that has begun, if one has. Returns their paths. */
export async function undoVerification(slot: Slot, baseline: Baseline): Promise<GitPath[]> {
  const rawTree = bytesOf(slot.path(markFile)).toString();
  const undone = rawTree ? await restoreFiles(slot, baseline, { rawTree }) : [];
  rmSync(slot.path(markFile), { force: true });
  return undone;
}
