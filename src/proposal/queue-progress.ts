/** Recognises what an earlier run of the same queue has committed. */
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { changesOfEach } from "../git/trees.ts";
import type { Queued } from "./apply-step.ts";
import { Contents } from "./contents.ts";
import { appliedRef } from "./refs.ts";
import { holdsChanges } from "./three-way.ts";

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
  if (!refs.has(appliedRef(proposal))) return false;
  const paths = selected.length > maxPaths ? [] : selected.map(({ path }) => textOf(path));
  const log = await git
    .with({ GIT_LITERAL_PATHSPECS: "1" })
    .text(["rev-list", `--max-count=${queue.length}`, "--ignore-missing", "--format=%B%x00", "HEAD", "--", ...paths]);
  const commits = [...log.matchAll(/commit (\w+)\n([^\0]*)\0/g)].map(([, id = "", message = ""]) => ({
    id,
    runId: /^Proffer-Run: (\S+)$/m.exec(message)?.[1],
  }));
  const isOfLater = (runId: string | undefined): boolean => later.some((one) => one.proposal.runId === runId);
  const own = commits.find(({ runId }) => !isOfLater(runId));
  if (own?.runId !== proposal.runId) return false;
  // The commit names only the run. It may hold a part of the proposal or another version, or have been amended.
  const changesOf = await changesOfEach(git, [own.id, proposal.commit]);
  const files = new Map(changesOf.get(own.id)?.map(({ path, after }) => [path, after]));
  const changes = changesOf.get(proposal.commit);
  return changes !== undefined && holdsChanges(new Contents(git), files, changes, "additions");
}
