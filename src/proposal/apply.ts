import { existsSync } from "node:fs";
import { onAbort } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import type { Change } from "../git/trees.ts";
import { installCommands } from "../lending/install-commands.ts";
import { appliedVersions } from "./applied.ts";
import { cancelledApply, finishUnderLock, listObstacles, lockCheckout, writeAllOrNothing } from "./apply-checkout.ts";
import { journalPath } from "./apply-journal.ts";
import { type ApplyPlan, planApply, type Write } from "./apply-plan.ts";
import { removeLeftovers } from "./apply-write.ts";
import { checkoutOf } from "./destination.ts";
import { changesBeyond } from "./ledger.ts";
import { otherChanges } from "./other-changes.ts";
import { proposalRef } from "./refs.ts";
import { readProposal, type StoredProposal } from "./stored.ts";
import { planThreeWay } from "./three-way.ts";

const stuckAfterMs = 2000;

export interface ApplyOptions {
  strict?: boolean;
  threeWay?: boolean;
  check?: boolean;
  /** Cancels the apply, unless its files are already in place. */
  signal?: AbortSignal;
  /** Receives the notice that an earlier apply had been interrupted. */
  notify?(message: string): void;
}

export interface Applied {
  ref: string;
  outcome: "applied" | "already-applied" | "would-apply";
  files: number;
  /** The files that had moved on and were merged. */
  merged: string[];
  /** How many files that the proposal does not touch differ from its baseline. */
  other_changes: number;
  /** Only if it wrote a manifest or a lock file: the commands that install what those ask for, run at the root. */
  install?: string[];
}

export const installAdvice = (commands: readonly string[]): string =>
  `A manifest or lock file has changed. To install what it asks for, run: ${commands.join(" && ")}`;

function pendingIn({ pending, obstacles }: ApplyPlan, { runId }: StoredProposal, threeWay = false): Write[] {
  if (obstacles.length === 0) return pending;
  const mergeable = !threeWay && obstacles.every(({ change, found }) => found && change.before && change.after);
  const hint = mergeable
    ? `To merge it with your changes, run \`proffer apply ${runId} --3way\`.`
    : `Review it with \`proffer show ${runId}\`. To merge it by hand, commit your changes and run \`git cherry-pick -n ${proposalRef(runId)}\`.`;
  throw new ProfferError("refused", `Nothing was applied: ${listObstacles(obstacles)}.`, hint);
}

/** Where an earlier version of the proposal was applied, the checkout's files come from that, not from the baseline. */
async function changesToMerge({ git }: Repository, { runId, commit, changes }: StoredProposal): Promise<Change[]> {
  const [latest] = await appliedVersions(git, runId);
  // An incomplete version is refused, and the merge does without it. A failure of git is an error.
  const unlessRefused = (error: unknown): undefined => {
    if (!(error instanceof ProfferError)) throw error;
  };
  const earlier = latest && latest.commit !== commit && (await readProposal(git, latest).catch(unlessRefused));
  return earlier ? changesBeyond(changes, earlier.changes) : changes;
}

/** Lets `work` end by itself after a cancellation, so that it can clean up, but does not wait for a git that hangs. */
async function unlessStuck<T>(work: Promise<T>, signal = new AbortController().signal): Promise<T> {
  let unsubscribe = (): void => {};
  const stuck = new Promise<never>((_, reject) => {
    unsubscribe = onAbort(signal, () => setTimeout(reject, stuckAfterMs, signal.reason).unref());
  });
  return Promise.race([work, stuck]).finally(unsubscribe);
}

async function decideWrites(repository: Repository, proposal: StoredProposal, options: ApplyOptions) {
  const checkout = checkoutOf(repository);
  const exact = planApply(checkout, proposal.changes);
  const mustMerge = options.threeWay && exact.obstacles.length > 0;
  const planned = mustMerge ? await planThreeWay(checkout, await changesToMerge(repository, proposal)) : exact;
  const pending = pendingIn(planned, proposal, options.threeWay);
  const others = await otherChanges(repository, proposal);
  if (options.strict && others.length > 0 && pending.length > 0) {
    const message = `Nothing was applied: other files differ from the baseline: ${someOf(others.map(showPath))}.`;
    throw new ProfferError("refused", message, `Leave out --strict: \`proffer apply ${proposal.runId}\`.`);
  }
  return { pending, others };
}

/** Writes exactly the proposal's bytes into the checkout, or nothing. The index is never written. */
export async function apply(repository: Repository, proposal: StoredProposal, options: ApplyOptions): Promise<Applied> {
  const { ref, runId, commit, changes } = proposal;
  const { check, signal, notify } = options;
  const unlessCancelled = (error: unknown): never => {
    throw signal?.aborted ? cancelledApply(runId) : error;
  };
  const result = (outcome: Applied["outcome"], writes: readonly Write[], others: readonly GitPath[]): Applied => {
    const merged = writes.filter((one) => one.merged).map(({ path }) => showPath(path));
    const written = outcome === "applied" ? writes.filter(({ after }) => after).map(({ path }) => path) : [];
    const install = installCommands(repository.root, written);
    return {
      ref,
      outcome,
      files: changes.length,
      merged,
      other_changes: others.length,
      ...(install.length > 0 && { install }),
    };
  };
  const lock = await lockCheckout(repository, signal).catch(unlessCancelled);
  try {
    if (check && existsSync(journalPath(repository))) {
      notify?.("An apply was interrupted in this checkout. The next apply or run finishes it.");
    }
    const recovered = check ? undefined : await finishUnderLock(repository);
    if (recovered) notify?.(recovered.notice);
    if (recovered?.finished?.commit === commit) {
      // The count is only for information, and no failure may now say that nothing was applied.
      const others = await otherChanges(repository, proposal).catch(() => []);
      return result("applied", recovered.finished.writes, others);
    }
    const { pending, others } = await unlessStuck(decideWrites(repository, proposal, options), signal).catch(
      unlessCancelled,
    );
    if (signal?.aborted && pending.length > 0) throw cancelledApply(runId);
    // Version 0.1 kept no journal of the temporary files that a crash left behind.
    if (!check) removeLeftovers(repository.root, changes);
    if (!check) await writeAllOrNothing(repository, { runId, commit, writes: pending }, signal);
    return result(pending.length === 0 ? "already-applied" : check ? "would-apply" : "applied", pending, others);
  } finally {
    lock.release();
  }
}
