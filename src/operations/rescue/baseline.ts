/** Recovers a baseline whose uncommitted files were stored only in the slot, and were lost in a power cut. */
import { mkdirSync } from "node:fs";
import { removeTree } from "../../base/files.ts";
import { parentRunOf, timeOfId } from "../../base/ids.ts";
import { top } from "../../git/paths.ts";
import { openRepository } from "../../git/repository.ts";
import { commitTree } from "../../git/trees.ts";
import { noteDenied } from "../../workspace/denied-files.ts";
import { rawGit, writeHostGitDirs } from "../../workspace/private-git.ts";
import type { Baseline, RunRecord } from "../../workspace/record.ts";
import { hasObjects } from "../../workspace/repair.ts";
import { shareObjects } from "../../workspace/shared-baseline.ts";
import type { Slot } from "../../workspace/slot.ts";
import { baselineMessage, snapshotOf } from "../../workspace/snapshot.ts";

const maxSnapshotSecs = 60;

async function snapshotAgain(slot: Slot, { root, denied = "" }: RunRecord, base?: string): Promise<Baseline> {
  const scratch = slot.inside("again");
  removeTree(scratch.folder);
  mkdirSync(scratch.folder);
  try {
    const repository = await openRepository(root, slot.env);
    noteDenied(scratch, denied);
    writeHostGitDirs(scratch, repository, top);
    const { baseline } = await snapshotOf(repository, scratch, top, base);
    shareObjects(scratch, slot);
    return baseline;
  } finally {
    removeTree(scratch.folder);
  }
}

/** The agent's stashes and commits need the very same commit, so each second in which it may have been made is tried. */
async function commitAgain(slot: Slot, { runId }: RunRecord, { pinned, commit, tree }: Baseline): Promise<string> {
  const startedAt = Math.floor(timeOfId(parentRunOf(runId) ?? runId) / 1000);
  for (let second = startedAt; second < startedAt + maxSnapshotSecs; second++) {
    const dated = rawGit(slot).with({ GIT_AUTHOR_DATE: `@${second}`, GIT_COMMITTER_DATE: `@${second}` });
    if ((await commitTree(dated, tree, pinned, baselineMessage)) === commit) return commit;
  }
  return commitTree(rawGit(slot), tree, pinned, baselineMessage);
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
  return { ...baseline, commit: await commitAgain(slot, record, baseline) };
}
