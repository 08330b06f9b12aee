import type { Ending } from "../agent/loop.ts";
import { Meter } from "../agent/meter.ts";
import type { Audience } from "../agent/prompt.ts";
import { inBackground, together } from "../base/concurrency.ts";
import { ProfferError, toProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { GitPath } from "../git/paths.ts";
import { type Message, note, type UserContent, wordsOf } from "../model/messages.ts";
import type { Kept } from "../proposal/set-aside.ts";
import { type RewindPoint, rewindPointsIn } from "../sessions/rewind-points.ts";
import { type Context, changedRules } from "../settings/context.ts";
import { folderNotices } from "../settings/folders.ts";
import { refuseUnreadRules } from "../settings/permission-rules.ts";
import { applyAndPublish } from "./apply-and-publish.ts";
import { type Backend, type BackendPlan, ownEngine, type PreparedFiles, type Saved } from "./backends/backend.ts";
import type { Workspace } from "./backends/workspace.ts";
import {
  inWorktree,
  type ProposalEdit,
  type Synced,
  type WorktreeBackend,
  type WorktreeOptions,
} from "./backends/worktree.ts";
import { askingAboutHosts, gateFor } from "./confinement/network.ts";
import { tokensBetweenPrompts } from "./context-in-use.ts";
import { Customisations } from "./customisations.ts";
import { planWorker } from "./engines/choice.ts";
import { idleOutcome, type Outcome } from "./engines/engine.ts";
import type { Prompt, StartWorker, Worker } from "./engines/worker.ts";
import type { RunResult } from "./events.ts";
import { History, type Origin, otherCheckoutNotices } from "./history.ts";
import { choicesToRecord } from "./model-choices.ts";
import { refuseNesting } from "./preconditions.ts";
import { Questions } from "./questions.ts";
import { limitingFlags } from "./remembered-settings.ts";
import type { Reporter } from "./reporter.ts";
import { resultOf } from "./result.ts";
import { SessionJobs } from "./session-jobs.ts";
import type { Unsaved, WorkInProgress } from "./work-in-progress.ts";

export type { Prompt };

export interface SessionOptions extends WorktreeOptions {
  mode: Exclude<Audience, "subagent">;
  origin: Origin;
  /** A shared meter that also counts what this session uses, and may cap it. */
  budget?: Meter;
  /** Starts the worker. Without it, the settings choose one. */
  startWorker?: StartWorker;
}

const staleRules =
  "The permission rules have changed, and this session still has the earlier ones. Close it and open it again.";

/**
 * Takes each prompt through the same steps for every front end: prepare the files, let the engine work, save, and
 * report. The caller must not run two async methods at once.
 */
export class Session<B extends Backend = WorktreeBackend> {
  /** Counts all that the session has used since it was opened. */
  readonly meter: Meter;
  /** How the latest prompt ended. */
  lastEnding: Ending = { kind: "finished" };
  #takesSteering = false;
  /** Caches the count of tokens for this number of records. */
  #countedTokens: { length: number; tokens: number } | undefined;
  #inProgress: WorkInProgress | undefined;

  private constructor(
    readonly options: SessionOptions,
    private readonly reporter: Reporter,
    readonly history: History,
    readonly customisations: Customisations,
    readonly questions: Questions,
    /** Its subagents and background commands. These can be used while a prompt runs. */
    readonly jobs: SessionJobs,
    readonly worker: Worker,
    private readonly backend: B,
  ) {
    this.meter = new Meter(options.budget);
    if (options.mode === "interactive") this.showOutputWhile(() => true);
    jobs.tools = () => backend.workspace?.tools;
    history.writer.onFailure = reporter.notify;
    if (!options.settings.noSession) reporter.followUp = { id: this.id, flags: limitingFlags(options.settings) };
  }

  /** Opens a session in a worktree. It resolves once the baseline is fixed, and has emitted `session` by then. */
  static open(options: SessionOptions, reporter: Reporter): Promise<Session> {
    return Session.openOn(inWorktree, options, reporter);
  }

  static async openOn<B extends Backend>(
    planBackend: (options: SessionOptions) => Promise<BackendPlan<B>>,
    given: SessionOptions,
    reporter: Reporter,
  ): Promise<Session<B>> {
    const options = { ...given, gate: await gateFor(given, reporter.notify) };
    refuseNesting(options);
    refuseUnreadRules(options.settings);
    // The worker's code loads while git is asked about the repository.
    const planningBackend = planBackend(options);
    // A fault in the gateway's settings, or a missing agent, ends the run before anything is stored.
    const [planned, { project, start }] = await together([
      options.startWorker ?? (options.origin.kind === "new" ? planWorker(options) : undefined),
      planningBackend,
    ]);
    const history = History.of(options.origin, options, project, reporter.redactor);
    const startWorker = planned ?? (await planWorker(options, history.source));
    reporter.startLog(history.id);
    const stored = inBackground(history.open(options.title, options.signal));
    const announce = reporter.hold();
    let loaded: Customisations | undefined;
    try {
      // A new session's file is opened while the snapshot is taken.
      if (history.source) await stored;
      const questions = new Questions(reporter.emit);
      const customisations = await Customisations.open({
        context: options,
        mode: options.mode,
        reporter,
        project,
        questions,
      });
      loaded = customisations;
      const jobs = new SessionJobs(reporter.redactor);
      const worker = await startWorker({ context: options, history, reporter, customisations, questions, jobs });
      const backend = await start({ history, reporter, stored, announce, worker: () => worker.name });
      const notices = [folderNotices(options.folders), options.settings.notices, otherCheckoutNotices(history.source)];
      notices.flat().forEach(reporter.notify);
      return new Session(options, reporter, history, customisations, questions, jobs, worker, backend);
    } catch (error) {
      await Promise.allSettled([stored, loaded?.closeExtensions()]);
      history.writer.close();
      throw error;
    } finally {
      announce();
    }
  }

  get id(): string {
    return this.history.id;
  }

  get engine(): string {
    return this.worker.name.engine;
  }

  /** The model's name. It is empty if the worker has no model, or has not named it. */
  get model(): string {
    return this.worker.name.model;
  }

  /** The messages of the present branch. */
  get messages(): readonly Message[] {
    return this.worker.conversation.messages;
  }

  /** The proposal as of the last save, or the one that the session came with. */
  get proposalRef(): string | null {
    return this.backend.proposalRef ?? null;
  }

  /** The tokens in the context. It is 0 before the first reply, and until another agent reports a count. */
  get tokensInUse(): number {
    const { worker, history } = this;
    const { length } = history.records;
    if (worker.tokensInUse || this.engine !== ownEngine) return worker.tokensInUse ?? 0;
    if (this.#countedTokens?.length !== length) {
      const hasReply = history.records.some((one) => one.type === "message" && one.message.role === "assistant");
      const tokens = hasReply
        ? tokensBetweenPrompts(history.branch, worker.conversation.view(), this.customisations.system)
        : 0;
      this.#countedTokens = { length, tokens };
    }
    return this.#countedTokens.tokens;
  }

  /** The model's window in tokens, or 0 if the worker does not report one. */
  async contextWindow(signal: AbortSignal): Promise<number> {
    return (await this.worker.contextWindow?.(signal)) ?? 0;
  }

  /** The arguments with which a printed command goes on with this session, under the same limits. */
  get followUpArguments(): string {
    return [`--resume ${this.id}`, ...limitingFlags(this.options.settings)].join(" ");
  }

  /** Commands that start while `isWatched` says so have their latest lines sent as `tool_output` events. */
  showOutputWhile(isWatched: () => boolean): void {
    this.reporter.live.isWanted = isWatched;
  }

  /**
   * The changes of the prompt that is running in an interactive session, with all earlier ones. It may be called at any
   * time. Between prompts it gives null, since the proposal has them all.
   */
  async workInProgress(): Promise<Unsaved | null> {
    return (await this.#inProgress?.now()) ?? null;
  }

  /** Runs a prompt and saves its proposal. However it ends, it emits and returns a `result`. */
  async prompt(prompt: Prompt): Promise<RunResult> {
    const { saved, proposal } = await this.attempt(prompt);
    const { options, reporter } = this;
    const result = prompt.plans ? saved : await applyAndPublish(saved, proposal, options, prompt.signal, reporter.emit);
    await this.customisations.finish(result);
    if (prompt.last) await this.customisations.closeExtensions();
    return this.reporter.emit(result);
  }

  /** Works on a prompt and saves its proposal. It neither applies nor publishes that, and emits no result. */
  async attempt(prompt: Prompt): Promise<{ saved: RunResult } & Pick<Saved, "proposal" | "unchanged">> {
    const { reporter } = this;
    const meter = new Meter(this.meter, this.options.settings);
    this.#takesSteering = this.worker.steer !== undefined;
    const { gate } = this.options;
    const outcome = await askingAboutHosts(gate, this.questions, () => this.#work(prompt, meter)).catch((error) =>
      idleOutcome({ kind: "failed", error: toProfferError(error) }),
    );
    this.#takesSteering = false;
    await this.#stopFollowing();
    this.lastEnding = outcome.ending;
    if (outcome.ending.kind === "failed") reporter.fail(outcome.ending.error);
    if (outcome.ending.kind === "limit") reporter.notify(`Stopped early: ${outcome.ending.reason}.`);
    const saved = await this.backend.save(outcome);
    const result = resultOf(outcome, meter, saved, this);
    const refused = (gate ?? this.worker.gate)?.takeRefused();
    if (refused) result.refused_hosts = refused;
    if (prompt.last) result.worktree = (await this.close({ keepsExtensions: true })) ?? result.worktree;
    return { saved: result, proposal: saved.proposal, unchanged: saved.unchanged };
  }

  /** Passes the text to the model after its running calls. Returns false if no prompt is running. */
  steer(text: string, source = "user", attachments: UserContent[] = []): boolean {
    if (this.#takesSteering)
      this.worker.steer?.({ role: "user", source, content: [{ type: "text", text }, ...attachments] });
    return this.#takesSteering;
  }

  /** How many steering messages the model has yet to hear. */
  get undeliveredSteering(): number {
    return this.worker.steering?.length ?? 0;
  }

  /** Takes back the steering messages that were never delivered. */
  takeUndeliveredSteering(): string[] {
    return (
      this.worker.steering?.splice(0).map(({ role, content }) => wordsOf({ role, content: content.slice(0, 1) })) ?? []
    );
  }

  /** Goes on with the gateway that `context` names, from the next request on. */
  useModelOf(context: Context): void {
    this.worker.useModelOf?.(context);
    this.#noteSwitch(context);
  }

  /** Goes on with the thinking level of `context`, which must name the present model. */
  useThinkingOf(context: Context): void {
    if (this.worker.useThinkingOf) this.worker.useThinkingOf(context);
    else this.worker.useModelOf?.(context);
    this.#noteSwitch(context);
  }

  /** Reads instructions, skills, templates, agents and extensions again, and returns a summary of them. */
  async reload(): Promise<string> {
    const summary = await this.customisations.reload();
    this.worker.reloaded?.();
    return summary;
  }

  /** Summarises the conversation. False if there is nothing to summarise. */
  async compact(signal: AbortSignal, instructions?: string): Promise<boolean> {
    return (await this.worker.compact?.(this.meter, signal, instructions)) ?? false;
  }

  /** Closes the session. Returns the worktree's path if it is kept. Extensions can be kept open to get the result. */
  async close({ keepsExtensions = false } = {}): Promise<string | null> {
    const kept = await this.backend.close();
    await this.worker.close?.();
    if (!keepsExtensions) await this.customisations.closeExtensions();
    this.history.writer.close();
    return kept;
  }

  // The methods from here to `#work` need a worktree.

  workspace(this: Session): Workspace | undefined {
    return this.backend.workspace;
  }

  /** The separate proposals with what background commands had left unsaved when their worktree was given back. */
  keptFromBackground(this: Session): readonly Kept[] {
    return this.backend.keptFromBackground;
  }

  /** Ends the background commands and adds their changes to the proposal, for a session that is to be opened again. */
  saveBackgroundWork(this: Session): Promise<void> {
    return this.backend.saveBackgroundWork();
  }

  /** Runs the user's own command in the sandbox. Unless it is `untold`, the model hears of it with the next prompt. */
  async shell(
    this: Session,
    command: string,
    signal: AbortSignal,
    sync = false,
    untold = false,
  ): Promise<{ exitCode: number | null; text: string }> {
    const onStart = async (workspace: Workspace): Promise<void> => {
      this.reporter.live.begin("user");
      await this.#follow({ workspace, tools: workspace.tools });
      this.#inProgress?.before("user");
    };
    const onOutput = (text: string): void => {
      this.#inProgress?.after("user");
      if (!untold) this.worker.conversation.add(note(`The user ran \`${command}\`:\n${text}`));
    };
    const { exitCode, text } = await askingAboutHosts(this.options.gate, this.questions, () =>
      this.backend.shell(command, { signal, sync, onStart, onOutput }),
    ).finally(() => this.#stopFollowing());
    return { exitCode, text: this.reporter.redactor.text(text) };
  }

  /** Merges the user's edits to the checkout into the agent's files. The model hears of them with the next prompt. */
  sync(this: Session, signal: AbortSignal): Promise<Synced> {
    return this.backend.sync(signal);
  }

  /** Changes the proposal as a reviewer asks. Returns the paths where that met a conflict. */
  async revise(this: Session, edit: ProposalEdit, signal: AbortSignal): Promise<GitPath[]> {
    const conflicts = await this.backend.revise(edit, signal);
    if (edit.news && conflicts.length === 0) this.worker.conversation.add(note(edit.news));
    return conflicts;
  }

  rewindPoints(): RewindPoint[] {
    return this.reporter.redactor.data(rewindPointsIn(this.history.records), ["id"]);
  }

  /** Goes back to one of the `rewindPoints`, files included. What it leaves behind stays in the session. */
  async rewind(this: Session, id: string, signal: AbortSignal): Promise<void> {
    const { records } = this.history;
    const parent = rewindPointsIn(records).some((one) => one.id === id) && records.find((one) => one.id === id)?.parent;
    if (!parent) throw new ProfferError("usage", "There is no such prompt in this session.", "Pick one from the list.");
    await this.backend.rewindTo(parent, signal).finally(() => {
      this.worker.conversation = this.history.conversation();
      this.#countedTokens = undefined;
    });
  }

  /** The model is stored as if a flag had named it. Another agent's name for its model may not be one that it takes. */
  #noteSwitch(context: Context): void {
    const given = this.engine === ownEngine ? { ...context.given, model: this.model } : context.given;
    this.history.noteSwitch(choicesToRecord({ ...context, given }));
  }

  /** Starts to emit `changes` events. Only the UI shows them, so other modes skip the work. */
  async #follow({ workspace, tools }: Pick<PreparedFiles, "workspace" | "tools">): Promise<void> {
    const { reporter } = this;
    tools.live = reporter.live;
    if (!workspace || this.options.mode !== "interactive") return;
    const inProgress = new (await import("./work-in-progress.ts")).WorkInProgress(workspace, reporter);
    this.#inProgress = inProgress;
    reporter.observer = (event) => inProgress.hear(event);
    // Another agent's commands do not wait for the first reading of the files, so it has to finish now.
    if (this.engine !== ownEngine) await inProgress.atStart;
  }

  async #stopFollowing(): Promise<void> {
    const inProgress = this.#inProgress;
    this.#inProgress = this.reporter.observer = undefined;
    await inProgress?.end();
  }

  async #work(prompt: Prompt, meter: Meter): Promise<Outcome> {
    const { task, signal, sync, startedAt = Date.now() } = prompt;
    const { worker, customisations, options } = this;
    const text = worker.takesTaskAsTyped ? task : await customisations.expand(task, signal);
    if (text === null) return idleOutcome();
    if (options.mode !== "one-shot" && changedRules(options)) this.reporter.notify(staleRules);
    customisations.isAttended = this.questions.attended;
    await worker.prepare?.(meter);
    const files = await this.backend.prepare(signal, sync);
    await this.#follow(files);
    if (!options.title && this.messages.length === 0) this.history.rename(oneLine(task, 72));
    for (const news of this.jobs.takeNews()) worker.conversation.add(note(news));
    const { deadlineSecs } = options.settings;
    const deadline = deadlineSecs === undefined ? undefined : startedAt + deadlineSecs * 1000;
    return worker.work({ ...prompt, task: text }, files, { meter, deadline });
  }
}
