import { Meter } from "../agent/meter.ts";
import type { PromptMode } from "../agent/prompt.ts";
import { inBackground, together } from "../base/concurrency.ts";
import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { openRepository } from "../git/repository.ts";
import { note, type UserContent } from "../model/messages.ts";
import { tendQuota } from "../operations/quota.ts";
import type { Proposal } from "../proposal/deliver.ts";
import { type Context, modelFor, tierFor } from "../settings/context.ts";
import { folderNotices } from "../settings/folders.ts";
import { applyAndPublish } from "./apply-and-publish.ts";
import { verify } from "./backends/verify.ts";
import type { Workspace } from "./backends/workspace.ts";
import { answered, WorktreeBackend } from "./backends/worktree.ts";
import { ratesForCap } from "./cost-cap.ts";
import { Customisations } from "./customisations.ts";
import { Agent, type Outcome, ownCallNumber } from "./engines/loop-engine.ts";
import type { RunResult } from "./events.ts";
import { History, type Origin } from "./history.ts";
import { refuseNesting, refuseUnfitRepository } from "./preconditions.ts";
import type { Reporter } from "./reporter.ts";
import { afterSaving, patchText, resultOf } from "./result.ts";

export interface SessionOptions extends Context {
  mode: Exclude<PromptMode, "external" | "acp">;
  origin: Origin;
  /** Usually the first task. */
  title: string;
  /** Cancels the preparation of the first worktree. */
  signal: AbortSignal;
  /** For a session of one prompt: another's workplace, whose baseline it shares. */
  shareBaselineWith?: Workspace;
  /** Counts what this session uses too, and may cap it. */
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
  /** Closes the session before the result goes out. */
  last?: boolean;
}

/** The lifecycle: snapshot, work, proposal, release. The caller lets one method finish before it calls the next. */
export class Session {
  /** Counts all that the session has used since it was opened. */
  readonly meter: Meter;

  private constructor(
    readonly options: SessionOptions,
    private readonly reporter: Reporter,
    readonly history: History,
    readonly customisations: Customisations,
    readonly agent: Agent,
    private readonly runs: WorktreeBackend,
  ) {
    this.meter = new Meter(options.budget);
    history.writer.onFailure = reporter.notify;
  }

  /** Resolves once the baseline is fixed, and has emitted `session` by then. */
  static async open(options: SessionOptions, reporter: Reporter): Promise<Session> {
    const { cwd, env, folders, settings, mode, title, shareBaselineWith } = options;
    refuseNesting(options);
    const model = modelFor(options);
    const [repository, tier] = await together([openRepository(cwd, env), tierFor(options)]);
    refuseUnfitRepository(repository, options);
    const history = new History(options, repository, options.origin, reporter.redactor);
    const stored = inBackground(together([history.open(title), reporter.startLog(history.id)]));
    try {
      // A new session's file is opened while the snapshot is taken.
      if (history.source) await stored;
      const customisations = await Customisations.open({ context: options, mode, reporter, project: repository });
      await ratesForCap(options, model, customisations);
      const agent = new Agent(model, history.conversation(), customisations.system, reporter.emit);
      const plan = { context: options, title, tier, history, reporter, shareBaselineWith };
      const runs = new WorktreeBackend({ ...plan, gateway: () => agent.budget.model.gateway }, repository);
      await runs.start(options.signal, stored);
      [...folderNotices(folders), ...settings.notices].forEach(reporter.notify);
      customisations.announce();
      return new Session(options, reporter, history, customisations, agent, runs);
    } catch (error) {
      await Promise.allSettled([stored]);
      history.writer.close();
      throw error;
    }
  }

  get workspace(): Workspace | undefined {
    return this.runs.workspace;
  }

  /** As of the last prompt. */
  get proposal(): Proposal | null {
    return this.runs.proposal;
  }

  /** Also before the first prompt, if the session came with unapplied changes. */
  get proposalRef(): string | null {
    return (this.runs.proposal ?? this.runs.inherited)?.ref ?? null;
  }

  /** One prompt, to its proposal. Every ending is a `result`, which it emits and returns. */
  async prompt(prompt: Prompt): Promise<RunResult> {
    const { options, reporter, runs } = this;
    const meter = new Meter(this.meter, options.settings);
    const outcome = await this.#work(prompt, meter).catch((error): Outcome => {
      return { ...answered(null), ending: { kind: "failed", error: toProfferError(error) } };
    });
    if (outcome.ending.kind === "failed") reporter.fail(outcome.ending.error);
    if (outcome.ending.kind === "limit") reporter.notify(`Stopped early: ${outcome.ending.reason}.`);

    const saved = await this.#save(outcome, meter);
    if (prompt.last) saved.worktree = (await this.close()) ?? saved.worktree;
    // A worktree that could not be prepared is given up, so that the next prompt tries afresh.
    else await runs.workspace?.ready.catch(() => runs.end(false));
    const result = await applyAndPublish(saved, options, prompt.signal, reporter.emit);
    await this.customisations.finish(result);
    return reporter.emit(result);
  }

  /** Reads instructions, skills, templates, agents and extensions again. Says what there is now. */
  async reload(): Promise<string> {
    const summary = await this.customisations.reload();
    this.agent.system = this.customisations.system;
    return summary;
  }

  /** Runs the user's own command in the sandbox. The model hears of it with the next prompt. */
  async shell(command: string, signal: AbortSignal): Promise<{ exitCode: number | null; text: string }> {
    const workspace = await this.runs.present(signal);
    await workspace.ready;
    const { conversation } = this.agent.budget;
    const { exitCode, text } = await workspace.tools.shell(command, { number: ownCallNumber(conversation), signal });
    conversation.add(note(`The user ran \`${command}\`:\n${text}`));
    await this.runs.save();
    return { exitCode, text: this.reporter.redactor.text(text) };
  }

  /** Goes back to just before the prompt with this record id, files included. What it leaves stays in the session. */
  async rewind(recordId: string, signal: AbortSignal): Promise<void> {
    const parent = this.history.writer.records.find(({ id }) => id === recordId)?.parent;
    if (!parent) throw new ProfferError("usage", "There is no such prompt in this session.", "Pick one from the list.");
    await this.runs.rewindTo(parent, signal).finally(() => {
      this.agent.budget.conversation = this.history.conversation();
    });
  }

  /** Gives the worktree back. Returns where it is, if it is kept. */
  async close(): Promise<string | null> {
    const kept = await this.runs.end(this.options.settings.keepWorktree);
    this.history.writer.close();
    await tendQuota(this.options).catch(afterSaving(this.reporter.emit));
    return kept;
  }

  async #work(prompt: Prompt, meter: Meter): Promise<Outcome> {
    const { task, attachments = [], source = "user", signal, startedAt = Date.now() } = prompt;
    const { maxTurns, deadlineSecs, verify: command } = this.options.settings;
    const text = await this.customisations.expand(task, signal);
    if (text === null) return answered(null);
    meter.rates = await ratesForCap(this.options, this.agent.budget.model, this.customisations);
    const workspace = await this.runs.present(signal);
    const { conversation, model } = this.agent.budget;
    if (!this.options.title && conversation.messages.length === 0) this.history.writer.rename(oneLine(task, 72));
    conversation.addTask(
      { role: "user", source, content: [{ type: "text", text }, ...attachments] },
      this.agent.system,
    );
    if (this.runs.news.length > 0) conversation.add(note(`(${this.runs.news.splice(0).join(" ")})`));
    const deadline = deadlineSecs === undefined ? undefined : startedAt + deadlineSecs * 1000;
    const parent = { workspace, model, meter, deadline };
    return this.agent.work({
      ...this.customisations.hooksFor({ tools: workspace.tools, conversation, worktree: workspace.slot.tree, parent }),
      ...{ runner: workspace, meter, signal, maxTurns, deadline },
      verify: command === undefined ? undefined : (call) => verify(workspace, command, call, this.reporter.emit),
    });
  }

  async #save(outcome: Outcome, meter: Meter): Promise<RunResult> {
    const { workspace, reporter } = this;
    const names = { session_id: this.history.id, run_id: workspace?.runId ?? null };
    try {
      // Without a turn no file has changed, and the proposal keeps its message.
      const proposal = outcome.turns > 0 ? await this.runs.save(outcome) : this.proposal;
      const withPatch = workspace && proposal && this.options.settings.json;
      const patch = withPatch
        ? await patchText(workspace, proposal, reporter.emit).catch(afterSaving(reporter.emit))
        : null;
      return { ...resultOf(outcome, meter, proposal), ...names, patch };
    } catch (error) {
      reporter.fail(toProfferError(error));
      const worktree = workspace?.slot.tree ?? null;
      return { ...resultOf(outcome, meter, null), ...names, status: "error", exit_code: exitCodes.failed, worktree };
    }
  }
}
