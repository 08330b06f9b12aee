import { existsSync } from "node:fs";
import { together, withTimeout } from "../../base/concurrency.ts";
import { messageOf, ProfferError, toProfferError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { oneLine, someOf } from "../../base/text.ts";
import { sizesOf } from "../../git/blobs.ts";
import { type GitPath, showPath } from "../../git/paths.ts";
import { openRepository, type Repository, resolveCommit } from "../../git/repository.ts";
import type { Change } from "../../git/trees.ts";
import { tendQuota } from "../../operations/quota.ts";
import { rescueRunsOf } from "../../operations/rescue.ts";
import { settleInterruptedApply } from "../../proposal/apply-recovery.ts";
import { type Proposal, proposalOf } from "../../proposal/deliver.ts";
import { patchOf } from "../../proposal/diff.ts";
import { endedEarly, verificationIn } from "../../proposal/message.ts";
import { type Kept, keptNotice } from "../../proposal/set-aside.ts";
import type { StoredProposal } from "../../proposal/stored.ts";
import { verifyTrailer } from "../../proposal/verification.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import { ProposalHistory } from "../../sessions/proposal-history.ts";
import { branchTo, messagesIn } from "../../sessions/reader.ts";
import { type Revision, type RunStart, type SessionRecord, sessionUri } from "../../sessions/records.ts";
import { type Context, tierFor } from "../../settings/context.ts";
import { withoutKeys } from "../../settings/gateways.ts";
import { cutShortBy, idleOutcome, type Outcome } from "../engines/engine.ts";
import { choicesToRecord } from "../model-choices.ts";
import { refuseUnfitRepository } from "../preconditions.ts";
import { type Remembered, recall } from "../remembered-settings.ts";
import type { OpenConflicts, Resolving } from "../resolve/open-conflicts.ts";
import {
  type Backend,
  type BackendPlan,
  type BackendServices,
  graceMs,
  ownEngine,
  type PreparedFiles,
  type Saved,
} from "./backend.ts";
import { News } from "./news.ts";
import { openingNotes } from "./opening-notes.ts";
import { type UserEdits, unedited, userEditsSince, userEditsSinceProposal } from "./user-edits.ts";
import { verify } from "./verify.ts";
import { Workspace } from "./workspace.ts";

export interface WorktreeOptions extends Context {
  /** Usually the first task. */
  title: string;
  /** Cancels the preparation of the first worktree. */
  signal: AbortSignal;
  /** Reuses this workspace's snapshot, for `--attempts`. */
  shareBaselineWith?: Workspace;
  /** Whether background jobs and services go on between prompts. */
  keepsJobs?: boolean;
  /** Set if the work is one command of the user's, and no model is asked. */
  runsCommand?: boolean;
  /** The conflicts that the session is opened for. */
  resolving?: Resolving;
}

export interface Synced {
  /** The files that the user changed in the checkout. */
  changed: string[];
  /** Those where the agent's change was lost, because the user's side stays. */
  conflicts: string[];
}

interface ShellOptions {
  signal: AbortSignal;
  sync: boolean;
  onStart(workspace: Workspace): Promise<void>;
  onOutput(text: string): void;
}

/** What a reviewer does to the proposal. */
export interface ProposalEdit {
  changes: readonly Change[];
  /** The proposal whose message it has afterwards. A pass of `--verify` counts only if the files are that one's. */
  messageOf: StoredProposal;
  revision?: Revision;
  /** What the model is told. */
  news?: string;
}

const maxPatchBytes = 32 * 1024 * 1024;

/** The message of a proposal that adds nothing but what background commands have written. */
const backgroundReport = "Title: Save what background commands changed\n\nThese changes were made between two prompts.";

export async function inWorktree(options: WorktreeOptions): Promise<BackendPlan<WorktreeBackend>> {
  const [repository, tier] = await together([openRepository(options.cwd, options.env), tierFor(options)]);
  refuseUnfitRepository(repository, options);
  return {
    project: repository,
    async start(services) {
      const backend = new WorktreeBackend(options, services, tier, repository);
      await backend.startRun(options.signal);
      return backend;
    },
  };
}

/**
 * A session's files, as one run after another. Each save updates the proposal of the present run. A new run starts from a
 * new snapshot when that proposal has been applied or dropped, or when the user's edits are brought in.
 */
export class WorktreeBackend implements Backend {
  workspace: Workspace | undefined;
  /** The present run's proposal, as of the last save. */
  proposal: Proposal | null = null;
  /** The earlier proposal whose changes the present run was given. It stands until the first save. */
  inherited: StoredProposal | null = null;
  /** What background commands had left unsaved in the worktrees that were given back, as separate proposals. */
  readonly keptFromBackground: Kept[] = [];
  readonly #news = new News((message) => this.services.reporter.notify(message));
  #remembered: Remembered | undefined;
  /** The record that the present run began with. */
  #runStart!: RunStart;
  /** The commit of the latest proposal that was applied between two prompts. */
  #applied: string | undefined;
  /** Whether the files were handed out since they were last saved. */
  #mayHaveWork = false;
  /** Whether any process went on after the last save, and so may have changed files since. */
  #leftRunning = false;
  /** What `--verify` last printed, until a checkpoint has it. */
  #verifyOutput: string | undefined;
  /** The stashes and commits that were kept since the last result. */
  readonly #kept: Kept[] = [];

  constructor(
    private options: WorktreeOptions,
    private readonly services: BackendServices,
    private readonly tier: Tier,
    private repository: Repository,
  ) {}

  get proposalRef(): string | undefined {
    return (this.proposal ?? this.inherited)?.ref;
  }

  /** Takes a snapshot of the checkout, and brings in the session's unapplied work. */
  async startRun(signal: AbortSignal): Promise<Workspace> {
    const { repository, tier, options } = this;
    const { history, reporter, stored, worker, announce } = this.services;
    const interrupted = options.settings.base ? [] : await settleInterruptedApply(repository, options.settings);
    const rescued = await rescueRunsOf(history.records, options, (run) => history.append(run));
    const past = await this.#readHistory();
    const carried = await past.unapplied();
    this.inherited = carried?.proposal ?? null;
    // Even a read-only run has a proposal to save if it carries earlier work.
    if (carried) refuseUnfitRepository(repository, options, true);
    const adopted =
      options.resolving?.kind === "proposal" && past.ledger.isEmpty ? options.resolving.adopted : undefined;
    const earlier = carried?.proposal ?? adopted;
    const conflicts = await this.#conflictsFor(earlier);
    await history.keepCheckpoint(repository.git, past.ledger.standing);
    const verifiedWith = verificationIn(carried?.proposal.message ?? "")?.command;
    const isFirstRun = !this.#remembered;
    this.#remembered ??= recall(history.records, options, verifiedWith);
    const { base } = this.#remembered.record;
    if (base) this.options = { ...options, settings: { ...options.settings, base } };

    const { engine, model, endpoint, with: agent } = worker();
    const otherEngine = engine === ownEngine ? undefined : engine;
    const { deadlineSecs } = options.settings;
    const settings = { ...options.settings, base: await this.#base(), verify: this.#remembered.verify };
    const task = oneLine(reporter.redactor.text(options.title || (history.source?.title ?? "")), 72);
    const workspace = await Workspace.open({
      ...{ repository, tier, shareBaselineWith: options.shareBaselineWith, notify: reporter.notify },
      ...{ inherited: (carried ?? adopted)?.changes, inheritedFrom: earlier, conflicts, keepsJobs: options.keepsJobs },
      keepsPackages: !settings.noSession,
      runsCommand: options.runsCommand,
      signal: deadlineSecs ? withTimeout(signal, deadlineSecs * 1000 + graceMs) : signal,
      context: { ...options, settings, env: withoutKeys(options.env, options.settings) },
      identity: {
        runId: newId(),
        sessionId: history.id,
        model,
        engine: otherEngine,
        task,
        source: this.#remembered.record.source,
        carries: carried ? past.ledger.firstOfLine : adopted?.runId,
        rival: options.shareBaselineWith?.runId,
      },
    });
    this.workspace = workspace;
    await stored.catch(async (error) => {
      await this.#endRun(false);
      throw error;
    });
    const record: RunStart = {
      ...{ type: "run", run_id: workspace.runId, model, carries: carried !== null, root: repository.root },
      ...{ ...this.#remembered.record, ...choicesToRecord(options), engine: otherEngine, with: agent },
      applied: past.ledger.absorbedNow.map(({ runId, commit }) => ({ run_id: runId, commit })),
    };
    this.#runStart = record;
    history.append(record);
    reporter.emit({
      ...{ type: "session", session_id: history.id, uri: sessionUri(history.id), run_id: workspace.runId },
      ...{ project: repository.project, worktree: workspace.slot.tree, engine, model, endpoint, sandbox: tier.name },
      resumed: history.source !== undefined,
    });
    announce();
    [...interrupted, ...rescued, ...this.#remembered.notices.splice(0)].forEach(reporter.notify);
    const { dropped } = past.ledger;
    if (dropped) reporter.notify(`The proposal ${dropped} was dropped, so this run starts without its changes.`);
    this.#news.ofLeftOut("snapshot", workspace.snapshot.leftOut);
    this.#news.tellModel(...(await openingNotes(workspace, messagesIn(history.branch), past, carried !== null)));
    const { standing } = past.ledger;
    if (isFirstRun && standing && !settings.base)
      this.#news.ofUserEdits(await userEditsSinceProposal(workspace, standing.commit));
    if (earlier || settings.setup || workspace.services.note) await Promise.allSettled([workspace.ready]);
    this.#news.ofConflicts(workspace.conflicts);
    if (earlier) this.#news.ofDenied(workspace.notCarried, earlier.ref);
    const brief = earlier && (await conflicts?.brief(repository.git, earlier, workspace.snapshot.baseline));
    if (brief) this.#news.tellModel(brief);
    conflicts?.notices.forEach(reporter.notify);
    return workspace;
  }

  /** Only work that ended early can hold the markers of an earlier `resolve`. */
  async #conflictsFor(earlier: StoredProposal | undefined): Promise<OpenConflicts | undefined> {
    const { resolving, settings } = this.options;
    if (!resolving && (settings.readOnly || !endedEarly(earlier?.message ?? ""))) return undefined;
    return new (await import("../resolve/open-conflicts.ts")).OpenConflicts(resolving);
  }

  async prepare(signal: AbortSignal, sync = false): Promise<PreparedFiles> {
    const { history, reporter } = this.services;
    const workspace = await this.#bringUpToDate(signal, sync ? await this.#userEditsIfReadable() : unedited);
    this.#mayHaveWork = true;
    const command = this.#remembered?.verify;
    const news = this.#news.takeForModel();
    return {
      ...{ workspace, tools: workspace.tools, ready: workspace.ready },
      ...{ news, standingMessage: workspace.standingMessage },
      filesWithMarkers: () => workspace.filesWithMarkers(),
      ...(command && {
        verify: async (signal) => {
          const check = await verify(workspace, command, { number: history.ownOutputNumber, signal }, reporter);
          this.#verifyOutput = check.kept ?? this.#verifyOutput;
          return check;
        },
      }),
    };
  }

  /** Runs the user's own command in the sandbox, and saves what it changed under the standing message. */
  async shell(
    command: string,
    { signal, sync, onStart, onOutput }: ShellOptions,
  ): ReturnType<Workspace["tools"]["shell"]> {
    const workspace = await this.#bringUpToDate(signal, sync ? await this.#userEditsIfReadable() : unedited);
    await this.#ready(workspace);
    this.#mayHaveWork = true;
    await onStart(workspace);
    const ran = await workspace.tools.shell(command, { number: this.services.history.ownOutputNumber, signal });
    onOutput(ran.text);
    await this.#deliver(workspace);
    return ran;
  }

  /** Merges the user's edits to the checkout into the agent's files, and saves the proposal on top of them. */
  async sync(signal: AbortSignal): Promise<Synced> {
    if (this.options.settings.base) {
      const hint = "Resume it without --base to have the agent work on your files.";
      throw new ProfferError("usage", "This session works on its --base commit, and not on your checkout.", hint);
    }
    const before = this.workspace;
    const edits = await this.#userEdits();
    const workspace = await this.#bringUpToDate(signal, edits);
    if (workspace === before) return { changed: [], conflicts: [] };
    await this.#ready(workspace);
    await this.#deliver(workspace);
    return { changed: edits.changed.map(showPath), conflicts: workspace.conflicts.map(showPath) };
  }

  /** Brings back the files as they were at the record `parent`, and has the session branch off there. */
  async rewindTo(parent: string, signal: AbortSignal): Promise<void> {
    const { history } = this.services;
    const workspace = await this.#bringUpToDate(signal, unedited);
    await this.#ready(workspace);
    // The jobs end first, since the way back undoes only what is saved.
    await workspace.withToolsStopped(() => this.#deliver(workspace));
    const wayBack = await (await this.#readHistory()).wayBackTo(
      await this.#withoutCollected(branchTo(history.records, parent)),
    );
    this.#news.ofConflicts(await workspace.restore(wayBack));
    history.append({ ...this.#runStart, model: this.services.worker().model }, parent);
    await this.#deliver(workspace);
  }

  /** Saves the proposal again, with a reviewer's edit. Returns the paths where that met a conflict. */
  async revise({ changes, messageOf, revision }: ProposalEdit, signal: AbortSignal): Promise<GitPath[]> {
    const workspace = await this.#bringUpToDate(signal, unedited);
    await this.#ready(workspace);
    this.#mayHaveWork = true;
    const conflicts = await workspace.revise(changes, messageOf);
    await this.#deliver(workspace, idleOutcome(), conflicts.length === 0 ? revision : undefined);
    return conflicts;
  }

  async save(outcome: Outcome): Promise<Saved> {
    const { workspace, inherited } = this;
    const { reporter } = this.services;
    const saved: Saved = { runId: workspace?.runId ?? null, proposal: this.proposal, patch: null, unchanged: true };
    if (!workspace) return saved;
    try {
      // Without a turn no file has changed, so the result is the proposal that stands, if one still does.
      // A prompt that failed unexpectedly may not have counted its turns.
      const hasWork =
        outcome.turns > 0 || (outcome.ending.kind === "failed" && (await this.#hasUnsavedWork(workspace)));
      if (hasWork) Object.assign(saved, await this.#deliver(workspace, outcome));
      else if (outcome.ending.kind === "finished" && (await this.#proposalIsGone(workspace))) saved.proposal = null;
      else if (inherited && outcome.ending.kind === "finished") {
        Object.assign(saved, { runId: inherited.runId, proposal: await proposalOf(this.repository.git, inherited) });
      }
    } catch (error) {
      reporter.fail(toProfferError(error));
      return { ...saved, proposal: null, unsavedIn: workspace.slot.tree };
    }
    saved.kept = this.#kept.splice(0);
    if (saved.proposal && this.options.settings.json) {
      saved.patch = await this.#patchOf(saved.proposal).catch(reporter.afterSaving);
    }
    await Promise.allSettled([this.#ready(workspace)]);
    if (this.options.keepsJobs && outcome.turns > 0) await this.#leaveRunning(workspace, outcome);
    return saved;
  }

  /**
   * Ends the background commands and adds their changes to the proposal, so that the next run is given them. It does
   * nothing if the user has dropped the proposal, because a save would bring that back.
   */
  async saveBackgroundWork(): Promise<void> {
    const { workspace, proposal } = this;
    if (!workspace || !this.#leftRunning) return;
    // If the files cannot be read, the end of the run tries again and reports that.
    const changed = await workspace.changedSinceDelivery().catch(() => []);
    if (changed.length === 0) return;
    const { ledger } = await this.#readHistory();
    if (ledger.dropped) return;
    const isAllThatIsNew = !proposal || ledger.isApplied({ runId: workspace.runId, commit: proposal.commit });
    await this.#deliver(workspace, { ...idleOutcome(), answer: isAllThatIsNew ? backgroundReport : null });
    this.#news.ofBackgroundWork(changed);
  }

  async close(): Promise<string | null> {
    const kept = await this.#endRun(this.options.settings.keepWorktree);
    await tendQuota(this.options).catch(this.#tellOfCleanUp);
    return kept;
  }

  /** Starts the services again if a check has stopped them, and tells the user what runs on. */
  async #leaveRunning({ tools, services, filled, plan }: Workspace, { ending }: Outcome): Promise<void> {
    const { notify } = this.services.reporter;
    if (!filled) return;
    const problems =
      ending.kind === "finished" ? await tools.startServices(withTimeout(new AbortController().signal, graceMs)) : "";
    this.#leftRunning ||= tools.isRunning;
    if (problems) notify(problems);
    const running = [...services.services.map(({ name, port }) => `${name} on port ${port}`), ...(await tools.jobs())];
    if (!tools.isRunning || running.length === 0) return;
    const { PORT } = services.env;
    const { noNetwork, allowHosts } = plan.context.settings;
    const closedBy = noNetwork ? "--no-network" : allowHosts && plan.tier.name === "namespace" && "--allow-host";
    const port = closedBy ? `, out of your reach with ${closedBy}` : PORT && ` ($PORT is ${PORT})`;
    notify(`Still running${port ?? ""}: ${someOf(running, 5)}`);
  }

  /** Waits for the worktree. If it could not be prepared, it is given up, so that the next action tries afresh. */
  #ready(workspace: Workspace): Promise<void> {
    return workspace.ready.catch(async (error) => {
      await this.#endRun(false);
      throw error;
    });
  }

  #readHistory(): Promise<ProposalHistory> {
    return ProposalHistory.read(this.repository.git, this.services.history.records);
  }

  /** The worktree to go on in, which may be a new run's. */
  async #bringUpToDate(signal: AbortSignal, { isCurrent, changed }: UserEdits): Promise<Workspace> {
    const { workspace, options } = this;
    if (workspace && !(await this.#proposalIsGone(workspace)) && isCurrent) {
      await workspace.recordStanding();
      return workspace;
    }
    this.repository = await openRepository(options.cwd, options.env);
    refuseUnfitRepository(this.repository, options);
    await this.saveBackgroundWork();
    await this.#endRun(false);
    this.proposal = null;
    const next = await this.startRun(signal);
    this.#news.ofUserEdits(changed);
    return next;
  }

  /** Whether the user has applied or dropped the proposal. They may have applied a version that was replaced since. */
  async #proposalIsGone({ runId }: Workspace): Promise<boolean> {
    // With --base, an applied inherited proposal cannot be the next base, since its baseline may hold uncommitted files.
    const inherited = this.options.settings.base ? null : this.inherited;
    const hasSaved = this.services.history.records.some((one) => one.type === "checkpoint" && one.run_id === runId);
    if (!inherited && !hasSaved) return false;
    const { standing, newlyApplied: applied } = (await this.#readHistory()).ledger;
    const isInSnapshot = this.#runStart.applied?.some(({ commit }) => commit === applied?.commit);
    const counts = !this.options.settings.base || applied?.runId === runId;
    const wasApplied = applied !== undefined && !isInSnapshot && counts;
    if (wasApplied) this.#applied = applied.commit;
    return wasApplied || (standing === null && (this.proposal ?? inherited) !== null);
  }

  async #userEdits(): Promise<UserEdits> {
    const { options, workspace } = this;
    if (!workspace || options.settings.base) return unedited;
    return userEditsSince(workspace, options, (this.proposal ?? this.inherited)?.changes);
  }

  /** A prompt or a command goes on without the user's edits if those cannot be read. */
  #userEditsIfReadable(): Promise<UserEdits> {
    return this.#userEdits().catch((error) => {
      this.services.reporter.notify(`Your latest edits did not reach the agent: ${toProfferError(error).message}`);
      return unedited;
    });
  }

  /**
   * A snapshot of `--base` lacks what the session has applied since. So the next run starts from the applied proposal,
   * unless the base has moved on, as HEAD does when the user commits.
   */
  async #base(): Promise<string | undefined> {
    const { base } = this.options.settings;
    if (!base || !this.#applied) return base;
    const named = await resolveCommit(this.repository, base);
    const ahead = await this.repository.git.text(["rev-list", "--max-count=1", named, `^${this.#applied}`]);
    return ahead ? named : this.#applied;
  }

  /** Updates the proposal and keeps a checkpoint. If that fails, the worktree is left for a rescue. */
  async #deliver(
    workspace: Workspace,
    outcome = idleOutcome(),
    revision?: Revision,
  ): Promise<Pick<Saved, "proposal" | "unchanged">> {
    const { history, reporter, worker } = this.services;
    const report = reporter.redactor.data({
      answer: outcome.answer,
      cutShort: cutShortBy(outcome),
      verify: outcome.verify && verifyTrailer(outcome.verify),
    });
    const metadata = { ...report, checkpoint: history.nextCheckpointName };
    this.#mayHaveWork = this.#leftRunning = false;
    const { proposal, leftOut, unchanged, kept, notices } = await workspace
      .deliver(metadata, worker().model)
      .catch((error) => {
        this.proposal = null;
        this.workspace = undefined;
        throw error;
      });
    this.proposal = proposal;
    this.#leftRunning = workspace.tools.isRunning;
    this.#news.ofLeftOut("proposal", leftOut);
    this.#kept.push(...kept);
    [...notices, ...kept.map(keptNotice)].forEach(reporter.notify);
    if (workspace.filled) {
      this.inherited = null;
      history.append({
        type: "checkpoint",
        run_id: workspace.runId,
        commit: proposal?.commit ?? null,
        ...(revision && { revision }),
        ...(this.#verifyOutput !== undefined && { verify_output: this.#verifyOutput }),
      });
      this.#verifyOutput = undefined;
    }
    return { proposal, unchanged };
  }

  async #patchOf({ ref, commit }: Proposal): Promise<string | null> {
    const patch = await patchOf(this.repository.git, commit, maxPatchBytes);
    if (!patch) this.services.reporter.notify(`The patch is over 32 MB. Read it with \`git show ${ref}\`.`);
    return patch?.toString() ?? null;
  }

  /** Gives the worktree back. Returns where it is, if it is kept. */
  async #endRun(keep: boolean): Promise<string | null> {
    const { workspace } = this;
    try {
      if (workspace && (await this.#hasUnsavedWork(workspace))) await this.#deliver(workspace);
      if (workspace && this.#leftRunning) await this.#keepBackgroundWork(workspace);
    } catch (error) {
      this.workspace = undefined;
      this.services.reporter.fail(toProfferError(error));
      return workspace?.slot.tree ?? null;
    }
    this.workspace = undefined;
    await workspace?.release(keep).catch(this.#tellOfCleanUp);
    return workspace && keep ? workspace.slot.tree : null;
  }

  /** Saves what background commands left apart from the proposal, which must not change after the user has read it. */
  async #keepBackgroundWork(workspace: Workspace): Promise<void> {
    const { notify } = this.services.reporter;
    this.#leftRunning = false;
    if (!existsSync(workspace.slot.tree)) return;
    const kept = await workspace.keepBackgroundWork();
    if (kept) {
      this.keptFromBackground.push(kept);
      notify(`What background commands changed after the last save is kept as ${kept.ref}.`);
    }
    (await workspace.saveCommits()).forEach(notify);
  }

  async #hasUnsavedWork(workspace: Workspace): Promise<boolean> {
    this.#mayHaveWork &&= await workspace.hasUnsavedWork();
    return this.#mayHaveWork;
  }

  readonly #tellOfCleanUp = (error: unknown): void => {
    const { reporter } = this.services;
    if (this.proposal) reporter.afterSaving(error);
    else reporter.notify(`Could not clean up: ${messageOf(error)}`);
  };

  /** Once a proposal is dropped, `git gc` may remove its checkpoints. A rewind to one of them goes on without its changes. */
  async #withoutCollected(branch: readonly SessionRecord[]): Promise<readonly SessionRecord[]> {
    const last = branch.findLast((one) => one.type === "checkpoint" || (one.type === "run" && !one.carries));
    if (last?.type !== "checkpoint" || !last.commit) return branch;
    if ((await sizesOf(this.repository.git, [last.commit])).size > 0) return branch;
    const message = `The changes up to that prompt are gone: the proposal ${last.run_id} was dropped, and git has removed it.`;
    this.#news.tellBoth(message);
    return branch.map((one) => (one === last ? { ...last, commit: null } : one));
  }
}
