import { cpSync, existsSync, linkSync, mkdirSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { inBackground } from "../base/concurrency.ts";
import { ifPresent } from "../base/files.ts";
import { copyIndex } from "../git/index-file.ts";
import { clearWorktree } from "./clear.ts";
import { stateOf, writeHostGitDirs } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import { type Part, resetStoreIfOverused, type Snapshot } from "./snapshot.ts";

const wholeObject = /^([0-9a-f]{2}\/[0-9a-f]+|pack\/pack-\w+\.(pack|idx))$/;

/**
 * Gives `to` every object of `from`, so that each slot can be rescued or recycled without the other. Hard links are
 * safe here, because an object never changes and no tool can write to it.
 */
export function shareObjects(from: Slot, to: Slot): void {
  const names = readdirSync(from.path("objects"), { recursive: true, encoding: "utf8" });
  // In reverse order, a pack is linked before the index file through which git finds it.
  for (const name of names.sort().reverse()) {
    const link = to.path("objects", name);
    if (!wholeObject.test(name) || existsSync(link)) continue;
    mkdirSync(dirname(link), { recursive: true });
    ifPresent(() => linkSync(from.path("objects", name), link));
  }
}

/** Copies the snapshot of a slot that is in use to a newly claimed one, without reading the checkout again. */
export function copySnapshot({ slot: from, snapshot }: { slot: Slot; snapshot: Snapshot }, to: Slot): Snapshot {
  resetStoreIfOverused(to);
  for (const { repository, at } of snapshot.parts) {
    writeHostGitDirs(to, repository, at);
    copyIndex(stateOf(from, at, "baseline.index"), stateOf(to, at, "baseline.index"));
    ifPresent(() => cpSync(stateOf(from, at, "lfs"), stateOf(to, at, "lfs"), { recursive: true }));
  }
  shareObjects(from, to);
  const { repository, pinned } = snapshot.parts[0] as Part;
  return { ...snapshot, cleared: inBackground(clearWorktree(to, repository, pinned)) };
}
