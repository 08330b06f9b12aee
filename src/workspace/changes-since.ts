import { appendFileSync, cpSync, mkdirSync } from "node:fs";
import { ifPresent, removeTree } from "../base/files.ts";
import { copyIndex } from "../git/index-file.ts";
import { top } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, diffTrees } from "../git/trees.ts";
import { deniedNoteIn, noteDenied } from "./denied-files.ts";
import { rawGit, writeHostGitDirs } from "./private-git.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";
import { snapshotOf } from "./snapshot.ts";

/**
 * How the checkout's files differ from the baseline of a live run. It takes a throw-away snapshot in a folder of its own,
 * so the run's state stays as it is. The run's index of the checkout spares it reading the files that did not change.
 */
export async function changesSince(repository: Repository, slot: Slot, baseline: Baseline): Promise<Change[]> {
  const probe = slot.inside("probe");
  try {
    removeTree(probe.folder);
    mkdirSync(probe.folder);
    ifPresent(() => {
      cpSync(slot.path("checkout.notes"), probe.path("checkout.notes"));
      copyIndex(slot.path("checkout.index"), probe.path("checkout.index"));
    });
    noteDenied(probe, deniedNoteIn(slot));
    writeHostGitDirs(probe, repository, top);
    appendFileSync(probe.path("objects", "info", "alternates"), `${slot.path("objects")}\n`);
    const now = await snapshotOf(repository, probe, top);
    return await diffTrees(rawGit(probe), baseline.rawTree, now.baseline.rawTree);
  } finally {
    removeTree(probe.folder);
  }
}
