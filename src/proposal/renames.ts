/** Lets a merge follow a file that the user or the proposal has renamed. Git decides what a rename is. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inTemporaryFolder } from "../base/temporary-folder.ts";
import { indexPaths, stage } from "../git/index-file.ts";
import type { GitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, isRegular, renamesIn } from "../git/trees.ts";
import { surveyCheckout, throughIndexCopy } from "../workspace/survey.ts";
import type { Obstacle } from "./apply-plan.ts";
import type { Contents } from "./contents.ts";
import { exactCommitOf } from "./message.ts";
import type { StoredProposal } from "./stored.ts";
import { mergeInto } from "./three-way.ts";

export type Rename = [from: GitPath, to: GitPath];

/** Finds the renames since the baseline, committed or not. It writes nothing in the repository. */
async function usersRenames(repository: Repository, baseline: string): Promise<Map<GitPath, GitPath>> {
  return inTemporaryFolder("renames", async (folder) => {
    const objects = join(folder, "objects");
    mkdirSync(join(objects, "info"), { recursive: true });
    writeFileSync(join(objects, "info", "alternates"), `${join(repository.commonDir, "objects")}\n`);
    const git = throughIndexCopy(repository, join(folder, "index"))
      .with({ GIT_OBJECT_DIRECTORY: objects })
      .setting("lfs.storage", join(folder, "lfs"));
    await stage(git, (await surveyCheckout(repository, git, indexPaths(git))).staging);
    return renamesIn(git, ["diff-index", "--cached"], baseline);
  });
}

/** Rewrites the changes that met `obstacles` because of a rename, so that they can be merged path by path. */
export async function followRenames(
  repository: Repository,
  proposal: StoredProposal,
  changes: readonly Change[],
  obstacles: readonly Obstacle[],
  contents: Contents,
): Promise<{ changes: Change[]; renames: Rename[] }> {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  // A path that is listed twice has to reach the plan, which refuses it.
  if (byPath.size < changes.length) return { changes: [...changes], renames: [] };
  const blocked = new Map(obstacles.map((obstacle) => [obstacle.change.path, obstacle]));
  const renames: Rename[] = [];
  let found: Promise<Map<GitPath, GitPath>> | undefined;
  const ofUser = (): Promise<Map<GitPath, GitPath>> => (found ??= usersRenames(repository, proposal.baseline));

  const isGone = ({ change, reason }: Obstacle): boolean => reason === "has been deleted" && isRegular(change.after);
  for (const [from, to] of obstacles.some(isGone) ? await ofUser() : []) {
    const obstacle = blocked.get(from);
    if (!obstacle || !isGone(obstacle) || byPath.has(to)) continue;
    byPath.delete(from);
    byPath.set(to, { ...obstacle.change, path: to });
    renames.push([from, to]);
  }

  const mayBeRenamed = obstacles.some(({ change, found }) => isRegular(found) && !(change.before && change.after));
  const exact = exactCommitOf(proposal);
  for (const [from, to] of mayBeRenamed
    ? await renamesIn(repository.git, ["diff-tree", "-r", "--no-commit-id"], exact)
    : []) {
    const [removal, addition] = [byPath.get(from), byPath.get(to)];
    if (!removal || removal.after || !addition || addition.before) continue;
    const moved = { path: to, before: removal.before, after: addition.after };
    const edited = blocked.get(from)?.found;
    // The rename has been made already, unless the user has moved the file elsewhere and `to` is another one.
    if (blocked.has(to) && !blocked.has(from) && ((await ofUser()).get(from) ?? to) === to) byPath.set(to, moved);
    if (blocked.has(to) || !isRegular(edited) || !contents.addFile(repository.root, from, edited)) continue;
    const after = await mergeInto(contents, edited, moved);
    if (!after) continue;
    byPath.set(from, { ...removal, before: edited }).set(to, { ...addition, after });
    renames.push([from, to]);
  }
  return { changes: [...byPath.values()], renames };
}
