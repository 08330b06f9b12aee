import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { together } from "../base/concurrency.ts";
import { namesIn, removeTree } from "../base/files.ts";
import { joinRecords, onDisk, top } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { diffTrees, emptyTree, gitlinkMode } from "../git/trees.ts";
import { writeAgentConfig, writeAgentGit } from "./agent-git.ts";
import { checkOutAll, checkOutChanges } from "./check-out.ts";
import { rawGit, worktreeGit } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import type { Part, Snapshot } from "./snapshot.ts";
import type { Swept } from "./sweep.ts";
import { removeTornPins } from "./torn.ts";

/** Copies the user's objects that the baseline needs and the pinned commit lacks, since `git gc` may prune them. */
async function keepBorrowedObjects(slot: Slot, { pinned, commit, tree, rawTree }: Part): Promise<void> {
  const git = rawGit(slot);
  const added = async (from: string | null, to: string): Promise<string[]> => {
    const changes = await diffTrees(git, from ?? (await emptyTree(git)), to, ["-t"]);
    return [to, ...changes.flatMap(({ after }) => (after && after.mode !== gitlinkMode ? [after.oid] : []))];
  };
  const oids = await together([
    commit === pinned ? [] : added(pinned, tree),
    rawTree === tree ? [] : added(tree, rawTree),
  ]);
  const borrowed = oids.flat().filter((oid) => !existsSync(slot.path("objects", oid.slice(0, 2), oid.slice(2))));
  if (borrowed.length === 0) return;
  const packs = slot.path("objects", "pack");
  const kept = namesIn(packs).flatMap((name) => (name.endsWith(".pack") ? `--keep-pack=${name}` : []));
  await git.bytes(
    ["pack-objects", "-q", "--window=0", "--non-empty", ...kept, join(packs, "pack")],
    `${borrowed.join("\n")}\n`,
  );
}

/** Copies the snapshot's `.gitignore` files to a folder where the agent cannot edit them. */
async function keepIgnoreRules(slot: Slot, { ignoreFiles, ignoredRules, baseline }: Snapshot): Promise<void> {
  removeTree(slot.path("rules"));
  for (const path of [top, ...baseline.submodules.map(({ path }) => path)]) {
    mkdirSync(onDisk(slot.path("rules"), path), { recursive: true });
  }
  for (const { path, bytes } of ignoredRules) {
    mkdirSync(onDisk(slot.path("rules"), dirname(path)), { recursive: true });
    writeFileSync(onDisk(slot.path("rules"), path), bytes);
  }
  if (ignoreFiles.length === 0) return;
  const checkOutRules = ["checkout-index", "--force", "-z", "--stdin", `--prefix=${slot.path("rules")}/`];
  await worktreeGit(slot).bytes(checkOutRules, joinRecords(ignoreFiles));
}

async function checkOut(slot: Slot, { cleared, baseline: { rawTree } }: Snapshot): Promise<void> {
  const swept = await cleared;
  const fromScratch = (): Promise<Swept> => checkOutAll(slot, rawTree);
  const { inventory } = await (swept
    ? checkOutChanges(slot, swept, rawTree).then(() => swept, fromScratch)
    : fromScratch());
  inventory.save();
}

/** Makes the worktree hold the snapshot's exact bytes, a git state of its own, and nothing of an earlier run. */
export async function fillWorktree(slot: Slot, repository: Repository, snapshot: Snapshot): Promise<void> {
  const { submodules, emptySubmodules } = snapshot.baseline;
  removeTree(slot.path("imported"));
  // Only a slot that is new can be the first after a reboot.
  if (slot.isNew) removeTornPins(repository.commonDir);
  await together([checkOut(slot, snapshot), ...snapshot.parts.map((part) => keepBorrowedObjects(slot, part))]);
  for (const path of [...submodules.map(({ path }) => path), ...emptySubmodules]) {
    mkdirSync(onDisk(slot.tree, path), { recursive: true });
  }
  writeAgentConfig(slot, repository);
  await together([keepIgnoreRules(slot, snapshot), ...snapshot.parts.map((part) => writeAgentGit(slot, part))]);
}
