/** Lands a queue of proposals in the checkout, in order, each whole or not at all. */

import { existsSync } from "node:fs";
import { inBackground, onAbort } from "../base/concurrency.ts";
import { ProfferError, withOutcome } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { someOf } from "../base/text.ts";
import { type GitPath, showPath } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { installCommands } from "../lending/install-commands.ts";
import { type Batch, type BatchOptions, planBatch, writeBatch, writesOf } from "./apply-batch.ts";
import { cancelledApply, lockCheckout } from "./apply-checkout.ts";
import { journalPath } from "./apply-journal.ts";
import type { Write } from "./apply-plan.ts";
import { finishUnderLock } from "./apply-recovery.ts";
import type { Queued, Step } from "./apply-step.ts";
import { removeLeftovers } from "./apply-write.ts";
import { Committer } from "./committer.ts";
import type { Contents } from "./contents.ts";
import { rejectedOf } from "./ledger.ts";
import { trailerOf } from "./message.ts";
import { otherChanges } from "./other-changes.ts";
import { isCommittedByQueue } from "./queue-progress.ts";
import { appliedRef, takenRef } from "./refs.ts";
import { nextUndoRefs } from "./undo-record.ts";

const stuckAfterMs = 2000;

/** Checks the checkout's files plus `writes`, and throws if they fail. */
export type Verifier = (runId: string, writes: readonly Write[], signal?: AbortSignal) => Promise<void>;

export interface ApplyOptions {
  strict?: boolean;
  threeWay?: boolean;
  check?: boolean;
  /** Commits each proposal as the user. */
  commit?: boolean;
  /** Opens each commit's message in the user's editor. */
  edit?: boolean;
  verifier?: Verifier;
  /** Cancels the apply, unless its files are already in place. */
  signal?: AbortSignal;
  /** Receives the notice that an earlier apply had been interrupted, and what hooks print. */
  notify?(message: string): void;
  /** Is called as soon as a proposal has landed. */
  onApplied?(applied: Applied): void;
}

export interface Applied {
  ref: string;
  outcome: "applied" | "already-applied" | "would-apply";
  files: number;
  /** The files that had changed since the baseline and were merged. */
  merged: string[];
  /** How many files that no proposal of the queue touches differ from the first one's baseline. */
  other_changes: number;
  renamed?: Array<{ from: string; to: string }>;
  /** The files of which something was left out. */
  rejected?: string[];
  /** Only where a commit was asked for. It is null if HEAD had the change already. */
  commit?: string | null;
  verified?: true;
  /** Only if it wrote a manifest or a lock file: the commands that install what those ask for, run at the root. */
  install?: string[];
}

/** Lets `work` end by itself after a cancellation, so that it can clean up, but does not wait for a git that hangs. */
async function unlessStuck<T>(work: Promise<T>, signal = new AbortController().signal): Promise<T> {
  let unsubscribe = (): void => {};
  const stuck = new Promise<never>((_, reject) => {
    unsubscribe = onAbort(signal, () => setTimeout(reject, stuckAfterMs, signal.reason).unref());
  });
  return Promise.race([work, stuck]).finally(unsubscribe);
}

const hasEffect = ({ writes, commit }: Batch["steps"][number]): boolean =>
  writes.length + (commit?.changes.length ?? 0) > 0;

/** Whether an earlier apply has landed the step and HEAD has it, so that a check could keep nothing out. */
const isCommitted = (step: Batch["steps"][number], { refs }: Batch): boolean =>
  step.commit !== undefined && !hasEffect(step) && refs.has(appliedRef(step.proposal));

class Landing {
  readonly applied: Applied[] = [];
  #others: readonly GitPath[] = [];

  constructor(
    private readonly repository: Repository,
    private readonly queue: readonly Queued[],
    private readonly options: ApplyOptions & { contents: Contents; env: Env },
  ) {}

  /** The caller holds the lock. */
  async run(): Promise<void> {
    const { repository, queue, options } = this;
    const { check, signal, contents, verifier } = options;
    const [first] = queue as [Queued];
    if (await this.#finishesInterrupted(first)) return;
    const committer = options.commit ? await Committer.open(repository, options.env, options) : undefined;
    const batching: BatchOptions = { repository, contents, threeWay: Boolean(options.threeWay), committer, check };
    // A check or a hook has to see the files of the proposals before it on disk.
    const isOneByOne = !check && (verifier || committer?.needsGitCommit);
    let undoRef: ((batch: number) => string) | undefined;
    for (let number = 1; this.applied.length < queue.length; number++) {
      const rest = queue.slice(this.applied.length, isOneByOne ? this.applied.length + 1 : undefined);
      const batch = await unlessStuck(this.#plan(rest, batching), signal);
      const refusal = batch.stop instanceof ProfferError ? batch.stop : undefined;
      await this.#dropFailing(batch);
      const { steps } = batch;
      undoRef ??= nextUndoRefs(repository, batch.refs.keys());
      // Version 0.1 kept no journal of the temporary files that a crash left behind.
      if (!check) for (const { selected } of steps) removeLeftovers(repository.root, selected);
      const commits = check || steps.length === 0 ? [] : await writeBatch(batch, batching, undoRef(number), signal);
      for (const [at, step] of steps.entries()) {
        const outcome = !hasEffect(step) ? "already-applied" : check ? "would-apply" : "applied";
        this.#report(step, outcome, {
          ...(committer && !check && { commit: commits[at] ?? null }),
          ...(verifier && !isCommitted(step, batch) && { verified: true }),
        });
      }
      if (!batch.stop) continue;
      // With --check nothing is written, so another batch would not see the effect of this one.
      const mayGoOn = committer && queue.length > 1 && batch.stop === refusal && !(check && steps.some(hasEffect));
      if (!mayGoOn || !(await this.#passesOverCommitted(batch))) throw batch.stop;
    }
  }

  /** Reports the next proposal as applied, if an earlier run of the queue has committed it. */
  async #passesOverCommitted({ refs }: Batch): Promise<boolean> {
    const rest = this.queue.slice(this.applied.length);
    if (!(await isCommittedByQueue(this.repository.git, rest, refs))) return false;
    this.#report(
      { ...(rest[0] as Queued), writes: [], merged: [], renames: [], taken: null, toCommit: [], takenEarlier: [] },
      "already-applied",
      this.options.check ? {} : { commit: null },
    );
    return true;
  }

  /** Finishes an apply that was killed. Returns whether that was all that is asked for now. */
  async #finishesInterrupted(first: Queued): Promise<boolean> {
    const { repository, queue } = this;
    const { check, commit, notify } = this.options;
    if (check && existsSync(journalPath(repository))) {
      notify?.("An apply was interrupted in this checkout. The next apply or run finishes it.");
    }
    const recovered = check ? undefined : await finishUnderLock(repository);
    if (recovered) notify?.(recovered.notice);
    const { refs = {}, writes = [], undoes } = recovered?.finished ?? {};
    const isSame = appliedRef(first.proposal) in refs && !refs[takenRef(first.proposal)];
    if (undoes || !isSame || commit || queue.length > 1 || first.selected !== first.proposal.changes) return false;
    // The count is only for information, and no failure may now say that nothing was applied.
    this.#others = await otherChanges(repository, first.proposal).catch(() => []);
    const merged = writes.flatMap((write) => (write.merged ? write.path : []));
    this.#report(
      { ...first, writes: [...writes], merged, renames: [], taken: null, toCommit: [], takenEarlier: [] },
      "applied",
    );
    return true;
  }

  /** The files that differ from the proposal's baseline, apart from those that the queue touches. */
  #othersThan({ proposal }: Queued): Promise<GitPath[]> {
    return otherChanges(this.repository, { ...proposal, changes: this.queue.flatMap(({ selected }) => selected) });
  }

  async #plan(rest: readonly Queued[], batching: BatchOptions): Promise<Batch> {
    const others = this.applied.length === 0 ? inBackground(this.#othersThan(rest[0] as Queued)) : undefined;
    const batch = await planBatch(rest, batching).finally(() => others?.catch(() => {}));
    if (others && batch.steps.length > 0) this.#others = await others;
    return batch;
  }

  /** Ends the batch before the first step that `strict` or the verifier refuses. */
  async #dropFailing(batch: Batch): Promise<void> {
    const { strict, verifier, contents, signal } = this.options;
    for (const [at, step] of batch.steps.entries()) {
      const { runId } = step.proposal;
      try {
        const isFirst = this.applied.length + at === 0;
        const others = !strict || !hasEffect(step) ? [] : isFirst ? this.#others : await this.#othersThan(step);
        if (others.length > 0) {
          const message = `Nothing was applied: other files differ from the baseline: ${someOf(others.map(showPath))}.`;
          throw new ProfferError("refused", message, `Leave out --strict: \`proffer apply ${runId}\`.`);
        }
        if (!verifier || isCommitted(step, batch)) continue;
        const writes = writesOf(batch.steps.slice(0, at + 1)).map((write) => contents.writeOf(write));
        await verifier(runId, writes, signal);
      } catch (stop) {
        Object.assign(batch, { steps: batch.steps.slice(0, at), stop });
        return;
      }
    }
  }

  #report(step: Step, outcome: Applied["outcome"], more: Partial<Applied> = {}): void {
    const { proposal, selected, writes, merged, renames, taken } = step;
    const written = outcome === "applied" ? writes.flatMap(({ path, after }) => (after ? path : [])) : [];
    const install = installCommands(this.repository.root, written);
    const applied: Applied = {
      ...{ ref: proposal.ref, outcome, files: selected.length },
      ...{ merged: merged.map(showPath), other_changes: this.#others.length },
      ...(renames.length > 0 && { renamed: renames.map(([from, to]) => ({ from: showPath(from), to: showPath(to) })) }),
      ...(taken && { rejected: rejectedOf(proposal.changes, taken).map(showPath) }),
      ...more,
      ...(install.length > 0 && { install }),
    };
    const history = trailerOf(proposal.message, "History");
    if (history) this.options.notify?.(history);
    this.applied.push(applied);
    this.options.onApplied?.(applied);
  }
}

/** Writes exactly the proposals' bytes into the checkout. `error` says why the queue stopped after those `applied`. */
export async function applyQueue(
  repository: Repository,
  queue: readonly Queued[],
  options: ApplyOptions & { contents: Contents; env: Env },
): Promise<{ applied: Applied[]; error?: ProfferError }> {
  const landing = new Landing(repository, queue, options);
  const { applied } = landing;
  try {
    const lock = await lockCheckout(repository, options.signal);
    await landing.run().finally(() => lock.release());
    return { applied };
  } catch (cause) {
    // Once anything has been written, the error says what became of the checkout, and a cancellation must not hide that.
    const hasWritten = cause instanceof ProfferError && !cause.message.startsWith("Nothing");
    if (hasWritten || !options.signal?.aborted) return { applied, error: withOutcome("Nothing was applied", cause) };
    return { applied, error: cancelledApply(queue[applied.length]?.proposal.runId ?? "") };
  }
}
