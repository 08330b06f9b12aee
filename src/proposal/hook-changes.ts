/** Hooks run outside the sandbox, so a commit or a push must not run one that an agent has changed. */
import { join } from "node:path";
import { bytesOf, existing, isWithin } from "../base/files.ts";
import { textOf } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import type { Change } from "../git/trees.ts";
import { flagChanges } from "./flags.ts";

export interface Hooks {
  folder: string;
  /** The hooks in that folder that the git command would run. */
  files: string[];
  /** Whether it would run any hook, counting those that git's configuration defines. */
  any: boolean;
}

/** Returns the changes to the hooks, to a hook manager's settings, and to files that a hook names and `mayRun` accepts. */
export async function changesToHooks(
  { git, root }: Repository,
  { folder, files, any }: Hooks,
  changes: readonly Change[],
  mayRun = (_: Change): boolean => true,
): Promise<Change[]> {
  const places = [folder, ...existing([folder, ...files])];
  const scripts = files.map((file) => bytesOf(file).toString()).join("\n");
  const words = new Set(scripts.split(/[\s"'`;&|()<>=/]+/));
  const flags = any ? await flagChanges(git, changes) : [];
  const managers = new Set(flags.flatMap(({ path, reason }) => (reason.startsWith("git hook") ? path : [])));
  return changes.filter((change) => {
    const path = textOf(change.path);
    const file = join(root, path);
    const isHook = places.some((place) => isWithin(file, place) || isWithin(place, file));
    const isNamed = scripts.includes(path) && words.has(path.replace(/.*\//s, ""));
    return isHook || managers.has(path) || (isNamed && mayRun(change));
  });
}
