import { withTimeout } from "../../base/concurrency.ts";
import { newId } from "../../base/ids.ts";
import { oneLine, someOf } from "../../base/text.ts";
import { type GitPath, showPath } from "../../git/paths.ts";
import { openRepository, type Repository } from "../../git/repository.ts";
import type { Gateway } from "../../model/gateway.ts";
import { callsOf, wordsOf } from "../../model/messages.ts";
import { rescueRunsOf } from "../../operations/rescue.ts";
import { appliedVersions, wasApplied } from "../../proposal/applied.ts";
import { carryChanges } from "../../proposal/carry.ts";
import type { Proposal } from "../../proposal/deliver.ts";
import type { ProposalName } from "../../proposal/refs.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import { baseAfter, firstCarried, lastProposal, stepsBack, unappliedChanges } from "../../sessions/proposal-history.ts";
import { branchTo, messagesIn } from "../../sessions/reader.ts";
import { sessionUri } from "../../sessions/records.ts";
import type { Context } from "../../settings/context.ts";
import { withoutKeys } from "../../settings/gateways.ts";
import { graceMs, type Outcome } from "../engines/loop-engine.ts";
import type { History } from "../history.ts";
import { refuseReadOnlyRepository, refuseUnfitRepository } from "../preconditions.ts";
import type { Reporter } from "../reporter.ts";
import { afterSaving, cutShortBy, noteLeftOut } from "../result.ts";
import { verifyTrailer } from "./verify.ts";
import { Workspace } from "./workspace.ts";

interface Plan {
  context: Context;
  title: string;
  tier: Tier;
  history: History;
  reporter: Reporter;
  shareBaselineWith?: Workspace;
  gateway(): Gateway;
}

export const answered = (answer: string | null): Outcome => ({
  ending: { kind: "finished" },
  turns: 0,
  answer,
  verify: null,
});

/**
 * A session's files, as one run after another. Each save updates the proposal of the present run. Once that is applied,
 * by anyone, the next run starts from a new snapshot, so that its proposal holds only what came after.
 */
export class WorktreeBackend {
  workspace: Workspace | undefined;
  /** As of the last save. */
  proposal: Proposal | null = null;
  /** The earlier proposal whose changes the present run was given. It stands until the first save. */
  inherited: ProposalName | null = null;
  /** What the model has yet to be told about its files. */
  readonly news: string[] = [];
  #lastOutcome = answered(null);
  /** The commit of the latest proposal that was applied between two prompts. */
  #applied: string | undefined;
  /** Whether any proposal was saved. Until then, git need not be asked if one was applied. */
  #saved = false;

  constructor(
    private readonly plan: Plan,
    private repository: Repository,
  ) {}

  /** Snapshots the checkout and brings in the session's unapplied work. `stored` is the opening of the session's file. */
  async start(signal: AbortSignal, stored?: Promise<unknown>): Promise<Workspace> {
    const { repository } = this;
    const { context, title, tier, history, reporter, shareBaselineWith } = this.plan;
    const { branch } = history;
    const { deadlineSecs } = context.settings;
    const rescued = await rescueRunsOf(branch, context);
    const inherited = await unappliedChanges(repository.git, branch);
    this.inherited = inherited.length > 0 ? await lastProposal(repository.git, branch) : null;
    // With them, even a read-only run has a proposal to save.
    if (this.inherited) refuseReadOnlyRepository(repository);
    const { model, endpoint } = this.plan.gateway();
    const task = oneLine(reporter.redactor.text(title || (history.source?.title ?? "")), 72);
    const named = context.settings.base;
    const base = named && this.#applied ? await baseAfter(repository, named, this.#applied) : named;
    const workspace = await Workspace.open({
      ...{ repository, tier, shareBaselineWith, inherited },
      signal: deadlineSecs ? withTimeout(signal, deadlineSecs * 1000 + graceMs) : signal,
      context: { ...context, settings: { ...context.settings, base }, env: withoutKeys(context.env, context.settings) },
      identity: { runId: newId(), sessionId: history.id, model, task },
      notify: reporter.notify,
    });
    this.workspace = workspace;
    await stored?.catch(async (error) => {
      await this.end(false);
      throw error;
    });
    history.writer.append({ type: "run", run_id: workspace.runId, model, carries: inherited.length > 0 });
    reporter.emit({
      type: "session",
      session_id: history.id,
      uri: sessionUri(history.id),
      run_id: workspace.runId,
      project: repository.project,
      worktree: workspace.slot.tree,
      model,
      endpoint,
      sandbox: tier.name,
      resumed: history.source !== undefined,
    });
    rescued.forEach(reporter.notify);
    noteLeftOut("snapshot", workspace.snapshot.leftOut, reporter.emit);
    if (repository.subfolder) this.news.push(`The user is in the subfolder ${repository.subfolder}.`);
    if (messagesIn(branch).length > 0) {
      const earlier =
        inherited.length > 0 ? "plus your earlier changes" : "with only those changes of yours that they took";
      this.news.push(`This is a new copy of the user's present files, ${earlier}. Jobs have ended.`);
    }
    if (inherited.length > 0 || context.settings.setup) await Promise.allSettled([workspace.ready]);
    this.#tellOfConflicts(workspace.conflicts);
    return workspace;
  }

  /** The worktree to go on in. */
  async present(signal: AbortSignal): Promise<Workspace> {
    const { workspace } = this;
    const { context } = this.plan;
    const applied = workspace && (await this.#appliedVersion(workspace));
    if (workspace && !applied) return workspace;
    if (applied) this.#applied = applied.commit;
    this.repository = await openRepository(context.cwd, context.env);
    refuseUnfitRepository(this.repository, context);
    await this.end(false);
    this.proposal = null;
    return this.start(signal);
  }

  /**
   * Updates the proposal and keeps a checkpoint. If that fails, the worktree is left for a rescue. Without an outcome
   * the message stays, but for its verification, which no longer speaks for the files.
   */
  async save(outcome = this.#lastOutcome): Promise<Proposal | null> {
    const { workspace } = this;
    if (!workspace) return null;
    const { context, history, reporter } = this.plan;
    const metadata = reporter.redactor.data({
      answer: outcome.answer,
      cutShort: cutShortBy(outcome),
      verify: outcome.verify && verifyTrailer(outcome.verify),
    });
    const checkpoint = context.settings.noSession ? undefined : `${history.id}/${history.writer.records.length}`;
    const carries = firstCarried(history.branch, workspace.runId);
    const { proposal, leftOut } = await workspace
      .deliver({ ...metadata, checkpoint, carries }, this.plan.gateway().model)
      .catch((error) => {
        this.proposal = null;
        this.workspace = undefined;
        throw error;
      });
    this.proposal = proposal;
    this.#saved ||= proposal !== null;
    if (workspace.filled) this.inherited = null;
    this.#lastOutcome = { ...outcome, verify: null };
    noteLeftOut("proposal", leftOut, reporter.emit);
    if (workspace.filled)
      history.writer.append({ type: "checkpoint", run_id: workspace.runId, commit: proposal?.commit ?? null });
    return proposal;
  }

  /** Brings back the files as they were at the record `parent`, and has the session branch off there. */
  async rewindTo(parent: string, signal: AbortSignal): Promise<void> {
    const { writer } = this.plan.history;
    const workspace = await this.present(signal);
    await this.save();
    const steps = await stepsBack(this.repository.git, writer.records, branchTo(writer.records, parent));
    for (const changes of steps)
      this.#tellOfConflicts(await workspace.withToolsStopped(() => carryChanges(workspace.slot, changes)));
    writer.append({ type: "run", run_id: workspace.runId, model: this.plan.gateway().model, carries: true }, parent);
    // The proposal is again what it was then, and so is its message.
    const last = messagesIn(branchTo(writer.records)).findLast((one) => one.role !== "user" || one.source);
    const answer = last?.role === "assistant" && callsOf(last).length === 0 && wordsOf(last);
    await this.save(answered(answer || "Go back to an earlier prompt"));
  }

  /** Gives the worktree back. Returns where it is, if it is kept. */
  async end(keep: boolean): Promise<string | null> {
    const { workspace } = this;
    this.workspace = undefined;
    await workspace?.release(keep).catch(afterSaving(this.plan.reporter.emit));
    return workspace && keep ? workspace.slot.tree : null;
  }

  /** The user may also have applied a version that a prompt has replaced since. */
  async #appliedVersion({ runId }: Workspace): Promise<ProposalName | undefined> {
    const { git } = this.repository;
    // With --base, inherited work goes on only in this worktree: its commit may lie on uncommitted files.
    const inherited = this.plan.context.settings.base ? null : this.inherited;
    if (inherited) return (await wasApplied(git, inherited)) ? inherited : undefined;
    return this.#saved ? (await appliedVersions(git, runId))[0] : undefined;
  }

  #tellOfConflicts(paths: readonly GitPath[]): void {
    if (paths.length === 0) return;
    const names = someOf(paths.map(showPath), 50);
    const message = `Earlier changes conflict with the user's later edits, which stay, in: ${names}`;
    this.news.push(message);
    this.plan.reporter.notify(message);
  }
}
