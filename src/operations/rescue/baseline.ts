/** Recovers a baseline whose uncommitted files were stored only in the slot, and were lost in a power cut. */
import { mkdirSync } from "node:fs";
import { removeTree } from "../../base/files.ts";
import { top } from "../../git/paths.ts";
import { openRepository } from "../../git/repository.ts";
import { commitTree } from "../../git/trees.ts";
import { rawGit, writeHostGitDirs } from "../../workspace/private-git.ts";
import type { Baseline, RunRecord } from "../../workspace/record.ts";
import { hasObjects } from "../../workspace/repair.ts";
import { shareObjects } from "../../workspace/shared-baseline.ts";
import type { Slot } from "../../workspace/slot.ts";
import { snapshotOf } from "../../workspace/snapshot.ts";

async function snapshotAgain(slot: Slot, { root }: RunRecord, base?: string): Promise<Baseline> {
  const scratch = slot.inside("again");
  removeTree(scratch.folder);
  mkdirSync(scratch.folder);
  try {
    const repository = await openRepository(root, slot.env);
    writeHostGitDirs(scratch, repository, top);
    const { baseline } = await snapshotOf(repository, scratch, top, base);
    shareObjects(scratch, slot);
    return baseline;
  } finally {
    removeTree(scratch.folder);
  }
}

/**
 * Returns a baseline that can be read. A new snapshot brings back the same objects if the user's files are as they
 * were. Otherwise the result is that snapshot, and its `rawTree` is another than the run's.
 */
export async function recoverBaseline(slot: Slot, record: RunRecord, baseline: Baseline): Promise<Baseline> {
  const { pinned, commit, tree, rawTree, submodules } = baseline;
  const inner = (): Promise<boolean[]> =>
    Promise.all(submodules.map((one) => hasObjects(slot, one, [one.commit, one.tree])));
  const hasTrees = async (): Promise<boolean> =>
    (await hasObjects(slot, baseline, [tree, rawTree])) && !(await inner()).includes(false);
  if (!(await hasTrees())) {
    // A run with `--base` had no uncommitted files, but the converted bytes of its files may be lost.
    if (commit === pinned) await snapshotAgain(slot, record, pinned);
    const present = (await hasTrees()) ? undefined : await snapshotAgain(slot, record);
    if (present && !(await hasTrees())) return present;
  }
  if (await hasObjects(slot, baseline, [commit])) return baseline;
  const message = "Uncommitted work at the start of a proffer run\n";
  return { ...baseline, commit: await commitTree(rawGit(slot), tree, pinned, message) };
}
