import { readFileSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { entryAt } from "../base/files.ts";
import { type GitPath, joinRecords, onDisk, splitRecords } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

/** Changes when a folder is moved or replaced, or gains or loses an entry. No command can set either part. */
export const stampOf = ({ ino, ctimeMs }: Stats): string => `${ctimeMs} ${ino}`;

/** For folders, what git's index is for files: those of the worktree as it was filled, each with its stamp. */
export class Inventory {
  /** A folder comes before those in it. The root is not among them. */
  readonly folders = new Map<GitPath, string>();
  /** When it was saved, by the file system's clock. */
  savedAt = 0;

  constructor(private readonly slot: Slot) {}

  /** Reads the saved one and removes it, since the worktree is about to change. */
  static take(slot: Slot): Inventory {
    const inventory = new Inventory(slot);
    const file = slot.path("inventory");
    inventory.savedAt = statSync(file).mtimeMs;
    const records = splitRecords(readFileSync(file));
    rmSync(file);
    for (let at = 0; at < records.length; at += 2) {
      inventory.folders.set(records[at] as GitPath, records[at + 1] as string);
    }
    return inventory;
  }

  /** Takes these folders, parents first, as they are now. */
  record(folders: Iterable<GitPath>): void {
    for (const folder of folders) {
      // What stands where its parent was may be a symlink, and that must never be followed.
      const reachable = !folder.includes("/") || this.folders.has(dirname(folder) as GitPath);
      const entry = reachable ? entryAt(onDisk(this.slot.tree, folder)) : undefined;
      if (entry?.isDirectory()) this.folders.set(folder, stampOf(entry));
      else this.folders.delete(folder);
    }
  }

  save(): void {
    writeFileSync(this.slot.path("inventory"), joinRecords([...this.folders].flat()));
  }
}
