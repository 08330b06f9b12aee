import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { together } from "../base/concurrency.ts";
import { bytesOf, removeTree } from "../base/files.ts";
import { someOf } from "../base/text.ts";
import { type GitPath, joinRecords, onDisk, showPath, splitRecords } from "../git/paths.ts";
import { deniedTest } from "../workspace/denied-files.ts";
import { hasRealParents } from "../workspace/folders.ts";
import { hiddenTest } from "../workspace/hidden-files.ts";
import type { Slot } from "../workspace/slot.ts";
import { removeBundlerLogins } from "./bundler-config.ts";
import type { LentPaths } from "./choose.ts";
import { exclude, mirrorFiles, movable, move } from "./placing.ts";
import { type Move, repoint } from "./repoint.ts";

/** Copies the user's ignored files, moves the copies into the worktree, and moves them back for the next run. */
export class Loan {
  readonly #mirror: string;
  #placed: GitPath[] = [];

  constructor(
    private readonly slot: Slot,
    private readonly checkout: string,
    private readonly chosen: LentPaths,
    private readonly moves: readonly Move[],
    private readonly plainCopies: boolean,
  ) {
    this.#mirror = slot.path("lent");
  }

  /** The user's ignored paths that the run does not get. */
  get absent(): GitPath[] {
    const isHidden = hiddenTest(this.slot);
    const isDenied = deniedTest(this.slot, "read");
    return this.chosen.absent?.filter((path) => !isHidden(path) && !isDenied?.(`${path}/` as GitPath)) ?? [];
  }

  /** Makes the copies while the worktree is being filled, then moves them in. Returns notices for the user. */
  async lend(filling: Promise<void>, signal: AbortSignal): Promise<string[]> {
    const { slot, checkout, moves } = this;
    const { paths, submodules } = this.chosen;
    if (paths.length === 0) return filling.then(() => []);
    const { refreshMirror } = await import("./mirror.ts");
    const refresh = async (): ReturnType<typeof refreshMirror> => {
      this.#removeUnusedCopies();
      return refreshMirror(this.#mirror, checkout, paths, { env: slot.env, signal, plainCopies: this.plainCopies });
    };
    const [{ listing, unreadable }] = await together([refresh(), filling]);
    const files = mirrorFiles(this.#mirror);
    this.#placed = movable(files, slot.tree, paths);
    exclude(slot, this.#placed, submodules);
    if (moves.length > 0) repoint(listing, files, checkout, moves);
    removeBundlerLogins(files, this.#placed);
    for (const path of this.#placed) move(files, slot.tree, path);
    return unreadable.length > 0 ? [`Not lent, since you cannot read them: ${someOf(unreadable.map(showPath))}`] : [];
  }

  /** Moves the copies back. No tool may be running. Any that stay are removed with the worktree and copied again. */
  takeBack(): void {
    for (const path of this.#placed.splice(0)) {
      try {
        if (hasRealParents(this.slot.tree, path)) move(this.slot.tree, mirrorFiles(this.#mirror), path);
      } catch {
        // The run deleted the path, or made one of its parents inaccessible.
      }
    }
  }

  /** Removes the copies of paths that are no longer lent. One of them may be a link where a folder is needed now. */
  #removeUnusedCopies(): void {
    const record = join(this.#mirror, "paths");
    const lent = new Set(this.chosen.paths);
    for (const path of splitRecords(bytesOf(record))) {
      if (!lent.has(path)) removeTree(onDisk(mirrorFiles(this.#mirror), path));
    }
    mkdirSync(this.#mirror, { recursive: true });
    writeFileSync(record, joinRecords(this.chosen.paths));
  }
}
