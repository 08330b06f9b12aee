/**
 * Models what a session has proposed, what the user has applied, and what a new worktree must be given. It is pure:
 * sessions/proposal-history.ts fills it from the session's records and from git. A "line" is a chain of runs of which
 * each carried the unapplied changes of the one before. A run has "absorbed" the versions applied before its snapshot.
 */
import type { GitPath } from "../git/paths.ts";
import { type Change, sameEntry } from "../git/trees.ts";

/** One state of a run's proposal. */
export interface Version {
  runId: string;
  commit: string;
}

export interface LedgerRun {
  runId: string;
  /** Whether it was given the unapplied changes of the run before it. */
  carries: boolean;
  /** The versions that were applied before its snapshot, oldest first. Version 0.1 did not record them. */
  absorbed?: readonly Version[];
  /** The commit of each save, or null where nothing differed from the baseline. */
  saves: ReadonlyArray<string | null>;
  /** Where its ref points now. It has none if it never saved, has no changes, or was dropped. */
  tip?: string;
}

const isSame = (one: Version, other?: Version): boolean => one.runId === other?.runId && one.commit === other.commit;
const includes = (list: readonly Version[], version: Version): boolean => list.some((one) => isSame(one, version));

export class Ledger {
  /** The index of the last run that saved anything. */
  readonly #last: number;

  /** `runs` are in the order in which they started, including those that a rewind left behind. */
  constructor(
    private readonly runs: readonly LedgerRun[],
    readonly isApplied: (version: Version) => boolean,
  ) {
    this.#last = runs.findLastIndex(({ saves, tip }) => tip !== undefined || saves.length > 0);
  }

  /** Whether no run has saved anything yet. */
  get isEmpty(): boolean {
    return this.#last < 0;
  }

  /** The session's present proposal, applied or not. Null if there is none, or it was dropped. */
  get standing(): Version | null {
    const run = this.runs[this.#last];
    return run?.tip ? { runId: run.runId, commit: run.tip } : null;
  }

  /** The session's last run, if the user dropped its proposal without applying it. */
  get dropped(): string | undefined {
    const run = this.runs[this.#last];
    const commit = run?.saves.at(-1);
    return commit && !run?.tip && run && !this.isApplied({ runId: run.runId, commit }) ? run.runId : undefined;
  }

  /** The latest version in the standing proposal's line that was applied after that proposal's snapshot. */
  get newlyApplied(): Version | undefined {
    const line = this.#line(this.#last);
    const absorbed = this.absorbedBy(this.runs[this.#last]?.runId);
    const open = line.slice(line.findLastIndex((version) => includes(absorbed, version)) + 1);
    return open.findLast(this.isApplied);
  }

  /** The applied versions that a snapshot taken now would hold. */
  get absorbedNow(): Version[] {
    const { newlyApplied } = this;
    return [...this.absorbedBy(this.runs[this.#last]?.runId), ...(newlyApplied ? [newlyApplied] : [])];
  }

  /** The first run in the chain of runs that carried their changes into the standing proposal. */
  get firstOfLine(): string | undefined {
    return this.runs[this.#lineStart(this.#last)]?.runId;
  }

  absorbedBy(runId: string | undefined): readonly Version[] {
    const at = this.#indexOf(runId);
    const recorded = this.runs[at]?.absorbed;
    if (recorded || at < 0) return recorded ?? [];
    // Version 0.1 recorded nothing. What was applied before the run's line began must have been in its snapshot.
    const start = this.#lineStart(at);
    return this.#versionsOf(this.runs.slice(0, start)).filter(this.isApplied);
  }

  /**
   * Returns undefined if the snapshot of `version` already held `applied`. Otherwise it returns one version for each
   * snapshot from `applied` to `version`, and the other versions that were applied between those snapshots.
   */
  between(applied: Version, version: Version): { snapshots: Version[]; absorbed: Version[] } | undefined {
    const [before, after] = [this.absorbedBy(applied.runId), this.absorbedBy(version.runId)];
    if (includes(after, applied)) return undefined;
    const inner = this.runs.slice(this.#indexOf(applied.runId) + 1, this.#indexOf(version.runId));
    return {
      snapshots: [applied, ...inner.flatMap((run) => this.#versionsOf([run]).slice(-1)), version],
      absorbed: after.filter((one) => !includes(before, one)),
    };
  }

  /** The versions that were applied since the snapshot of that run, newest first, each with the one applied before it. */
  appliedSince(runId: string | undefined): Array<[Version, Version | undefined]> {
    const [then, now] = [this.absorbedBy(runId), this.absorbedNow];
    const pairs = now.map((version, at): [Version, Version | undefined] => [version, now[at - 1]]);
    return pairs.filter(([version]) => !includes(then, version)).reverse();
  }

  #indexOf(runId: string | undefined): number {
    return this.runs.findIndex((run) => run.runId === runId);
  }

  #lineStart(at: number): number {
    const startsLine = (run: LedgerRun, index: number): boolean => index <= at && !run.carries;
    return Math.max(0, this.runs.findLastIndex(startsLine));
  }

  /** Lists the versions in the line that ends with the run at index `at`, oldest first. */
  #line(at: number): Version[] {
    const versions = this.#versionsOf(this.runs.slice(this.#lineStart(at), at + 1));
    const { standing } = this;
    return standing && !isSame(standing, versions.at(-1)) ? [...versions, standing] : versions;
  }

  #versionsOf(runs: readonly LedgerRun[]): Version[] {
    return runs.flatMap(({ runId, saves, tip }) =>
      (saves.length > 0 ? saves : [tip]).flatMap((commit) => (commit ? { runId, commit } : [])),
    );
  }
}

/**
 * Returns what is left of `changes` once the earlier version `applied` is in the checkout. If only the earlier version
 * changes a path, the agent has reverted that since, so the result reverts it too. Paths that the user changed between
 * the two snapshots are left as `changes` has them.
 */
export function changesBeyond(
  changes: readonly Change[],
  applied: readonly Change[],
  changedByUser: ReadonlySet<GitPath> = new Set(),
): Change[] {
  const rest = new Map(changes.map((change) => [change.path, change]));
  for (const { path, before, after } of applied) {
    const later = rest.get(path);
    if (!changedByUser.has(path)) rest.set(path, { path, before: after, after: later ? later.after : before });
  }
  return [...rest.values()].filter(({ before, after }) => !sameEntry(before, after));
}

export const reversed = (changes: readonly Change[]): Change[] =>
  changes.map(({ path, before, after }) => ({ path, before: after, after: before }));

/** Joins the changes to a path where one starts at the end of the other, so that undoing and redoing cancel out. */
export function joinSteps(steps: ReadonlyArray<readonly Change[]>): Change[][] {
  const chains = new Map<GitPath, Change[]>();
  for (const change of steps.flat()) {
    const chain = chains.get(change.path) ?? [];
    const earlier = chain.length > 0 && sameEntry(chain.at(-1)?.after ?? null, change.before) ? chain.pop() : undefined;
    const joined = { ...change, before: (earlier ?? change).before };
    chains.set(change.path, sameEntry(joined.before, joined.after) ? chain : [...chain, joined]);
  }
  const rounds: Change[][] = [];
  for (const chain of chains.values()) {
    for (const [at, change] of chain.entries()) {
      rounds[at] ??= [];
      rounds[at].push(change);
    }
  }
  return rounds;
}

/** The changes from the start of the first step to the end of the last. Each step starts where the one before it ends. */
export function netChanges(steps: ReadonlyArray<readonly Change[]>): Change[] {
  const net = new Map<GitPath, Change>();
  for (const { path, before, after } of steps.flat())
    net.set(path, { path, before: (net.get(path) ?? { before }).before, after });
  return [...net.values()].filter(({ before, after }) => !sameEntry(before, after));
}

/** The paths of a proposal's `changes` that the part `taken` does not hold in full. */
export function rejectedOf(changes: readonly Change[], taken: readonly Change[]): GitPath[] {
  const results = new Map(taken.map(({ path, after }) => [path, after]));
  return changes.flatMap(({ path, after }) =>
    results.has(path) && sameEntry(results.get(path) ?? null, after) ? [] : path,
  );
}
