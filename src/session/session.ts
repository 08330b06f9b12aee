import { Agent } from "../agent/agent.ts";
import type { Ending } from "../agent/loop.ts";
import { Meter } from "../agent/meter.ts";
import type { Audience } from "../agent/prompt.ts";
import { inBackground, together } from "../base/concurrency.ts";
import { ProfferError, toProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { AgentDefinition } from "../customising/agents.ts";
import { type Message, note, type UserContent, wordsOf } from "../model/messages.ts";
import { updateRequest } from "../proposal/message.ts";
import { type RewindPoint, rewindPointsIn } from "../sessions/rewind-points.ts";
import { type Context, modelFor } from "../settings/context.ts";
import { folderNotices } from "../settings/folders.ts";
import { applyAndPublish } from "./apply-and-publish.ts";
import type { Backend, BackendPlan, PreparedFiles, Saved } from "./backends/backend.ts";
import type { Workspace } from "./backends/workspace.ts";
import { inWorktree, type Synced, type WorktreeBackend, type WorktreeOptions } from "./backends/worktree.ts";
import { ratesForCap } from "./cost-cap.ts";
import { Customisations } from "./customisations.ts";
import { Dispatcher, type Permit } from "./dispatch/dispatcher.ts";
import type { Delegation, SubagentRun } from "./dispatch/subagent.ts";
import { idleOutcome, type Outcome } from "./engines/engine.ts";
import { loopEngine } from "./engines/loop-engine.ts";
import type { RunResult } from "./events.ts";
import { History, type Origin, otherCheckoutNotices } from "./history.ts";
import { refuseNesting } from "./preconditions.ts";
import { Questions } from "./questions.ts";
import { limitingFlags } from "./remembered-settings.ts";
import type { Reporter } from "./reporter.ts";
import { resultOf } from "./result.ts";
import { supervise } from "./supervise.ts";

export interface SessionOptions extends WorktreeOptions {
  mode: Exclude<Audience, "subagent">;
  origin: Origin;
  /** Also counts what this session uses, and may cap it. */
  budget?: Meter;
}

export interface Prompt {
  task: string;
  attachments?: UserContent[];
  /** Who sent it. */
  source?: string;
  signal: AbortSignal;
  /** When the deadline starts to count, if not now. */
  startedAt?: number;
  /** Merges in the user's edits to the checkout first. */
  sync?: boolean;
  /** Is asked before each call. */
  permit?: Permit;
  /** Closes the session before the result goes out. */
  last?: boolean;
}

/** Who works on a task, and within which limits. `definition` is set for a subagent. */
interface Worker {
  agent: Agent;
  definition?: AgentDefinition;
  meter: Meter;
  /** In epoch milliseconds. */
  deadline?: number;
}

/**
 * The one lifecycle for every front end: prepare the files, let the engine work, save, and report. The caller lets one
 * asynchronous method finish before it calls the next.
 */
export class Session<B extends Backend = WorktreeBackend> {
  /** Counts all that the session has used since it was opened. */
  readonly meter: Meter;
  /** How the latest prompt ended. */
  lastEnding: Ending = { kind: "finished" };
  #takesSteering = false;

  private constructor(
    readonly options: SessionOptions,
    private readonly reporter: Reporter,
    readonly history: History,
    readonly customisations: Customisations,
    readonly questions: Questions,
    readonly agent: Agent,
    private readonly backend: B,
  ) {
    this.meter = new Meter(options.budget);
    history.writer.onFailure = reporter.notify;
    if (!options.settings.noSession) reporter.followUp = { id: this.id, flags: limitingFlags(options.settings) };
  }

  /** Opens a session in a worktree. It resolves once the baseline is fixed, and has emitted `session` by then. */
  static open(options: SessionOptions, reporter: Reporter): Promise<Session> {
    return Session.openOn(() => inWorktree(options), options, reporter);
  }

  static async openOn<B extends Backend>(
    planBackend: () => Promise<BackendPlan<B>>,
    options: SessionOptions,
    reporter: Reporter,
  ): Promise<Session<B>> {
    refuseNesting(options);
    const model = modelFor(options);
    const { project, start } = await planBackend();
    const history = History.of(options.origin, options, project, reporter.redactor);
    const stored = inBackground(together([history.open(options.title), reporter.startLog(history.id)]));
    const announce = reporter.hold();
    try {
      // A new session's file is opened while the snapshot is taken.
      if (history.source) await stored;
      const questions = new Questions(reporter.emit);
      const confirm = questions.ask.bind(questions);
      const customisations = await Customisations.open({
        context: options,
        mode: options.mode,
        reporter,
        project,
        confirm,
      });
      await ratesForCap(options, model, customisations);
      const agent = new Agent(model, history.conversation(), () => customisations.system, reporter.emit);
      const backend = await start({ history, reporter, stored, announce, gateway: () => agent.model.gateway });
      const notices = [folderNotices(options.folders), options.settings.notices, otherCheckoutNotices(history.source)];
      notices.flat().forEach(reporter.notify);
      return new Session(options, reporter, history, customisations, questions, agent, backend);
    } catch (error) {
      await Promise.allSettled([stored]);
      history.writer.close();
      throw error;
    } finally {
      announce();
    }
  }

  get id(): string {
    return this.history.id;
  }

  get model(): string {
    return this.agent.model.gateway.model;
  }

  /** The messages of the present branch. */
  get messages(): readonly Message[] {
    return this.agent.conversation.messages;
  }

  /** The proposal as of the last save, or the one that the session came with. */
  get proposalRef(): string | null {
    return this.backend.proposalRef ?? null;
  }

  get tokensInUse(): number {
    return this.agent.tokensInUse;
  }

  contextWindow(signal: AbortSignal): Promise<number> {
    return this.agent.model.window(signal);
  }

  /** The arguments with which a printed command goes on with this session, under the same limits. */
  get followUpArguments(): string {
    return [`--resume ${this.id}`, ...limitingFlags(this.options.settings)].join(" ");
  }

  /** One prompt, to its proposal. Every ending is a `result`, which it emits and returns. */
  async prompt(prompt: Prompt): Promise<RunResult> {
    const { saved, proposal } = await this.attempt(prompt);
    const result = await applyAndPublish(saved, proposal, this.options, prompt.signal, this.reporter.emit);
    await this.customisations.finish(result);
    return this.reporter.emit(result);
  }

  /** Works on a prompt and saves its proposal. It neither applies nor publishes that, and emits no result. */
  async attempt(prompt: Prompt): Promise<{ saved: RunResult } & Pick<Saved, "proposal" | "unchanged">> {
    const { reporter } = this;
    const meter = new Meter(this.meter, this.options.settings);
    this.#takesSteering = true;
    const outcome = await this.#work(prompt, meter).catch((error) =>
      idleOutcome({ kind: "failed", error: toProfferError(error) }),
    );
    this.#takesSteering = false;
    this.lastEnding = outcome.ending;
    if (outcome.ending.kind === "failed") reporter.fail(outcome.ending.error);
    if (outcome.ending.kind === "limit") reporter.notify(`Stopped early: ${outcome.ending.reason}.`);
    const saved = await this.backend.save(outcome);
    const result = resultOf(outcome, meter, saved, this.id);
    if (prompt.last) result.worktree = (await this.close()) ?? result.worktree;
    return { saved: result, proposal: saved.proposal, unchanged: saved.unchanged };
  }

  /** Passes the text to the model after its running calls. Returns false if no prompt is running. */
  steer(text: string, source = "user"): boolean {
    if (this.#takesSteering) this.agent.steering.push({ role: "user", source, content: [{ type: "text", text }] });
    return this.#takesSteering;
  }

  /** How many steering messages the model has yet to hear. */
  get undeliveredSteering(): number {
    return this.agent.steering.length;
  }

  /** Takes back the steering messages that were never delivered. */
  takeUndeliveredSteering(): string[] {
    return this.agent.steering.splice(0).map(wordsOf);
  }

  /** Goes on with the gateway that `context` names, from the next request on. */
  useModelOf(context: Context): void {
    this.agent.model = modelFor(context);
  }

  /** Reads instructions, skills, templates, agents and extensions again. Says what there is now. */
  reload(): Promise<string> {
    return this.customisations.reload();
  }

  /** Summarises the conversation. False if there is nothing to summarise. */
  compact(signal: AbortSignal): Promise<boolean> {
    return this.agent.compact(this.meter, signal);
  }

  /** Gives the files back. Returns where the worktree is, if it is kept. */
  async close(): Promise<string | null> {
    const kept = await this.backend.close();
    this.history.writer.close();
    return kept;
  }

  // The methods from here to `#work` need a worktree.

  workspace(this: Session): Workspace | undefined {
    return this.backend.workspace;
  }

  /** Runs the user's own command in the sandbox. The model hears of it with the next prompt. */
  async shell(
    this: Session,
    command: string,
    signal: AbortSignal,
    sync = false,
  ): Promise<{ exitCode: number | null; text: string }> {
    const tell = (text: string): void => this.agent.conversation.add(note(`The user ran \`${command}\`:\n${text}`));
    const { exitCode, text } = await this.backend.shell(command, { signal, sync, onOutput: tell });
    return { exitCode, text: this.reporter.redactor.text(text) };
  }

  /** Merges the user's edits to the checkout into the agent's files. The model hears of them with the next prompt. */
  sync(this: Session, signal: AbortSignal): Promise<Synced> {
    return this.backend.sync(signal);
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
      this.agent.conversation = this.history.conversation();
    });
  }

  async #work(prompt: Prompt, meter: Meter): Promise<Outcome> {
    const { task, signal, sync, startedAt = Date.now() } = prompt;
    const { agent, customisations, options } = this;
    const text = await customisations.expand(task, signal);
    if (text === null) return idleOutcome();
    meter.rates = await ratesForCap(options, agent.model, customisations);
    const files = await this.backend.prepare(signal, sync);
    if (!options.title && this.messages.length === 0) this.history.writer.rename(oneLine(task, 72));
    const { deadlineSecs } = options.settings;
    const deadline = deadlineSecs === undefined ? undefined : startedAt + deadlineSecs * 1000;
    return this.#runTask({ ...prompt, task: text }, files, { agent, meter, deadline });
  }

  /** The one place where a task is put to an agent, whether that is the session's own or a subagent. */
  #runTask(prompt: Prompt, files: PreparedFiles, { agent, definition, meter, deadline }: Worker): Promise<Outcome> {
    const { task, attachments = [], source = "user", signal, permit } = prompt;
    const { customisations, reporter } = this;
    const { workspace } = files;
    const reminder = files.standingMessage && updateRequest(files.standingMessage);
    // If a note follows the task, the reminder joins it. Otherwise it goes first, so that the task is the last message.
    if (reminder && !files.news) agent.remind(`(${reminder})`);
    agent.addTask({ role: "user", source, content: [{ type: "text", text: task }, ...attachments] });
    if (files.news) agent.conversation.add(note(`(${[files.news, reminder].filter(Boolean).join("\n\n")})`));
    const delegation: Delegation | undefined = workspace && {
      ...{ workspace, model: agent.model, meter, deadline, reporter, context: this.options },
      work: (subagent) => this.#runSubagent(subagent, { meter, deadline }),
    };
    const dispatcher = new Dispatcher({
      ...{ files, conversation: agent.conversation, customisations, reporter, definition, permit },
      delegation: definition ? undefined : delegation,
    });
    const engine = loopEngine(agent, dispatcher, { meter, deadline, maxTurns: this.options.settings.maxTurns });
    const reviewing = this.options.settings.review && !definition ? delegation : undefined;
    const review: PreparedFiles["review"] =
      reviewing && (async (stop) => (await import("./review/second-opinion.ts")).secondOpinion(task, reviewing, stop));
    return supervise(engine, { ...files, review }, { signal, deadline });
  }

  async #runSubagent(subagent: SubagentRun, limits: Pick<Worker, "meter" | "deadline">): Promise<Outcome> {
    const { runId, title, task, definition, files, model, emit, signal } = subagent;
    const history = this.history.ofSubagent(runId);
    try {
      await history.open(title);
      const agent = new Agent(model, history.conversation(), () => this.customisations.systemOf(definition), emit);
      return await this.#runTask({ task, source: "parent", signal }, files, { ...limits, agent, definition });
    } finally {
      history.writer.close();
    }
  }
}
