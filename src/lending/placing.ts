/** Moves files that are not the agent's work into a worktree, and keeps them out of its proposal. */
import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt, ifPresent } from "../base/files.ts";
import { type GitPath, joinPaths, liesBelow, onDisk, pathFrom, toGitPath, top } from "../git/paths.ts";
import { hasRealParents } from "../workspace/folders.ts";
import { stateOf } from "../workspace/private-git.ts";
import type { Slot } from "../workspace/slot.ts";

/** The paths that `from` has and that are free in `to`. A run from another commit may have a tracked file there. */
export function movable(from: string, to: string, paths: readonly GitPath[]): GitPath[] {
  return paths.filter((path) => entryAt(onDisk(from, path)) && hasRealParents(to, path) && !entryAt(onDisk(to, path)));
}

export function move(from: string, to: string, path: GitPath): void {
  mkdirSync(onDisk(to, dirname(path)), { recursive: true });
  renameSync(onDisk(from, path), onDisk(to, path));
}

/** Keeps paths out of the proposal (including a rescued one) and out of the agent's `git status`. */
export function exclude(slot: Slot, paths: readonly GitPath[], submodules: readonly GitPath[]): void {
  slot.excluded = slot.excluded.concat(paths);
  for (const at of [top, ...submodules]) {
    const patterns = paths
      .filter((path) => at === top || liesBelow(path, at))
      .map((path) =>
        pathFrom(at, path)
          .replace(/[\\*?[ ]/g, "\\$&")
          .replace(/[\r\n]/g, "?"),
      );
    const lines = Buffer.from(patterns.map((pattern) => `\n/${pattern}\n`).join(""), "latin1");
    const hostExcludes = join(at === top ? slot.path("raw.git") : stateOf(slot, at, "normal.git"), "info", "exclude");
    // A run from another commit may lack the submodule.
    ifPresent(() => appendFileSync(hostExcludes, lines));
    // The setup command may have replaced the exclude file with a link.
    const agentExcludes = joinPaths(at, toGitPath(".git/info/exclude"));
    const file = onDisk(slot.tree, agentExcludes);
    if (hasRealParents(slot.tree, agentExcludes) && entryAt(file)?.isFile()) appendFileSync(file, lines);
  }
}

/** The folder of a mirror that holds the copies. */
export const mirrorFiles = (mirror: string): string => join(mirror, "files-v1");
