import { together } from "../base/concurrency.ts";
import { sizesOf } from "../git/blobs.ts";
import { unlessInterrupted } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, changesOfEach } from "../git/trees.ts";
import { planApply } from "./apply-plan.ts";
import { checkoutOf, type Found } from "./destination.ts";
import { commitToShow, type Size, sizeOfEach, statOf } from "./diff.ts";
import { rawCommitOf, trailerOf, type Verdict, verdictOf } from "./message.ts";
import { appliedProposals, appliedRef, type ProposalHead } from "./refs.ts";
import { successorAmong } from "./superseded.ts";

export interface Listed {
  ref: string;
  run_id: string;
  session_id: string | null;
  commit: string;
  created_at: string;
  /** In seconds. */
  age: number;
  subject: string;
  verdict: Verdict | null;
  verify: string | null;
  size: Size;
  /** `conflicts` means that apply without `--3way` would refuse. `superseded` means that a later one carries it. */
  state: "applied" | "applies" | "conflicts" | "superseded";
  /** The run whose proposal carries this one, if the state is `superseded`. */
  superseded_by: string | null;
}

/** Reads all commits at once. If one is damaged, it reads them one at a time and leaves out those that fail. */
async function readEach<T>(
  commits: readonly string[],
  readAll: () => Promise<Map<string, T>>,
  readOne: (commit: string) => Promise<T | undefined>,
): Promise<Map<string, T | undefined>> {
  const all = await readAll().catch(unlessInterrupted);
  if (all) return all;
  const found = new Map<string, T | undefined>();
  for (const commit of commits) found.set(commit, await readOne(commit).catch(unlessInterrupted));
  return found;
}

/**
 * Describes `heads`, which are some of `all` proposals. It uses the same few git processes for any number of them, and
 * reads each touched file once. `inheritedRuns` gives the runs that a session copied when it was forked.
 */
export async function describeProposals(
  repository: Repository,
  heads: readonly ProposalHead[],
  all: readonly ProposalHead[],
  inheritedRuns: (sessionId: string) => ReadonlySet<string>,
): Promise<Listed[]> {
  const { git } = repository;
  const rawCommits = heads.flatMap(({ message }) => rawCommitOf(message) ?? []);
  const commits = [...heads.map(({ commit }) => commit), ...(await sizesOf(git, rawCommits)).keys()];
  const [changesOf, sizeOf, applied] = await together([
    readEach(
      commits,
      () => changesOfEach(git, commits),
      async (one) => (await changesOfEach(git, [one])).get(one),
    ),
    readEach(
      commits,
      () => sizeOfEach(git, commits),
      async (one) => (await statOf(git, one)).size,
    ),
    appliedProposals(git),
  ]);
  const standing = new Set(all.map(({ runId }) => runId));
  const records = new Set(applied.map(({ ref }) => ref));
  // A successor that was applied still counts after it has been dropped, since its changes are in the checkout.
  const successorOf = successorAmong([...all, ...applied.filter(({ runId }) => !standing.has(runId))], inheritedRuns);
  const checkout = checkoutOf(repository);
  const seen = new Map<GitPath, Found>();

  function stateOf(head: ProposalHead, changes: Change[] | undefined): Listed["state"] {
    if (!changes) return "conflicts";
    try {
      const { pending, obstacles } = planApply(checkout, changes, seen);
      if (obstacles.length === 0) return pending.length > 0 ? "applies" : "applied";
    } catch {
      // Apply would also fail on a path that cannot be read.
    }
    return records.has(appliedRef(head)) ? "applied" : "conflicts";
  }

  return heads.map((head) => {
    const { ref, runId, commit, message, time } = head;
    const raw = rawCommitOf(message);
    const [subject = "", ...body] = message.split("\n");
    const shown = commitToShow(commit, changesOf.get(commit) ?? [], raw);
    const state = stateOf(head, changesOf.get(raw ?? commit));
    const successor = state === "applied" ? undefined : successorOf(head);
    return {
      ...{ ref, run_id: runId, session_id: trailerOf(message, "Session") ?? null, commit },
      created_at: new Date(time).toISOString(),
      age: Math.max(0, Math.round((Date.now() - time) / 1000)),
      subject,
      verdict: verdictOf(body.join("\n")),
      verify: trailerOf(message, "Verify") ?? null,
      size: sizeOf.get(shown) ?? { files: 0, added: 0, removed: 0 },
      state: successor ? "superseded" : state,
      superseded_by: successor ?? null,
    };
  });
}
