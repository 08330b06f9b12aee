/** Recognises what an earlier run of the same queue has committed. */
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import type { Queued } from "./apply-step.ts";
import { appliedPrefix, appliedRef, takenRef } from "./refs.ts";

const maxPaths = 1000;

/**
 * Whether the first of `queue` is committed whole, and no commit but those of the later ones has changed its files
 * since. Nothing of it is then left to do, although it may no longer fit the files, as after a merge into a changelog.
 */
export async function isCommittedByQueue(
  git: Git,
  queue: readonly Queued[],
  refs: ReadonlyMap<string, string>,
): Promise<boolean> {
  const [{ proposal, selected }, ...later] = queue as [Queued, ...Queued[]];
  // A commit names only the run, so it may hold another version that was applied.
  const versions = [...refs.keys()].filter((ref) => ref.startsWith(`${appliedPrefix}${proposal.runId}/`));
  if (versions.length > 1 || !refs.has(appliedRef(proposal)) || refs.has(takenRef(proposal))) return false;
  const paths = selected.length > maxPaths ? [] : selected.map(({ path }) => textOf(path));
  const log = await git
    .with({ GIT_LITERAL_PATHSPECS: "1" })
    .text(["rev-list", `--max-count=${queue.length}`, "--ignore-missing", "--format=%B%x00", "HEAD", "--", ...paths]);
  const runIds = log.split("\0").map((message) => /^Proffer-Run: (\S+)$/m.exec(message)?.[1]);
  const own = runIds.indexOf(proposal.runId);
  return own >= 0 && runIds.slice(0, own).every((runId) => later.some((one) => one.proposal.runId === runId));
}
