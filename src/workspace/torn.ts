/** Removes files that a power cut left empty in the user's repository. Git's own commands refuse to. */
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { entryAt, ifPresent } from "../base/files.ts";

/** A file that is gone is not blank: its ref may be about to be written again. */
const isBlank = (file: string): boolean => /^\W*$/.test(ifPresent(() => readFileSync(file, "latin1")) ?? "gone");

/** Removes proffer's own ref files that a power cut left empty, and the ref locks of runs that `isDead` selects. */
export function removeTornRefs(commonDir: string, isDead: (name: string) => boolean, below = ""): void {
  const folder = join(commonDir, "refs", "proffer", below);
  for (const name of ifPresent(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? []) {
    const file = join(folder, name);
    if (!entryAt(file)?.isFile()) continue;
    if (name.endsWith(".lock") ? isDead(name) : isBlank(file)) rmSync(file, { force: true });
  }
}

/** A pin is not synced, and an empty one stops the user's `git gc` and `git log --all`. A run does not need this done. */
export function removeTornPins(commonDir: string): void {
  try {
    removeTornRefs(commonDir, () => false, "pin");
  } catch {
    // The repository may be read-only.
  }
}
