/**
 * Plans several proposals of a queue in memory, and writes them together. A batch of any size costs the same git
 * processes and syncs, apart from one process for each file that has to be merged.
 */

import { together } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entryAt } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { ancestorsOf, type GitPath, onDisk } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, isRegular } from "../git/trees.ts";
import { type NewCommit, writeCommits } from "../git/write-commits.ts";
import { isNearlyFull } from "../workspace/room.ts";
import { cancelledApply, writeAllOrNothing } from "./apply-checkout.ts";
import { planApply } from "./apply-plan.ts";
import { type Planning, planStep, type Queued, type Step } from "./apply-step.ts";
import { CommitPlanner, type PlannedCommit } from "./commit-plan.ts";
import { type Committer, headOf } from "./committer.ts";
import type { Contents } from "./contents.ts";
import { checkoutOf } from "./destination.ts";
import { netChanges, reversed } from "./ledger.ts";
import { PathTraits } from "./path-traits.ts";
import { appliedPrefix, appliedRef, takenPrefix, takenRef } from "./refs.ts";
import { takeBack } from "./undo.ts";
import { commitsOfSides, type UndoFacts, undoFolder } from "./undo-record.ts";

export interface Batch {
  steps: Array<Step & { commit?: PlannedCommit }>;
  /** The error of the next proposal, if that was tried and could not be planned. */
  stop?: unknown;
  head: string | null;
  refs: ReadonlyMap<string, string>;
}

export interface BatchOptions {
  repository: Repository;
  contents: Contents;
  threeWay: boolean;
  committer?: Committer;
  /** Set for `--check`. Nothing is written, so a step cannot be put off to a batch that sees the earlier ones on disk. */
  check?: boolean;
}

/** The files that the steps change, from the first one's start to the last one's end. */
export const writesOf = (steps: readonly Step[]): Change[] => netChanges(steps.map(({ writes }) => writes));

/** Reads at once the blobs that would otherwise be read step by step: those of files that several proposals change. */
function loadShared(contents: Contents, queue: readonly Queued[]): Promise<unknown> {
  const changes = queue.flatMap(({ selected }) => selected);
  const counts = new Map<GitPath, number>();
  for (const { path } of changes) counts.set(path, (counts.get(path) ?? 0) + 1);
  const shared = changes.filter(({ path }) => counts.get(path) !== 1);
  // A blob that is missing is reported by the step that needs it.
  return contents.load(shared.flatMap(({ before, after }) => [before, after].filter(isRegular))).catch(() => {});
}

/** Plans as many proposals from the start of the queue as can be written together. It writes no file and no ref. */
export async function planBatch(queue: readonly Queued[], options: BatchOptions): Promise<Batch> {
  const { repository, contents, threeWay, committer, check } = options;
  const { git } = repository;
  const traits = new PathTraits(git);
  const refs = new Map<string, string>();
  const steps: Batch["steps"] = [];
  const planning: Planning = { repository, contents, traits, refs, seen: new Map(), landed: steps, threeWay };
  const reading = headOf(repository);
  const [head, planner, found] = await together([
    reading,
    committer && reading.then((commit) => CommitPlanner.open(planning, commit)),
    readRefs(git, [appliedPrefix, takenPrefix, undoFolder(repository)]),
    committer && traits.load(queue.flatMap(({ selected }) => selected.map(({ path }) => path))),
    threeWay && loadShared(contents, queue),
  ]);
  for (const [ref, oid] of found) refs.set(ref, oid);

  const batch: Batch = { steps, head, refs };
  const [written, folders] = [new Set<GitPath>(), new Set<GitPath>()];
  const turnsFileOrFolder = ({ path }: Change): boolean =>
    folders.has(path) || ancestorsOf(path).some((folder) => written.has(folder));
  try {
    for (const queued of queue) {
      if (batch.steps.length > 0 && queued.selected.some(turnsFileOrFolder)) {
        if (!check) break;
        const message = "--check cannot go on: a file of this proposal is a folder in an earlier one, or the reverse.";
        throw new ProfferError("refused", message, "Apply the earlier ones, then check the rest.");
      }
      const step = await planStep(planning, queued);
      await committer?.refuseAgentsHooks(step);
      batch.steps.push({ ...step, commit: await planner?.add(step) });
      for (const { path, after } of step.writes) {
        planning.seen.set(path, { entry: after, isFolder: false });
        written.add(path);
        for (const folder of ancestorsOf(path)) folders.add(folder);
      }
      if (queue.length === batch.steps.length) break;
      // A later step may have to merge with these, and will not find them on disk.
      const touchedLater = new Set(
        queue.slice(batch.steps.length).flatMap(({ selected }) => selected.map(({ path }) => path)),
      );
      if (threeWay)
        await contents.load(step.writes.flatMap(({ path, after }) => (touchedLater.has(path) && after) || []));
      if (!check && step.writes.some(({ path }) => /(^|\/)\.gitattributes$/.test(path))) break;
    }
  } catch (stop) {
    batch.stop = stop;
  }
  return batch;
}

function permissionsOfDeleted(root: string, writes: readonly Change[]): UndoFacts["permissions"] {
  return writes.flatMap(({ path, before, after }) => {
    const stats = !after && isRegular(before) && entryAt(onDisk(root, path));
    return stats ? [[path, stats.mode & 0o777]] : [];
  });
}

/** Stores all that the batch needs in git: its record for `undo`, the parts that were taken, and the user's commits. */
async function storeBatch(
  { steps, head, refs }: Batch,
  { repository, contents, committer }: BatchOptions,
  undoRef: string,
) {
  const writes = writesOf(steps);
  const updates: Record<string, string | null> = {};
  const commits: NewCommit[] = [];
  /** Each ref that is to name a new commit, with the place of that in `commits`. */
  const places = new Map<string, number>();
  for (const { proposal, taken } of steps) {
    updates[appliedRef(proposal)] = proposal.commit;
    const ref = takenRef(proposal);
    if (taken || refs.has(ref)) updates[ref] = null;
    if (taken) places.set(ref, commits.push(...commitsOfSides(taken, `The part taken of ${proposal.runId}\n`)) - 1);
  }
  const facts: UndoFacts = {
    ...{ version: 1, head, permissions: permissionsOfDeleted(repository.root, writes) },
    proposals: steps.map(({ proposal: { runId, commit } }) => ({ runId, commit })),
    refs: Object.fromEntries(Object.keys(updates).map((ref) => [ref, refs.get(ref) ?? null])),
  };
  if (writes.length > 0) {
    const earlierParts = steps.flatMap(({ proposal }) => refs.get(takenRef(proposal)) ?? []);
    places.set(undoRef, commits.push(...commitsOfSides(writes, `${JSON.stringify(facts)}\n`, earlierParts)) - 1);
  }

  const planned = steps.flatMap(({ commit }) => (commit?.changes.length ? commit : []));
  const first = commits.length;
  for (const [at, { message, changes }] of committer?.needsGitCommit ? [] : planned.entries()) {
    const edits = changes.map(({ path, after }) => [path, after] as const);
    commits.push({ parent: at === 0 ? head : "previous", edits, message, ...committer?.identity });
  }
  const changes = [
    writes,
    ...steps.map(({ taken }) => taken ?? []),
    ...planned.flatMap((one) => [one.changes, one.staged]),
  ];
  const entries = changes.flat().flatMap(({ before, after }) => [before, after]);
  const blobs = new Set(entries.flatMap((entry) => contents.unstored(entry) ?? []));
  const ids = blobs.size + commits.length > 0 ? await writeCommits(repository.git, blobs, commits) : [];
  for (const [ref, at] of places) updates[ref] = ids[at] as string;
  return { writes, updates, facts, planned, made: ids.slice(first) };
}

/** The writes that take a batch back. A hook may have edited its files, and those edits are stored first. */
async function backFromHooks({ repository, contents }: BatchOptions, writes: readonly Change[]) {
  const { obstacles } = planApply(checkoutOf(repository), reversed(writes));
  const edits = obstacles.flatMap(({ change: { path, before }, found }) =>
    isRegular(found) && contents.addFile(repository.root, path, found) ? { path, before, after: found } : [],
  );
  if (edits.length === 0) return { writes: reversed(writes), note: "" };
  const blobs = edits.flatMap(({ after }) => contents.unstored(after) ?? []);
  const [, kept] = await writeCommits(repository.git, blobs, commitsOfSides(edits, "What the hooks changed\n"));
  const note = `\nThe files changed while your hooks ran, and \`git show ${kept}\` has those edits.`;
  return { writes: reversed(netChanges([writes, edits])), note };
}

/** Applies all of the batch, with its commits, or nothing. Returns the commit of each step, or null if it has none. */
export async function writeBatch(
  batch: Batch,
  options: BatchOptions,
  undoRef: string,
  signal?: AbortSignal,
): Promise<Array<string | null>> {
  const { repository, contents, committer } = options;
  const { steps, head } = batch;
  const { runId, commit } = (steps[0] as Step).proposal;
  const { writes, updates, facts, planned, made } = await storeBatch(batch, options, undoRef).catch((cause) => {
    const remedy = isNearlyFull(repository.commonDir)
      ? "The repository's disk is full. Free some space"
      : "Fix the cause";
    const hint = `${remedy}, then run \`proffer apply ${runId}\` again.`;
    throw new ProfferError("refused", `Nothing was applied: ${messageOf(cause)}`, hint, { cause });
  });
  if (signal?.aborted && writes.length + planned.length > 0) throw cancelledApply(runId);
  const journal = { runId, commit, refs: updates, writes: writes.map((write) => contents.writeOf(write)) };
  const last = planned.at(-1);
  const advance = async ({ message }: PlannedCommit): Promise<void> => {
    const reason = `proffer apply: ${oneLine(message.split("\n")[0] ?? "")}`;
    await committer?.advance(head, made.at(-1) as string, netChanges(planned.map(({ staged }) => staged)), reason);
  };
  await writeAllOrNothing(
    repository,
    journal,
    signal,
    last && !committer?.needsGitCommit ? () => advance(last) : undefined,
  );

  // Hooks must not see the temporary files of the apply, so `git commit` runs once those are gone.
  try {
    if (last && committer?.needsGitCommit) made.push(await committer.commit(head, last));
  } catch (cause) {
    const back = await backFromHooks(options, writes).catch(() => ({ writes: reversed(writes), note: "" }));
    const why = `the commit was not made: ${messageOf(cause)}${back.note}`;
    const refs = { ...facts.refs, ...(undoRef in updates && { [undoRef]: null }) };
    await takeBack(repository, { runId, commit, refs, writes: back.writes }, facts.permissions).catch((stuck) => {
      const stays = messageOf(stuck).replace("Nothing was undone", "Its files stay in the checkout");
      const hint = "Review the files and commit them yourself.";
      throw new ProfferError("failed", `${runId} is applied, but ${why}\n${stays}`, hint, { cause });
    });
    if (signal?.aborted) throw cancelledApply(runId);
    const hint = `Fix the cause and try again, or leave out --commit: \`proffer apply ${runId}\`.`;
    throw new ProfferError("refused", `Nothing was applied: ${why}`, hint, { cause });
  }
  return steps.map((step) => (step.commit && made[planned.indexOf(step.commit)]) ?? null);
}
