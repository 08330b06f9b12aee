import { readFileSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { entryAt } from "../base/files.ts";
import { type GitPath, joinRecords, onDisk, splitRecords } from "../git/paths.ts";
import type { Slot } from "./slot.ts";

/** The stamp changes when a folder is moved or replaced, or gains or loses an entry. No command can forge it. */
export const stampOf = ({ ino, ctimeMs }: Stats): string => `${ctimeMs} ${ino}`;

/** Records each folder of a filled worktree with its stamp, much as git's index records files. */
export class Inventory {
  /** A folder comes before its subfolders. The root is not included. */
  readonly folders = new Map<GitPath, string>();
  /** When it was saved, by the file system's clock. */
  savedAt = 0;

  constructor(private readonly slot: Slot) {}

  /** Reads the saved inventory and deletes its file, since the worktree is about to change. */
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

  /** Records the current state of these folders. Parents must come first. */
  record(folders: Iterable<GitPath>): void {
    for (const folder of folders) {
      // Its parent may have been replaced by a symlink, which must never be followed.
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
