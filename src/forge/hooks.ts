/** A push runs the user's hooks on the host, with their credentials. An agent's unreviewed file must not be one. */
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { bytesOf, ifPresent, isWithin } from "../base/files.ts";
import { someOf } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, showPath, textOf } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, changesOfEach } from "../git/trees.ts";
import { flagChanges } from "../proposal/flags.ts";
import { appliedPrefix } from "../proposal/refs.ts";

/** Git runs `reference-transaction` when the remote-tracking ref moves. */
const runByPush = ["pre-push", "reference-transaction"];

const real = (path: string): string | undefined => ifPresent(() => realpathSync.native(path));

/** Whether the file differs from HEAD, and no commit of the user's has ever had what the agent wrote there. */
async function isUncommitted(git: Git, { path, after }: Change): Promise<boolean> {
  const only = ["--", `:(literal)${textOf(path)}`];
  if (!after || !(await git.text(["status", "--porcelain", "--ignored", "--untracked-files=all", ...only])))
    return false;
  return !(await git.text(["log", "-1", "--format=%H", "-s", `--find-object=${after.oid}`, "HEAD", ...only]));
}

/** Checks the hooks' `folder`, the files that the hooks link to or name, and the settings of hook managers. */
export async function refuseAgentsHooks({ git, root }: Repository, folder: string): Promise<void> {
  const hooks = runByPush.flatMap((name) => real(join(folder, name)) ?? []);
  if (hooks.length === 0) return;
  const places = [folder, real(folder) ?? folder, ...hooks];
  const scripts = hooks.map((hook) => bytesOf(hook).toString("latin1")).join("\n");
  const words = new Set(scripts.split(/[\s"'`;&|()<>=/]+/));
  const applied = [...(await readRefs(git, [appliedPrefix])).values()];
  const found = new Set<GitPath>();
  for (const changes of (await changesOfEach(git, applied)).values()) {
    const flags = await flagChanges(git, changes);
    const managers = new Set(flags.flatMap(({ path, reason }) => (reason.startsWith("git hook") ? path : [])));
    for (const change of changes) {
      const file = join(root, textOf(change.path));
      const runs =
        places.some((place) => isWithin(file, place) || isWithin(place, file)) ||
        managers.has(textOf(change.path)) ||
        (scripts.includes(change.path) && words.has(change.path.replace(/.*\//s, "")));
      if (runs && !found.has(change.path) && (await isUncommitted(git, change))) found.add(change.path);
    }
  }
  if (found.size === 0) return;
  throw new ProfferError(
    "refused",
    `The push would run your git hooks, and an agent's change to them is applied but not committed: ${someOf([...found].map(showPath))}.`,
    "Hooks run unconfined, with your credentials. Read the change, commit or undo it, then run `proffer pr` again.",
  );
}
