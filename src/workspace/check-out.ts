import { readdirSync, statSync, utimesSync } from "node:fs";
import { together } from "../base/concurrency.ts";
import { removeTree } from "../base/files.ts";
import { removeIndex } from "../git/index-file.ts";
import { ancestorsOf, joinRecords, onDisk } from "../git/paths.ts";
import { diffIndex, setEntries, sideOf } from "../git/trees.ts";
import { removeEmptyFolders, removeInside } from "./folders.ts";
import { Inventory } from "./inventory.ts";
import { worktreeGit } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import type { Swept } from "./sweep.ts";

/** The folder itself stays: the sandbox's rules are tied to it. */
function emptyWorktree(slot: Slot): void {
  for (const name of readdirSync(slot.tree, "latin1")) removeTree(onDisk(slot.tree, name));
  removeIndex(slot.path("tree.index"));
}

/** Writes every file of `tree`, in place of whatever the worktree holds. */
export async function checkOutAll(slot: Slot, tree: string): Promise<Swept> {
  emptyWorktree(slot);
  const git = worktreeGit(slot);
  const [folders] = await together([
    git.records(["ls-tree", "-r", "-d", "-z", "--name-only", tree]),
    git.bytes(["read-tree", "-u", "--reset", "--no-recurse-submodules", tree]),
  ]);
  const inventory = new Inventory(slot);
  inventory.record(folders);
  return { inventory, missing: [] };
}

/**
 * Runs `write`, which must replace the index. Before git writes an index, it rereads every file that is no older than
 * the index, in case it changed within that second. Nothing has run since the files were checked, so the index is dated
 * in the future to skip that work.
 */
async function withoutRereadingFiles(slot: Slot, write: () => Promise<unknown>): Promise<void> {
  const index = slot.path("tree.index");
  const later = Math.ceil(Date.now() / 1000) + 60;
  utimesSync(index, later, later);
  await write();
  if (statSync(index).mtimeMs === later * 1000) throw new Error("git did not write the index.");
}

/** Updates a cleaned worktree to `tree`. Unlike `read-tree`, it does not look at files that stay the same. */
export async function checkOutChanges(slot: Slot, { inventory, missing }: Swept, tree: string): Promise<void> {
  const git = worktreeGit(slot);
  // In each change, `before` is the entry in `tree` and `after` is the entry in the index.
  const changes = await diffIndex(git, tree);
  const gone = new Set(changes.filter(({ before }) => !before).map(({ path }) => path));
  const entries = [...[...gone].map((path) => [path, { mode: "0", oid: tree }] as const), ...sideOf(changes, "before")];
  for (const { path, after } of changes) if (after) removeInside(slot.tree, path);
  removeEmptyFolders(slot.tree, [...gone]);
  if (entries.length > 0) await withoutRereadingFiles(slot, () => setEntries(git, entries));
  const touched = [...new Set([...missing, ...changes.map(({ path }) => path)])];
  const input = joinRecords(touched.filter((path) => !gone.has(path)));
  await withoutRereadingFiles(slot, () => git.bytes(["checkout-index", "--force", "--index", "-z", "--stdin"], input));
  // A changed path can itself have been a folder, if it was a gitlink.
  inventory.record(
    new Set([...touched.flatMap(ancestorsOf), ...touched.filter((path) => inventory.folders.has(path))]),
  );
}
