/** Finishes an apply or an undo that was killed, from its journal. */

import { existsSync } from "node:fs";
import { messageOf, ProfferError } from "../base/errors.ts";
import type { Repository } from "../git/repository.ts";
import { closeJournal, listObstacles, lockCheckout, recordRefs, refuseObstacles, wordsFor } from "./apply-checkout.ts";
import { type Journal, journalPath, readJournal, removeJournal } from "./apply-journal.ts";
import { planApply } from "./apply-plan.ts";
import { beforeInterruption } from "./apply-signals.ts";
import { commitWrites, finishWrites, removeLeftovers, WriteTransaction } from "./apply-write.ts";
import { checkoutOf } from "./destination.ts";

const interruptedNotice =
  "An apply was interrupted in this checkout, which may hold a part of it. Run `proffer apply` again to finish it.";

export interface Recovery {
  notice: string;
  /** The apply that is now complete, if it is. */
  finished?: Journal;
}

/** The journal stays until the end, so this too can be interrupted. */
async function finish(repository: Repository, journal: Journal): Promise<Recovery> {
  const { root } = repository;
  const { runId, writes } = journal;
  const checkout = checkoutOf(repository);
  removeLeftovers(root, writes);
  let plan = planApply(checkout, writes);
  const obstacles = [...plan.obstacles];
  const { done, job } = wordsFor(journal);
  const subject = `An ${job} of ${runId} had been interrupted`;
  if (plan.pending.length + obstacles.length === writes.length) {
    await closeJournal(repository, journal);
    const since = obstacles.length > 0 ? ` Since then, ${listObstacles(obstacles)}.` : "";
    return { notice: `${subject}. It is not ${done}, and its temporary files are now removed.${since}` };
  }
  // A file that stays can be in the way of a change that counted on its removal.
  while (plan.obstacles.length > 0) {
    plan = planApply(checkout, plan.pending);
    for (const obstacle of plan.obstacles) obstacles.push(obstacle);
  }
  const transaction = new WriteTransaction(checkout, plan.pending);
  const interrupted = new AbortController();
  const stopListening = beforeInterruption(() => {
    interrupted.abort(new Error("it was cancelled"));
    try {
      removeLeftovers(root, writes);
    } catch {
      // The journal stays, so the next attempt removes them or says why it cannot.
    }
    return `${subject}, and the next apply or run finishes it.`;
  });
  try {
    await transaction.prepare(undefined, interrupted.signal);
    interrupted.signal.throwIfAborted();
    refuseObstacles(repository, plan.pending);
    commitWrites(root, plan.pending, transaction);
  } catch (error) {
    removeLeftovers(root, writes);
    throw error;
  } finally {
    stopListening();
  }
  finishWrites(root, writes);
  if (obstacles.length === 0) await recordRefs(repository, journal);
  await closeJournal(repository, journal);
  if (obstacles.length === 0) return { notice: `${subject}, and is now finished.`, finished: journal };
  const merge = journal.undoes ? "" : ` \`proffer apply ${runId} --3way\` merges what is missing.`;
  return {
    notice: `${subject}, and is now finished except where you have worked since: ${listObstacles(obstacles)}.${merge}`,
  };
}

/** Finishes an apply that was killed, if there is one. The caller holds the lock. */
export async function finishUnderLock(repository: Repository): Promise<Recovery | undefined> {
  if (!existsSync(journalPath(repository))) return undefined;
  const journal = readJournal(repository);
  if (!journal) return void removeJournal(repository);
  return finish(repository, journal).catch((cause) => {
    const message = `An ${wordsFor(journal).job} of ${journal.runId} was interrupted and cannot be finished, so the checkout may hold a part of it: ${messageOf(cause)}`;
    const hint = `Fix the cause and try again. To keep the checkout as it is, delete ${journalPath(repository)}.`;
    throw new ProfferError("failed", message, hint, { cause });
  });
}

/**
 * Call this before taking a snapshot of the checkout. It waits for a running apply, and finishes one that was killed.
 * A read-only run only says that there is one. Returns the notices for the user. Ordinarily it costs one `stat`.
 */
export async function settleInterruptedApply(
  repository: Repository,
  { readOnly }: { readOnly?: boolean },
): Promise<string[]> {
  if (!existsSync(journalPath(repository))) return [];
  const lock = await lockCheckout(repository);
  try {
    if (readOnly) return existsSync(journalPath(repository)) ? [interruptedNotice] : [];
    const recovery = await finishUnderLock(repository);
    return recovery ? [recovery.notice] : [];
  } finally {
    lock.release();
  }
}
