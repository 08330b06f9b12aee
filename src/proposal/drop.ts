import { basename } from "node:path";
import { together } from "../base/concurrency.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { gitlinkMode, indexEntries } from "../git/trees.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { trailerOf } from "./message.ts";
import { appliedProposals, checkpointRef, commitsBelow, type ProposalHead } from "./refs.ts";
import { successorAmong } from "./superseded.ts";
import { undoRefsOf } from "./undo-record.ts";

/**
 * Finds the checkpoints that would only keep dropped work from being collected. A session still needs those that led
 * to an applied version, and those whose changes a remaining proposal carries.
 */
export async function droppedCheckpoints(
  { git }: Repository,
  dropped: readonly ProposalHead[],
  all: readonly ProposalHead[],
  inheritedRuns: (sessionId: string) => ReadonlySet<string>,
): Promise<Set<string>> {
  const [heads, applied] = await together([commitsBelow(git, checkpointRef("")), appliedProposals(git)]);
  const checkpoints = heads.map((head) => ({ ...head, runId: trailerOf(head.message, "Run") ?? "" }));
  const remaining = all.filter((head) => !dropped.includes(head));
  const droppedCarrier = successorAmong(dropped, inheritedRuns);
  const remainingCarrier = successorAmong([...remaining, ...applied], inheritedRuns);
  const appliedCommits = new Set(applied.map(({ commit }) => commit));
  const appliedCheckpoints = checkpoints.filter(({ commit }) => appliedCommits.has(commit));
  const position = ({ ref }: ProposalHead): number => Number(basename(ref));
  const unwanted = checkpoints.filter((one) => {
    const isSameRun = ({ runId }: ProposalHead): boolean => runId === one.runId;
    if (!dropped.some(isSameRun) && !droppedCarrier(one)) return false;
    if (remaining.some(isSameRun) || remainingCarrier(one) || appliedCommits.has(one.commit)) return false;
    return !appliedCheckpoints.some((later) => isSameRun(later) && position(later) > position(one));
  });
  // A checkpoint whose commit cannot be read does not say which run it belongs to.
  const damaged = checkpoints.filter(({ runId, commit }) => !runId && dropped.some((head) => head.commit === commit));
  return new Set([...unwanted, ...damaged].flatMap(({ ref }) => [ref, `${ref}.raw`]));
}

/** Deletes the runs' refs, in submodules too, and the checkpoint refs in `unwanted`. */
export async function dropRuns(
  repository: Repository,
  runIds: ReadonlySet<string>,
  unwanted: ReadonlySet<string> = new Set(),
): Promise<void> {
  const { git } = repository;
  const refs = [...(await readRefs(git, ["refs/proffer/"]))];
  const checkpoints = new Set(refs.filter(([ref]) => ref.startsWith(checkpointRef(""))).map(([, commit]) => commit));
  const undoRefs = await undoRefsOf(git, (runId) => runIds.has(runId));
  const toDelete = refs.filter(([ref]) => {
    const [, applied, version = ""] = /^refs\/proffer\/(?:applied|taken)\/(.+)\/(\w+)$/.exec(ref) ?? [];
    // A session that goes on from a checkpoint has to know that it was applied.
    if (applied) return runIds.has(applied) && !checkpoints.has(version);
    return (
      unwanted.has(ref) ||
      undoRefs.includes(ref) ||
      runIds.has(/^refs\/proffer\/(?:agent|raw|baseline|lost|original)\/(.+)$/.exec(ref)?.[1] ?? "")
    );
  });
  await updateRefs(git, new Map(toDelete.map(([ref]) => [ref, null])));
  for (const [path, { mode }] of await indexEntries(git)) {
    const submodule = mode === gitlinkMode && (await openSubmodule(repository, path));
    if (submodule) await dropRuns(submodule, runIds);
  }
}
