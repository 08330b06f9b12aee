/** A push runs the user's hooks on the host, with their credentials. An agent's unreviewed file must not be one. */

import { join } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { existing } from "../base/files.ts";
import { someOf } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, showPath, textOf } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, changesOfEach } from "../git/trees.ts";
import { changesToHooks } from "../proposal/hook-changes.ts";
import { appliedPrefix } from "../proposal/refs.ts";

/** Git runs `reference-transaction` when the remote-tracking ref moves. */
const runByPush = ["pre-push", "reference-transaction"];

/** Whether the file differs from HEAD, and no commit of the user's has ever had what the agent wrote there. */
async function isUncommitted(git: Git, { path, after }: Change): Promise<boolean> {
  const only = ["--", `:(literal)${textOf(path)}`];
  if (!after || !(await git.text(["status", "--porcelain", "--ignored", "--untracked-files=all", ...only])))
    return false;
  return !(await git.text(["log", "-1", "--format=%H", "-s", `--find-object=${after.oid}`, "HEAD", ...only]));
}

/** Checks the hooks' `folder`, the files that the hooks link to or name, and the settings of hook managers. */
export async function refuseAgentsHooks(repository: Repository, folder: string): Promise<void> {
  const { git } = repository;
  const files = existing(runByPush.map((name) => join(folder, name)));
  if (files.length === 0) return;

  const applied = [...(await readRefs(git, [appliedPrefix])).values()];
  const found = new Set<GitPath>();
  for (const changes of (await changesOfEach(git, applied)).values()) {
    for (const change of await changesToHooks(repository, { folder, files, any: true }, changes)) {
      if (!found.has(change.path) && (await isUncommitted(git, change))) found.add(change.path);
    }
  }
  if (found.size === 0) return;
  throw new ProfferError(
    "refused",
    `The push would run your git hooks, and an agent's change to them is applied but not committed: ${someOf([...found].map(showPath))}.`,
    "Hooks run unconfined, with your credentials. Read the change, commit or undo it, then run `proffer pr` again.",
  );
}
