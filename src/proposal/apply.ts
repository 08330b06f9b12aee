import { messageOf, ProfferError } from "../base/errors.ts";
import { Lock } from "../base/lock.ts";
import { someOf } from "../base/text.ts";
import { showPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import type { Change } from "../git/trees.ts";
import { appliedVersions, recordApplied } from "./applied.ts";
import { type ApplyPlan, planApply, type Write } from "./apply-plan.ts";
import { commitWrites, prepareWrites, removeLeftovers } from "./apply-write.ts";
import { checkoutOf, type Destination } from "./destination.ts";
import { changesBeyond } from "./ledger.ts";
import { otherChanges } from "./other-changes.ts";
import { proposalRef } from "./refs.ts";
import { readProposal, type StoredProposal } from "./stored.ts";
import { planThreeWay } from "./three-way.ts";

export interface ApplyOptions {
  strict?: boolean;
  threeWay?: boolean;
  check?: boolean;
}

export interface Applied {
  ref: string;
  outcome: "applied" | "already-applied" | "would-apply";
  files: number;
  /** The files that had moved on and were merged. */
  merged: string[];
  /** How many files that the proposal does not touch differ from its baseline. */
  other_changes: number;
}

function pendingIn({ pending, obstacles }: ApplyPlan, { runId }: StoredProposal, threeWay = false): Write[] {
  if (obstacles.length === 0) return pending;
  const phrases = obstacles.map(({ change, reason }) => `${showPath(change.path)} ${reason}`);
  const mergeable = !threeWay && obstacles.every(({ change, found }) => found && change.before && change.after);
  const hint = mergeable
    ? `To merge it with your changes, run \`proffer agent apply ${runId} --3way\`.`
    : `Review it with \`proffer agent proposals show ${runId}\`. To merge it by hand, commit your changes and run \`git cherry-pick -n ${proposalRef(runId)}\`.`;
  throw new ProfferError("refused", `Nothing was applied: ${someOf(phrases, 20)}.`, hint);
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

async function write(checkout: Destination, proposal: StoredProposal, pending: readonly Write[]): Promise<void> {
  const again = `Fix the cause, then run \`proffer agent apply ${proposal.runId}\` again.`;
  let begun = false;
  try {
    removeLeftovers(checkout.root, proposal.changes);
    const temporaries = await prepareWrites(checkout, pending);
    // Writing takes time, and an editor may have saved meanwhile.
    pendingIn(planApply(checkout, pending), proposal);
    begun = true;
    commitWrites(checkout.root, pending, temporaries);
  } catch (cause) {
    removeLeftovers(checkout.root, pending);
    if (cause instanceof ProfferError) throw cause;
    if (begun) throw new ProfferError("failed", `Only a part was applied: ${messageOf(cause)}`, again, { cause });
    throw new ProfferError("refused", `Nothing was applied: ${messageOf(cause)}`, again, { cause });
  }
}

/** Writes exactly the proposal's bytes into the checkout, or nothing. The index is never written. */
export async function apply(repository: Repository, proposal: StoredProposal, options: ApplyOptions): Promise<Applied> {
  const { ref, runId, changes } = proposal;
  const checkout = checkoutOf(repository);
  // Two applies must not both find a file unchanged and then both write it.
  const lock = await Lock.take(repository.gitDir, repository.git.env, 60_000);
  if (!lock) {
    throw new ProfferError("refused", "Another apply is running in this checkout.", "Try again when it is done.");
  }
  try {
    const exact = planApply(checkout, changes);
    const mustMerge = options.threeWay && exact.obstacles.length > 0;
    const plan = mustMerge ? await planThreeWay(checkout, await changesToMerge(repository, proposal)) : exact;
    const pending = pendingIn(plan, proposal, options.threeWay);
    const others = await otherChanges(repository, proposal);
    if (options.strict && others.length > 0 && pending.length > 0) {
      const message = `Nothing was applied: other files differ from the baseline: ${someOf(others.map(showPath))}.`;
      throw new ProfferError("refused", message, `Leave out --strict: \`proffer agent apply ${runId}\`.`);
    }
    if (!options.check) {
      await write(checkout, proposal, pending);
      await recordApplied(repository.git, proposal).catch((cause) => {
        const hint = `Fix the cause, then run \`proffer agent apply ${runId}\` again.`;
        throw new ProfferError("failed", `It was applied, but that is not recorded: ${messageOf(cause)}`, hint);
      });
    }
    const outcome = pending.length === 0 ? "already-applied" : options.check ? "would-apply" : "applied";
    const merged = pending.filter((one) => one.merged).map(({ path }) => showPath(path));
    return { ref, outcome, files: changes.length, merged, other_changes: others.length };
  } finally {
    lock.release();
  }
}
