/** Reads a session's proposals from its records and from git, and builds their `Ledger`. */
import { together } from "../base/concurrency.ts";
import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import { type Change, diffTrees } from "../git/trees.ts";
import { takenPart } from "../proposal/applied.ts";
import {
  changesBeyond,
  joinSteps,
  Ledger,
  type LedgerRun,
  rejectedOf,
  reversed,
  type Version,
} from "../proposal/ledger.ts";
import { appliedPrefix, appliedRef, type ProposalName, proposalRef, takenPrefix, takenRef } from "../proposal/refs.ts";
import { readProposal, type StoredProposal } from "../proposal/stored.ts";
import type { SessionRecord } from "./records.ts";

export const nameOf = ({ runId, commit }: Version): ProposalName => ({ ref: proposalRef(runId), runId, commit });

/** How to get from the agent's present files back to those of an earlier moment. */
export interface WayBack {
  steps: Change[][];
  /** The proposal of that moment. */
  proposal: StoredProposal | null;
  /** Whether any proposal was applied since. */
  undoesApplied: boolean;
}

function runsIn(records: readonly SessionRecord[]): LedgerRun[] {
  const runs = new Map<string, LedgerRun & { saves: Array<string | null> }>();
  for (const record of records) {
    if (record.type === "checkpoint") runs.get(record.run_id)?.saves.push(record.commit);
    // A rewind repeats the record of its run, and only the first says how that run began.
    if (record.type !== "run" || runs.has(record.run_id)) continue;
    const absorbed = record.applied?.map(({ run_id, commit }) => ({ runId: run_id, commit }));
    runs.set(record.run_id, { runId: record.run_id, carries: record.carries ?? false, absorbed, saves: [] });
  }
  return [...runs.values()];
}

export class ProposalHistory {
  private constructor(
    private readonly git: Git,
    readonly ledger: Ledger,
    private readonly refs: ReadonlyMap<string, string>,
  ) {}

  /** `records` are all of the session's, and not only those of its present branch. */
  static async read(git: Git, records: readonly SessionRecord[]): Promise<ProposalHistory> {
    const runs = runsIn(records);
    const refs =
      runs.length > 0 ? await readRefs(git, [proposalRef(""), appliedPrefix, takenPrefix]) : new Map<string, string>();
    const withTips = runs.map((run) => ({ ...run, tip: refs.get(proposalRef(run.runId)) }));
    return new ProposalHistory(git, new Ledger(withTips, (version) => refs.has(appliedRef(version))), refs);
  }

  /** The standing proposal, and its changes that are not in the checkout yet. Null if there are none. */
  async unapplied(): Promise<{ proposal: StoredProposal; changes: Change[] } | null> {
    const { standing, newlyApplied, isApplied } = this.ledger;
    if (!standing || isApplied(standing)) return null;
    const proposal = await this.#read(standing);
    const changes = await this.#beyond(proposal, newlyApplied);
    return changes.length > 0 ? { proposal, changes } : null;
  }

  /**
   * Undoes what is unapplied and what was applied since the end of `branch`, and then redoes the proposal of that time.
   * The user's own edits are in none of these, so they stay.
   */
  async wayBackTo(branch: readonly SessionRecord[]): Promise<WayBack> {
    const start = branch.findLast((one) => one.type === "checkpoint" || (one.type === "run" && !one.carries));
    const runId = start?.type === "checkpoint" || start?.type === "run" ? start.run_id : undefined;
    const commit = start?.type === "checkpoint" ? start.commit : null;
    const target = runId && commit ? await this.#read({ runId, commit }) : null;
    const applied = await together(
      this.ledger
        .appliedSince(runId)
        .map(async ([version, before]) => this.#beyond(await this.#readTaken(version), before, true)),
    );
    const undone = [(await this.unapplied())?.changes ?? [], ...applied].map(reversed);
    return {
      steps: joinSteps([...undone, target?.changes ?? []]),
      proposal: target,
      undoesApplied: applied.length > 0,
    };
  }

  /** The files of which the user left something out when they applied the session's latest work. */
  async rejected(): Promise<GitPath[]> {
    const { newlyApplied: version } = this.ledger;
    if (!version || !this.refs.has(takenRef(version))) return [];
    return rejectedOf((await this.#read(version)).changes, await takenPart(this.git, version));
  }

  /** An applied version, with only the changes that the user took. */
  async #readTaken(version: Version): Promise<StoredProposal> {
    const proposal = await this.#read(version);
    return this.refs.has(takenRef(version)) ? { ...proposal, changes: await takenPart(this.git, version) } : proposal;
  }

  #read(version: Version): Promise<StoredProposal> {
    return readProposal(this.git, nameOf(version));
  }

  /**
   * What `proposal` adds to a checkout that has the earlier version `applied`. What the user rejected of that is not
   * added, unless `asTaken` says that `proposal` is what they took later.
   */
  async #beyond(proposal: StoredProposal, applied: Version | undefined, asTaken = false): Promise<Change[]> {
    const between = applied && this.ledger.between(applied, proposal);
    if (!applied || !between) return proposal.changes;
    const baselines = between.snapshots.map(({ commit }) => `${commit}^`);
    const moved = await together([
      ...baselines.slice(1).map((baseline, at) => diffTrees(this.git, baselines[at] ?? baseline, baseline)),
      ...between.absorbed.map(async (version) => (await this.#read(version)).changes),
    ]);
    const changedByUser = new Set(moved.flat().map(({ path }) => path));
    const earlier = await (asTaken ? this.#readTaken(applied) : this.#read(applied));
    return changesBeyond(proposal.changes, earlier.changes, changedByUser);
  }
}

/** The session's present proposal. Null if it has none, or that was dropped. */
export async function lastProposal(git: Git, records: readonly SessionRecord[]): Promise<ProposalName | null> {
  const { standing } = (await ProposalHistory.read(git, records)).ledger;
  return standing && nameOf(standing);
}
