import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { inBackground, together } from "../../base/concurrency.ts";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { indexLocation } from "../../code-index/store/location.ts";
import { type GitPath, textOf, toGitPath } from "../../git/paths.ts";
import { isPartialClone, type Repository } from "../../git/repository.ts";
import type { Change } from "../../git/trees.ts";
import { absentNote } from "../../lending/absent.ts";
import { chooseLent } from "../../lending/choose.ts";
import { type Watch, watchFiles } from "../../lending/watch.ts";
import { carryChanges } from "../../proposal/carry.ts";
import { type Delivery, deliver, digestOf, type Proposal, type ProposalMetadata } from "../../proposal/deliver.ts";
import { netChanges, reversed } from "../../proposal/ledger.ts";
import { describe, descriptionOf, trailerOf } from "../../proposal/message.ts";
import { pin, unpin } from "../../proposal/pin.ts";
import { findSetAside, type Kept, keepSeparately, keepSetAside, keptNotice } from "../../proposal/set-aside.ts";
import type { StoredProposal } from "../../proposal/stored.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import type { WayBack } from "../../sessions/proposal-history.ts";
import type { Context } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { ToolProcess } from "../../tools/tool-process.ts";
import { hasUnsavedCommits } from "../../workspace/agent-refs.ts";
import { captureChanges } from "../../workspace/capture.ts";
import { deniedNote, deniedTest, noteDenied } from "../../workspace/denied-files.ts";
import { fillWorktree } from "../../workspace/fill.ts";
import { type Mark, markFiles } from "../../workspace/mark.ts";
import { rawGit } from "../../workspace/private-git.ts";
import { type RunRecord, type Standing, writeRecord } from "../../workspace/record.ts";
import { isNearlyFull, makeRoom, withRoom } from "../../workspace/room.ts";
import { copySnapshot } from "../../workspace/shared-baseline.ts";
import { poolOf, Slot } from "../../workspace/slot.ts";
import { afterFirstRequest, type Snapshot, takeSnapshot } from "../../workspace/snapshot.ts";
import { undoVerification } from "../../workspace/verify-mark.ts";
import { type SandboxSetup, sandboxSetupFor } from "../confinement/sandbox-setup.ts";
import { selfCheck } from "../confinement/self-check.ts";
import type { OpenConflicts } from "../resolve/open-conflicts.ts";
import { planServices, type ServicePlan, serviceFailure } from "./services.ts";
import { runSetup } from "./setup-command.ts";
import { SharedIndex } from "./shared-index.ts";
import type { Undelivered } from "./undelivered.ts";

export type Identity = Pick<
  RunRecord,
  "runId" | "sessionId" | "model" | "engine" | "task" | "carries" | "rival" | "source"
>;

interface WorkspacePlan {
  context: Context;
  repository: Repository;
  tier: Tier;
  identity: Identity;
  /** Reuses the snapshot of this workspace, which must stay open until the new one has opened. */
  shareBaselineWith?: Workspace;
  /** Earlier work, to be merged into the worktree before any tool runs. */
  inherited?: readonly Change[];
  /** The proposal that this work comes from. Its message stands until a prompt changes a file. */
  inheritedFrom?: StoredProposal;
  /** Whether background jobs and services go on after a save. */
  keepsJobs?: boolean;
  /** Whether the run gets the packages that the session's earlier runs installed, and hands its own on. */
  keepsPackages?: boolean;
  /** Set if the run is for one command of the user's. It then has no request to wait for, and needs no code index. */
  runsCommand?: boolean;
  /** Set if the files hold no work of an agent's, so that no rescue may offer them. */
  disposable?: boolean;
  /** Set where the run has conflicts to resolve. It then merges that proposal in. */
  conflicts?: OpenConflicts;
  signal: AbortSignal;
  notify(message: string): void;
}

/** One run's worktree and tool process, from the snapshot to their release. */
export class Workspace {
  /** Settles when tools may run. The worktree fills while the model reads its first request. */
  readonly ready: Promise<void>;
  /** The paths where inherited work conflicted with the user's later edits. It is known once the worktree is ready. */
  conflicts: GitPath[] = [];
  /** What edit verbs wrote before the last delivery. */
  readonly #writtenEarlier = new Set<GitPath>();
  /** The proposal that the last delivery made. */
  #proposal: Proposal | null = null;
  #isStandingUnrecorded = false;
  /** Detects changes to files that `setup` created and git does not ignore. */
  #watchMade: Watch | undefined;
  /** Only a run with `--verify` has it. */
  #undelivered: Undelivered | undefined;

  private constructor(
    readonly plan: WorkspacePlan,
    readonly slot: Slot,
    private readonly pool: string,
    private readonly record: RunRecord,
    readonly snapshot: Snapshot,
    readonly tools: ToolProcess,
    private readonly sandbox: SandboxSetup,
    readonly services: ServicePlan,
    private readonly index: SharedIndex,
  ) {
    this.ready = inBackground(this.prepare());
  }

  /** Tells the model what it lacks of all that the session's earlier runs may have installed. */
  get losses(): string[] {
    const { home, packages } = this.sandbox;
    return [home.isNew && "Anything that you installed under HOME is gone.", packages?.loss].flatMap(
      (one) => one || [],
    );
  }

  /** Resolves once the baseline is fixed: nothing that the user does from then on reaches the run. */
  static async open(plan: WorkspacePlan): Promise<Workspace> {
    const { context, repository, tier, identity, shareBaselineWith } = plan;
    const { project, root, commonDir, objectFormat } = repository;
    const data = ensureDataFolder(context.folders);
    const pool = poolOf(data, repository);
    // This needs no slot, and in a large repository it takes longest.
    const lending = inBackground(
      context.settings.noLend ? Promise.resolve({ paths: [], submodules: [] }) : chooseLent(repository),
    );
    const slot = await Slot.claim(data, pool, identity.runId, context.env);
    const denied = deniedNote({ rules: context.settings.rules, top: root });
    const record: RunRecord = {
      version: 1,
      ...identity,
      ...{ project, root, commonDir, objectFormat, partialClone: isPartialClone(repository) },
      ...{ baseline: null, delivered: false, keptAt: null, ...(denied && { denied }) },
    };
    const index = new SharedIndex(indexLocation(data, repository), context.env);
    let tools: ToolProcess | undefined;
    try {
      writeRecord(slot, record);
      noteDenied(slot, denied);
      const base = shareBaselineWith?.snapshot.baseline.pinned ?? context.settings.base;
      const arrangeTools = async (): Promise<[ToolProcess, SandboxSetup, ServicePlan]> => {
        const sandbox = await sandboxSetupFor(
          context,
          tier,
          repository,
          slot,
          {
            ...identity,
            keepsPackages: plan.keepsPackages,
          },
          lending,
        );
        const room = { isFull: (): boolean => isNearlyFull(slot.folder), free: (): void => makeRoom(slot) };
        const services = await planServices(context.settings, sandbox.tools.confinement);
        sandbox.tools.variables = services.env;
        tools = new ToolProcess({
          ...{ ...sandbox.tools, room, limits: context.settings, notify: plan.notify, index },
          attaches: plan.runsCommand,
        });
        if (plan.runsCommand) tools.start();
        return [tools, sandbox, services];
      };
      // A command waits longest for its tool process, so that starts first. A model's request waits for the snapshot.
      const early = plan.runsCommand ? await arrangeTools() : undefined;
      const steps = [
        shareBaselineWith
          ? copySnapshot(shareBaselineWith, slot)
          : takeSnapshot(repository, slot, base, { precedesRequest: !plan.runsCommand }),
        early ? Promise.resolve(early) : arrangeTools(),
        pin(repository, identity.runId, base),
      ] as const;
      const [snapshot, started] = await together(steps);
      return new Workspace(plan, slot, pool, record, snapshot, ...started, index);
    } catch (error) {
      await together([tools?.stop(), unpin(record, context.env)]);
      slot.discard();
      throw error;
    }
  }

  private async prepare(): Promise<void> {
    const { slot, snapshot, tools } = this;
    const { context, repository, tier, signal, notify, inheritedFrom, conflicts } = this.plan;
    const offered = this.plan.inherited ?? [];
    // A check before an apply has to see all that would be applied.
    const inherited = this.plan.disposable ? offered : this.#withoutDenied(offered);
    const { setup, verify, readOnly, skipSelfcheck } = context.settings;
    const { baseline } = snapshot;
    if (!this.plan.runsCommand) await afterFirstRequest();
    tools.start();
    (await this.sandbox.loan.lend(fillWorktree(slot, repository, snapshot), signal)).forEach(notify);
    if (tier.name !== "off" && !skipSelfcheck) await selfCheck(tools, slot, readOnly, signal);
    // Earlier work goes first, since it may change what the setup command installs.
    if (conflicts && inheritedFrom) this.conflicts = await conflicts.carry(slot, baseline, inheritedFrom, inherited);
    else if (inherited.length > 0) this.conflicts = await carryChanges(slot, inherited);
    await this.sandbox.packages?.restore();
    // Counting inherited files as written gets them reported as left out if the user now ignores them.
    for (const { path } of inherited) tools.written.add(textOf(path));
    const setUp = async (command: string): Promise<void> => {
      this.#watchMade = await watchFiles(slot, await runSetup(command, { tools, slot, baseline }, this.plan));
    };
    const runSetUp = setup && !readOnly ? () => setUp(setup) : undefined;
    if (verify) {
      const given = { ...this.sandbox, checkout: repository.root, carried: new Set(inherited.map(({ path }) => path)) };
      this.#undelivered = await (await import("./undelivered.ts")).watchUndelivered(slot, given, runSetUp);
    } else await runSetUp?.();
    this.sandbox.packages?.handOver();
    const standing = inheritedFrom && (await this.#standingFrom(inheritedFrom, await this.#changes()));
    tools.services = this.services.services;
    // A run that shares a snapshot starts its services with its first command, since many such runs only read.
    const problems = this.plan.shareBaselineWith ? "" : await tools.startServices(signal);
    // Earlier work may have broken a service, and then the model has to be able to fix it.
    if (problems && inherited.length === 0) throw serviceFailure(problems);
    if (problems) notify(problems);
    // The baseline is recorded last, because a rescue takes every difference from it for the agent's work.
    this.note({ baseline, standing, ...(this.plan.disposable && { delivered: true }) });
    if (!this.plan.runsCommand) this.index.offer(rawGit(slot), baseline.rawTree);
  }

  /** Earlier work may be older than a rule that denies its files. */
  #withoutDenied(changes: readonly Change[]): readonly Change[] {
    const isDenied = deniedTest(this.slot, "edit");
    return isDenied ? changes.filter(({ path }) => !isDenied(path)) : changes;
  }

  /** The files whose earlier changes this run was not given, because a permission rule now denies them. */
  get notCarried(): GitPath[] {
    const isDenied = deniedTest(this.slot, "edit");
    return (this.plan.inherited ?? []).map(({ path }) => path).filter((path) => isDenied?.(path));
  }

  /** Adopts the message of an earlier proposal for `changes`. */
  async #standingFrom(earlier: StoredProposal, changes: readonly Change[]): Promise<Standing | undefined> {
    const { snapshot, plan } = this;
    if (changes.length === 0) return undefined;
    const tree = await plan.repository.git.text(["rev-parse", `${earlier.baseline}^{tree}`]);
    const { message } = earlier;
    const provisional = plan.conflicts?.reopensProposal || undefined;
    // If the run is saved before the model reports, the proposal must not go on saying that it is done.
    const cutShort = provisional ? "its conflicts were not resolved" : null;
    const description = describe({ answer: null, task: "", cutShort }, descriptionOf(message));
    const engine = trailerOf(message, "Engine");
    const model = trailerOf(message, "Model") ?? (engine && "");
    return {
      ...{ description, provisional, model, engine, digest: digestOf(changes) },
      ...{ verify: trailerOf(message, "Verify"), history: trailerOf(message, "History") },
      verifyIsStale: tree !== snapshot.baseline.tree || digestOf(changes) !== digestOf(earlier.changes),
    };
  }

  /** The message of the proposal as of the last save, or of the one that was carried into this run. */
  get standing(): Standing | undefined {
    return this.record.standing;
  }

  /** That message as a model gets it. A provisional one is only for a save that comes before the model's report. */
  get standingMessage(): string | undefined {
    const { standing, plan } = this;
    return standing?.provisional && plan.inheritedFrom
      ? descriptionOf(plan.inheritedFrom.message)
      : standing?.description;
  }

  /** Takes the files back to an earlier moment, with the message of that time if it still fits. Returns the conflicts. */
  restore({ steps, proposal, undoesApplied }: WayBack): Promise<GitPath[]> {
    return this.withToolsStopped(async () => {
      await this.recordStanding();
      const conflicts = new Set<GitPath>();
      for (const changes of steps)
        for (const path of await carryChanges(this.slot, this.#withoutDenied(changes))) conflicts.add(path);
      const changes = await this.#changes();
      const earlier = new Map(proposal?.changes.map((change) => [change.path, change]));
      const fits = !undoesApplied || changes.every((change) => isDeepStrictEqual(change, earlier.get(change.path)));
      const description = "Go back to an earlier prompt\n\nThis takes back changes that were made after that prompt.";
      const standing = proposal && fits ? await this.#standingFrom(proposal, changes) : undefined;
      this.note({ standing: standing ?? { description, digest: digestOf(changes) } });
      return [...conflicts];
    });
  }

  /** Merges a reviewer's changes into the files, and adopts the message of `proposal`. Returns the conflicts. */
  revise(changes: readonly Change[], proposal: StoredProposal): Promise<GitPath[]> {
    return this.#withToolsStill(async () => {
      const conflicts = await carryChanges(this.slot, this.#withoutDenied(changes));
      this.note({ standing: await this.#standingFrom(proposal, await this.#changes()) });
      return conflicts;
    });
  }

  async #changes(): Promise<Change[]> {
    return (await captureChanges(this.slot, this.snapshot.baseline, [])).changes;
  }

  private note(change: Partial<RunRecord>): void {
    writeRecord(this.slot, Object.assign(this.record, change));
    this.#isStandingUnrecorded = false;
  }

  /**
   * Call this before the files change again after a delivery. Until then a rescue can use the proposal itself, so a run
   * that ends with its delivery is spared a sync.
   */
  async recordStanding(): Promise<void> {
    if (this.#isStandingUnrecorded) await withRoom(this.slot, [], () => this.note({}));
  }

  /** What the model should know of the user's ignored files that are not here. */
  get absentNote(): string | undefined {
    return absentNote(this.sandbox.loan.absent);
  }

  /** The ignored paths of the user's that the run has, such as `node_modules`. */
  get lent(): readonly string[] {
    return this.sandbox.tools.lent ?? [];
  }

  get runId(): string {
    return this.record.runId;
  }

  /** Whether it was fully prepared. Until then its files do not stand for the session's work, and are never saved. */
  get filled(): boolean {
    return this.record.baseline !== null;
  }

  /** Ends every tool process, so that the host can read or write the files. The next call starts the tools again. */
  async withToolsStopped<T>(action: () => Promise<T>): Promise<T> {
    await Promise.allSettled([this.ready]);
    await this.tools.stopServices();
    await this.tools.stop();
    return action();
  }

  /** Like `withToolsStopped`, but where jobs and services outlive a prompt, they are only paused. */
  async #withToolsStill<T>(action: () => Promise<T>): Promise<T> {
    const { tools, plan } = this;
    await Promise.allSettled([this.ready]);
    const pauses =
      plan.keepsJobs &&
      this.filled &&
      (tools.services.length + tools.companions.size > 0 || (await tools.jobs()).length > 0);
    return pauses && tools.isRunning ? tools.whilePaused(action) : this.withToolsStopped(action);
  }

  /**
   * Ends or pauses every tool process and marks the deliverable files. Also gives the changes that no proposal would hold,
   * and the standing message if the files are still those that it speaks for.
   */
  markForCheck(): Promise<Mark & { undelivered: GitPath[]; standing?: Standing }> {
    return this.#withToolsStill(async () => {
      const written = [...this.#writtenEarlier, ...[...this.tools.written].map(toGitPath)];
      const { rawTree, changes, leftOut } = await markFiles(this.slot, this.snapshot.baseline, written);
      const others = (await this.#undelivered?.(changes.map(({ path }) => path))) ?? [];
      const paths = [...leftOut.map(({ path }) => path), ...others];
      const standing = this.standing?.digest === digestOf(changes) ? this.standing : undefined;
      return { rawTree, undelivered: [...new Set(paths)], standing };
    });
  }

  /** Lists the files that still hold the conflict markers that the run was given. If there were any, it ends the tools. */
  async filesWithMarkers(): Promise<GitPath[]> {
    const { conflicts } = this.plan;
    if (!conflicts?.hasMarkers) return [];
    return this.withToolsStopped(() => conflicts.remaining(this.slot, this.snapshot.baseline));
  }

  /** Ends or pauses the tools and saves what the worktree holds. If that fails, the worktree is kept and named. */
  async deliver(metadata: Omit<ProposalMetadata, "written">, model = this.record.model): Promise<Delivery> {
    try {
      return await this.#withToolsStill(async () => {
        const { slot, record, tools } = this;
        if (!record.baseline) return { proposal: null, leftOut: [], unchanged: true, kept: [], notices: [] };
        const written = [...tools.written].map(toGitPath);
        tools.written.clear();
        for (const path of written) this.#writtenEarlier.add(path);
        // An earlier attempt to undo a verification may have failed, and its mark must not go into the pool.
        const { baseline } = record;
        await withRoom(slot, [], () => undoVerification(slot, baseline));
        const delivery = await deliver(
          slot,
          { ...record, model },
          record.baseline,
          { ...metadata, written },
          this.#proposal,
        );
        this.#proposal = delivery.proposal;
        record.standing = delivery.standing;
        this.#isStandingUnrecorded = true;
        const made = new Set(await this.#watchMade?.());
        const leftOut = [
          ...delivery.leftOut.filter(({ path }) => !made.has(path)),
          ...[...made].map((path) => ({ path, reason: "made by the setup command" })),
        ];
        return { ...delivery, leftOut };
      });
    } catch (cause) {
      await this.tools.stop();
      throw this.#leaveForRescue(cause);
    }
  }

  /** Gives up the worktree as it is. The error says why the work was not saved, where it is, and how to save it. */
  #leaveForRescue(cause: unknown): ProfferError {
    const { slot, record } = this;
    try {
      this.note({ keptAt: Date.now() });
    } catch {
      // On a full disk the older record stays, and that is enough for a rescue.
    }
    slot.lock.release();
    const failure = (reason: string, hint: string): ProfferError =>
      new ProfferError("failed", `The proposal could not be saved: ${reason}`, hint, { cause });
    if (!existsSync(slot.tree)) {
      const hint =
        "If you moved the data folder, `proffer workspace gc` saves the work from its new place. Otherwise, run the task again.";
      return failure(`its worktree ${slot.tree} was deleted or moved, and the unsaved work with it.`, hint);
    }
    const kept = `The work is kept in ${slot.tree}`;
    if (!existsSync(record.commonDir)) {
      const hint = "If you moved the repository, run `proffer workspace gc` in its new place to save the work.";
      return failure(`the repository is no longer at ${record.root}.\n${kept}`, hint);
    }
    return failure(`${messageOf(cause)}\n${kept}`, "Fix the cause, then run `proffer workspace gc` to save it.");
  }

  /** Saves only the stashes and commits, for a run whose files have gone elsewhere. Returns what to tell the user. */
  saveCommits(): Promise<string[]> {
    const { slot, record } = this;
    const save = async (): Promise<string[]> => {
      if (!record.baseline) return [];
      const aside = await findSetAside(slot, record, record.baseline, false);
      const { kept, lost } = await keepSetAside(slot, record, record.baseline, aside);
      return [...aside.notices, ...lost, ...kept.map(keptNotice)];
    };
    return this.withToolsStopped(() => withRoom(slot, [record.commonDir], save)).catch((cause) => {
      throw this.#leaveForRescue(cause);
    });
  }

  /** Ends the tools, and lists the files that have changed since the last delivery. */
  changedSinceDelivery(): Promise<GitPath[]> {
    return this.withToolsStopped(async () => this.#undeliveredAmong(await this.#changes()));
  }

  #undeliveredAmong(changes: readonly Change[]): GitPath[] {
    return netChanges([reversed(this.#proposal?.changes ?? []), changes]).map(({ path }) => path);
  }

  /**
   * Ends the tools, and makes a separate proposal of the files that have changed since the last delivery. If that fails,
   * the worktree is kept and named.
   */
  keepBackgroundWork(): Promise<Kept | undefined> {
    const { slot, record, snapshot } = this;
    const keep = async (): Promise<Kept | undefined> => {
      const all = await this.#changes();
      const paths = new Set(this.#undeliveredAmong(all));
      const changes = all.filter(({ path }) => paths.has(path));
      if (changes.length === 0) return undefined;
      const reason = `These files changed after the run ${record.runId} was last saved.`;
      const work = { hash: digestOf(changes), what: "background commands", reason, changes };
      return keepSeparately(slot, record, snapshot.baseline, work);
    };
    return this.withToolsStopped(() => withRoom(slot, [record.commonDir], keep)).catch((cause) => {
      throw this.#leaveForRescue(cause);
    });
  }

  /** Ends or pauses the tools and looks for work since the last delivery. In case of doubt it answers yes. */
  hasUnsavedWork(): Promise<boolean> {
    return this.#withToolsStill(async () => {
      const { baseline, runId } = this.record;
      if (!baseline) return false;
      return (
        hasUnsavedCommits(this.slot, runId, baseline) ||
        digestOf(await this.#changes()) !== (this.standing?.digest ?? digestOf([]))
      );
    }).catch(() => true);
  }

  /** Leaves what the run installed to the session's next run. A worktree that is kept stays whole. */
  async #handOn(keep: boolean): Promise<void> {
    const { home, packages } = this.sandbox;
    home.release();
    if (keep || !this.filled) return;
    const delivered = (this.#proposal ?? this.plan.inheritedFrom)?.changes.map(({ path }) => path) ?? [];
    // If this fails, the next run tells the model that the packages are gone.
    await packages?.keep(delivered, this.tools.ranCommands).catch(() => {});
  }

  async #giveUpSlot(keep: boolean): Promise<void> {
    await this.#handOn(keep);
    if (keep) return;
    if (!this.filled) return this.slot.discard();
    this.sandbox.clear();
    this.slot.recycle(this.pool);
  }

  /** Returns the slot to the pool, or keeps it. The caller must have saved its changes. */
  async release(keep: boolean): Promise<void> {
    try {
      await this.withToolsStopped(() => this.index.stop());
      if (keep || this.filled)
        await withRoom(this.slot, [], () => this.note({ delivered: true, ...(keep && { keptAt: Date.now() }) }));
      await together([unpin(this.record, this.slot.env), this.#giveUpSlot(keep)]);
    } finally {
      this.sandbox.network?.close();
      this.slot.lock.release();
    }
  }
}
