/** Writes into the user's checkout all or nothing, under a lock and with a journal. */
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { inBackground } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { Lock } from "../base/lock.ts";
import { someOf } from "../base/text.ts";
import { onDisk, showPath } from "../git/paths.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { type Journal, removeJournal, writeJournal } from "./apply-journal.ts";
import { type Obstacle, planApply, type Write } from "./apply-plan.ts";
import { beforeInterruption } from "./apply-signals.ts";
import { finishWrites, foldersAbove, syncPaths, WriteTransaction } from "./apply-write.ts";
import { checkoutOf } from "./destination.ts";

const lockWaitMs = 60_000;

export const listObstacles = (obstacles: readonly Obstacle[]): string =>
  someOf(
    obstacles.map(({ change, reason }) => `${showPath(change.path)} ${reason}`),
    20,
  );

export const wordsFor = ({
  runId,
  undoes,
}: Pick<Journal, "runId" | "undoes">): Record<"done" | "job" | "command", string> =>
  undoes
    ? { done: "undone", job: "undo", command: "`proffer undo`" }
    : { done: "applied", job: "apply", command: `\`proffer apply ${runId}\`` };

export function cancelledApply(runId: string, undoes?: boolean): ProfferError {
  const { done, command } = wordsFor({ runId, undoes });
  return new ProfferError("cancelled", `Nothing was ${done}: it was cancelled.`, `Run ${command} again.`);
}

/** Two applies must not both find a file unchanged and then both write it. */
export async function lockCheckout({ gitDir, git }: Repository, signal?: AbortSignal): Promise<Lock> {
  for (const giveUpAt = Date.now() + lockWaitMs; Date.now() < giveUpAt && !signal?.aborted; ) {
    const lock = await Lock.take(gitDir, git.env, 200);
    if (lock) return lock;
  }
  throw new ProfferError("refused", "Another apply is running in this checkout.", "Try again when it is done.");
}

/** Writes the journal's refs. A git that is killed may leave its lock files, or may have written the refs after all. */
export async function recordRefs({ git, commonDir }: Repository, { refs }: Journal): Promise<void> {
  const updates = new Map(Object.entries(refs));
  const attempt = (): Promise<void> =>
    updateRefs(git, updates).catch(async (error) => {
      for (const ref of updates.keys()) rmSync(join(commonDir, `${ref}.lock`), { force: true });
      const found = await readRefs(git, [...updates.keys()]);
      if ([...updates].some(([ref, oid]) => (found.get(ref) ?? null) !== oid)) throw error;
    });
  await attempt().catch(attempt);
}

/** Removes the journal, once the state of the checkout would survive a power cut. */
export async function closeJournal(repository: Repository, journal: Journal): Promise<void> {
  const { root, gitDir, commonDir } = repository;
  const holders = Object.keys(journal.refs).map((ref) => dirname(join(commonDir, ref)));
  const refFolders = [...new Set([...holders, ...holders.map(dirname)])].filter((folder) => existsSync(folder));
  await syncPaths([...foldersAbove(root, journal.writes).map((folder) => onDisk(root, folder)), ...refFolders]);
  removeJournal(repository);
  await syncPaths([gitDir]);
}

export function refuseObstacles(repository: Repository, pending: readonly Write[]): void {
  const { obstacles } = planApply(checkoutOf(repository), pending);
  if (obstacles.length > 0) throw new Error(`${listObstacles(obstacles)}.`);
}

/**
 * Makes the journal's writes and records them, or does neither. The caller holds the lock. `decide` runs once the files
 * are in place: if it fails they are put back, which needs no room, and otherwise they stay.
 */
export async function writeAllOrNothing(
  repository: Repository,
  journal: Journal,
  signal?: AbortSignal,
  decide?: () => Promise<void>,
): Promise<void> {
  const { root } = repository;
  const { runId, writes } = journal;
  const transaction = new WriteTransaction(checkoutOf(repository), writes);
  const { done, job, command } = wordsFor(journal);
  const again = `Fix the cause, then run ${command} again.`;
  const failure = (message: string, cause: unknown): ProfferError =>
    new ProfferError("failed", `${message}: ${messageOf(cause)}`, again, { cause });
  if (writes.length === 0) {
    await decide?.().catch((cause) => {
      throw new ProfferError("refused", `Nothing was ${done}: ${messageOf(cause)}`, again, { cause });
    });
    return recordRefs(repository, journal).catch((cause) => {
      throw failure(`It was ${done}, but that is not recorded`, cause);
    });
  }

  const interrupted = new AbortController();
  const cancelled = signal ? AbortSignal.any([signal, interrupted.signal]) : interrupted.signal;
  let isInPlace = false;
  let canUndo = true;
  // The process may end right after this. If the files are in place, the journal stays until the ref is recorded.
  const stopListening = beforeInterruption(() => {
    try {
      interrupted.abort();
      canUndo = !isInPlace;
      if (isInPlace) {
        finishWrites(root, writes);
        return `The proposal ${runId} was ${done}.`;
      }
      transaction.undo();
      removeJournal(repository);
      return `Nothing was ${done}.`;
    } catch (cause) {
      return `The ${job} is unfinished: ${messageOf(cause)}. ${again}`;
    }
  });
  const journalWritten = inBackground(writeJournal(repository, journal));
  try {
    try {
      await transaction.prepare(journalWritten, cancelled);
      await nextTurn();
      cancelled.throwIfAborted();
      // Writing takes time, and an editor may have saved meanwhile.
      refuseObstacles(repository, writes);
      transaction.commit();
      isInPlace = true;
      await decide?.();
      if (decide) canUndo = false;
      await recordRefs(repository, journal);
    } catch (cause) {
      if (!canUndo) {
        finishWrites(root, writes);
        throw failure(`It was ${done}, but that is not recorded`, cause);
      }
      isInPlace = false;
      try {
        transaction.undo();
        await journalWritten.catch(() => {});
        await closeJournal(repository, journal);
      } catch (stuck) {
        throw failure(`The ${job} failed (${messageOf(cause)}) and could not be undone completely`, stuck);
      }
      if (cancelled.aborted) throw cancelledApply(runId, journal.undoes);
      throw new ProfferError("refused", `Nothing was ${done}: ${messageOf(cause)}`, again, { cause });
    }
    try {
      finishWrites(root, writes);
      await closeJournal(repository, journal);
    } catch (cause) {
      throw failure(`It was ${done}, but cleaning up or syncing failed`, cause);
    }
  } finally {
    stopListening();
  }
}
