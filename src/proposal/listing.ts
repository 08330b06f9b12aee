import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { sizesOf } from "../git/blobs.ts";
import { unlessInterrupted } from "../git/git.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, changesOfEach } from "../git/trees.ts";
import { takenPart } from "./applied.ts";
import { type ApplyPlan, planApply } from "./apply-plan.ts";
import { type Planning, planStep } from "./apply-step.ts";
import { Contents } from "./contents.ts";
import { checkoutOf, type Found } from "./destination.ts";
import { commitToShow, type Size, sizeOfEach, statOf } from "./diff.ts";
import { landedAmong } from "./landed.ts";
import { rejectedOf } from "./ledger.ts";
import { exactCommitOf, rawCommitOf, trailerOf, type Verdict, verdictOf } from "./message.ts";
import { PathTraits } from "./path-traits.ts";
import { appliedPrefix, appliedProposals, appliedRef, type ProposalHead, takenPrefix, takenRef } from "./refs.ts";
import { readProposal } from "./stored.ts";
import { type Forks, successorAmong } from "./superseded.ts";
import { mergeInto } from "./three-way.ts";
import { tracesOf } from "./traces.ts";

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
  /** Whether `--3way` would apply it. It is null unless it is one of the newest proposals that conflict. */
  mergeable: boolean | null;
  /** Only if a part of it was applied: the files of which something was left out. */
  rejected?: string[];
  /** Up to 20 runs whose proposals are also still to land, and touch one of its files. */
  overlaps: string[];
}

/** Each trial merge starts a git process for every file that has changed since the baseline. */
const maxTrialMerges = 30;
const maxOverlaps = 20;

/** For each proposal, returns how many files a merge would write, or null if it conflicts. */
async function tryMerges(repository: Repository, heads: readonly ProposalHead[], refs: Planning["refs"]) {
  const { git } = repository;
  const shared = { contents: new Contents(git), traits: new PathTraits(git), seen: new Map(), landed: [] };
  const results = new Map<ProposalHead, number | null>();
  for (const head of heads) {
    try {
      const proposal = await readProposal(git, head);
      const step = await planStep(
        { repository, refs, threeWay: true, ...shared },
        { proposal, selected: proposal.changes },
      );
      results.set(head, step.writes.length);
    } catch (error) {
      if (!(error instanceof ProfferError)) unlessInterrupted(error);
      results.set(head, null);
    }
  }
  return results;
}

/**
 * Finds those of the `applied` proposals whose files the user has put back, as with `git reset --hard` or `git revert`,
 * and then edited. Each comes with its plan, in which no file is as the proposal left it.
 */
async function putBackAmong(
  { git, root }: Repository,
  applied: ReadonlyArray<[ProposalHead, ApplyPlan]>,
): Promise<ProposalHead[]> {
  const contents = new Contents(git);
  const changed = applied.flatMap(([, { obstacles }]) => obstacles);
  const traces = await tracesOf(contents, root, changed);
  const putBack: ProposalHead[] = [];
  for (const [head, { pending, obstacles }] of applied) {
    const [first] = obstacles;
    if (!first || !obstacles.every(({ change }) => traces.get(change) === false)) continue;
    // Added lines that were all reworded leave no trace either, but then the change no longer merges.
    if (pending.length > 0 || (await mergeInto(contents, first.found ?? null, first.change))) putBack.push(head);
  }
  return putBack;
}

function overlapsAmong(open: ReadonlyMap<string, readonly Change[]>): (runId: string) => string[] {
  const touching = new Map<GitPath, string[]>();
  for (const [runId, changes] of open) {
    for (const { path } of changes) {
      const runs = touching.get(path) ?? [];
      if (runs.length <= maxOverlaps) touching.set(path, [...runs, runId]);
    }
  }
  return (runId) => {
    const runs = new Set(open.get(runId)?.flatMap(({ path }) => touching.get(path) ?? []));
    return [...runs].filter((other) => other !== runId).slice(0, maxOverlaps);
  };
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
 * Describes `heads`, which are some of `all` proposals. Unless they conflict, it uses the same few git processes for any
 * number of them, and reads each touched file once.
 */
export async function describeProposals(
  repository: Repository,
  heads: readonly ProposalHead[],
  all: readonly ProposalHead[],
  forks: Forks = { inheritedRuns: () => new Set(), lacks: () => false },
): Promise<Listed[]> {
  const { git } = repository;
  const rawCommits = heads.flatMap(({ message }) => rawCommitOf(message) ?? []);
  const commits = [...heads.map(({ commit }) => commit), ...(await sizesOf(git, rawCommits)).keys()];
  const [changesOf, sizeOf, applied, records] = await together([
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
    readRefs(git, [appliedPrefix, takenPrefix]),
  ]);
  const standing = new Set(all.map(({ runId }) => runId));
  // A successor that was applied still counts after it has been dropped, since its changes are in the checkout.
  const successorOf = successorAmong(
    [...all, ...applied.filter(({ runId }) => !standing.has(runId))],
    forks.inheritedRuns,
    forks.lacks,
  );
  const checkout = checkoutOf(repository);
  const seen = new Map<GitPath, Found>();

  const exactChanges = (head: ProposalHead): Change[] | undefined => changesOf.get(exactCommitOf(head));
  const taken = new Map<ProposalHead, Change[] | undefined>();
  for (const head of heads.filter((one) => records.has(takenRef(one))))
    taken.set(head, await takenPart(git, head).catch(unlessInterrupted));

  const allChanged: Array<[ProposalHead, ApplyPlan]> = [];
  function stateOf(head: ProposalHead): Listed["state"] {
    const changes = taken.get(head) ?? exactChanges(head);
    if (!changes) return "conflicts";
    try {
      const { pending, obstacles } = planApply(checkout, changes, seen);
      if (obstacles.length === 0) return pending.length > 0 ? "applies" : "applied";
      if (pending.length + obstacles.length === changes.length) allChanged.push([head, { pending, obstacles }]);
    } catch {
      // Apply would also fail on a path that cannot be read.
    }
    return records.has(appliedRef(head)) ? "applied" : "conflicts";
  }

  const states = new Map(heads.map((head) => [head, stateOf(head)]));
  const conflicting = (): ProposalHead[] =>
    heads.filter((head) => states.get(head) === "conflicts" && exactChanges(head));
  for (const head of (await landedAmong(git, conflicting(), changesOf).catch(unlessInterrupted)) ?? [])
    states.set(head, "applied");
  // Those that `apply` wrote come first, because they may be in no commit.
  const appliedAndChanged = allChanged
    .filter(([head]) => states.get(head) === "applied")
    .sort(([one], [other]) => Number(records.has(appliedRef(other))) - Number(records.has(appliedRef(one))));
  const putBack = await putBackAmong(repository, appliedAndChanged.slice(0, maxTrialMerges)).catch(unlessInterrupted);
  for (const head of putBack ?? []) states.set(head, "conflicts");
  const unsettled = conflicting().filter((head) => !successorOf(head));
  const merges = await tryMerges(repository, unsettled.slice(0, maxTrialMerges), records);
  for (const [head, writes] of merges) if (writes === 0) states.set(head, "applied");
  const open = heads.filter((head) => states.get(head) !== "applied" && !successorOf(head));
  const overlapsOf = overlapsAmong(new Map(open.map((head) => [head.runId, exactChanges(head) ?? []])));

  return heads.map((head) => {
    const { ref, runId, commit, message, time } = head;
    const [subject = "", ...body] = message.split("\n");
    const shown = commitToShow(commit, changesOf.get(commit) ?? [], rawCommitOf(message));
    const state = states.get(head) ?? "conflicts";
    const successor = state === "applied" ? undefined : successorOf(head);
    const part = state === "applied" && taken.get(head);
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
      mergeable: state === "conflicts" && merges.has(head) ? merges.get(head) !== null : null,
      ...(part && { rejected: rejectedOf(exactChanges(head) ?? [], part).map(showPath) }),
      overlaps: overlapsOf(runId),
    };
  });
}
