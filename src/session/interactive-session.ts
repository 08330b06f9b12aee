import { existsSync } from "node:fs";
import { Meter } from "../agent/meter.ts";
import { hasPlan, isPlanning } from "../agent/plan.ts";
import { ProfferError } from "../base/errors.ts";
import { attempt } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import type { Repository } from "../git/repository.ts";
import type { Message } from "../model/messages.ts";
import type { Kept } from "../proposal/set-aside.ts";
import { lastProposal } from "../sessions/proposal-history.ts";
import { type Redactor, redactorFor } from "../sessions/redact.ts";
import { type Context, changedRules } from "../settings/context.ts";
import { atProvider } from "../settings/model-names.ts";
import type { Layer } from "../settings/table.ts";
import { ownEngine } from "./backends/backend.ts";
import { changedModelSettings, needsNewRun } from "./changed-settings.ts";
import { Customisations } from "./customisations.ts";
import { chosenAgent, planWorker } from "./engines/choice.ts";
import type { Emit, RunResult } from "./events.ts";
import { type Origin, sourceOf } from "./history.ts";
import type { Dialog } from "./questions.ts";
import { Reporter } from "./reporter.ts";
import { leftUnsaved } from "./result.ts";
import type { Comment } from "./review/comments.ts";
import { type Prompt, Session } from "./session.ts";
import { type StandingProposal, standingProposal } from "./standing-proposal.ts";

interface FrontEnd {
  /** Reads the settings again, with `above` overriding them. */
  load(above: Layer): Context;
  emit: Emit;
  dialog: Dialog;
  /** Is called when the model has been given a steering message. */
  onSteered?(): void;
}

/** Describes a session that the user has left: the id to resume it by, and the ref of its unapplied proposal. */
export interface Left {
  id?: string;
  ref?: string;
}

/** In plan mode, a prompt of just these words has the plan carried out. */
const goAhead = /^\s*(?:(?:yes|ok|okay)[,.!]?\s+)?go ahead[.!]?\s*$/i;

/** How changed settings took effect. A new data folder starts a new session. An unstored session only changes its gateway. */
type Adoption = { kind: "whole" | "gateway-only" } | { kind: "new-session"; left: Left };

/**
 * One user's work in one repository, across sessions and changes of settings. A new session is opened only by its first
 * prompt, so that its snapshot is fresh. The caller must not run two async methods at once.
 */
export class InteractiveSession {
  context: Context;
  redactor: Redactor;
  session: Session | undefined;
  title = "";
  /** Goes on counting when the session is opened again with other settings. */
  meter = new Meter();
  proposal: StandingProposal | null = null;
  /** The refs of the proposals that were not applied when their sessions were left. */
  readonly leftBehind = new Set<string>();
  /** The separate proposals with what background commands had left unsaved in the sessions that were closed. */
  readonly keptFromBackground: Kept[] = [];
  /** A provider that the user has picked in place of the gateway of the settings. */
  pickedProvider: string | undefined;
  #plans = false;
  /** The context from which the session's present model was taken. */
  #modelContext: Context | undefined;
  /** The comments on the diff that have not been sent yet. */
  readonly comments: Comment[] = [];
  /** What the next session to be opened starts from. */
  #origin: Origin = { kind: "new" };
  /** The engine of the session that is about to be resumed. */
  #expected: string | undefined;
  /** The settings that the user has picked in the front end. They override flags and variables. */
  #chosen: Layer = {};
  /** Lists the user's own commands while there is no session. */
  #preview: Promise<Customisations> | undefined;
  /** Settles when the extensions of earlier previews have cleaned up. */
  #previewsClosed: Promise<unknown> = Promise.resolve();
  /** Whether the session was opened for the prompt that is about to run, so that its snapshot is up to date. */
  #isFresh = false;
  /** For each worktree that was not given back, whether it has changes that are in no proposal. */
  readonly #kept = new Map<string, boolean>();

  constructor(
    readonly repository: Repository,
    private readonly frontEnd: FrontEnd,
  ) {
    this.context = frontEnd.load({});
    this.redactor = redactorFor(this.context);
  }

  get messages(): readonly Message[] {
    return this.session?.messages ?? [];
  }

  /** The other agent that does the work, or will once a session is open, as `--with` names it. */
  get otherAgent(): string | undefined {
    const named = this.session ? this.session.worker.name.with : (this.#expected ?? this.context.settings.with);
    return named === ownEngine ? undefined : named;
  }

  /** Finds out who will work in the first session. It throws if that is an agent that is missing, or unfit for a flag. */
  async expect(origin: Origin): Promise<void> {
    const { context } = this;
    const source = attempt(() => sourceOf(origin, context, this.repository));
    const agent = await chosenAgent(context, source);
    if (agent) await planWorker(context, source);
    this.#expected = source && (agent ?? ownEngine);
  }

  /** The id under which the session can be resumed, if it can. */
  get storedId(): string | undefined {
    const { session } = this;
    if (!session) return this.#origin.kind === "resume" ? this.#origin.id : undefined;
    const said = session.history.records.some(({ type }) => type === "message");
    return said && !session.options.settings.noSession ? session.id : undefined;
  }

  /** The worktrees that were kept, either on request or because their changes are `unsaved` and not yet rescued. */
  get kept(): Array<{ worktree: string; unsaved: boolean }> {
    return [...this.#kept].flatMap(([worktree, unsaved]) => (existsSync(worktree) ? { worktree, unsaved } : []));
  }

  get hasUnsaved(): boolean {
    return this.kept.some(({ unsaved }) => unsaved);
  }

  /** Whether settings have changed in a way that takes effect only through `reopen`. */
  get outdated(): boolean {
    const { session, context, otherAgent } = this;
    return session !== undefined && needsNewRun(session.options.settings, context.settings, Boolean(otherAgent));
  }

  /** The names of the model settings that have changed and that `passModelOn` has not yet applied. */
  get modelChanges(): string[] {
    const { session, context } = this;
    return session ? changedModelSettings((this.#modelContext ?? context).settings, context.settings) : [];
  }

  /** Gives the session the model and the thinking level of the present settings, for its next request. */
  passModelOn(): void {
    const { session, context, modelChanges } = this;
    if (!session || modelChanges.length === 0) return;
    if (modelChanges.join() === "thinking") session.useThinkingOf(context);
    else session.useModelOf(context);
    this.#modelContext = context;
  }

  /** Plan mode is `ready` once the agent has answered with a plan. */
  get plan(): "off" | "on" | "ready" {
    return !this.#plans ? "off" : this.hasPlan ? "ready" : "on";
  }

  get hasPlan(): boolean {
    return hasPlan(this.messages);
  }

  /** Turns plan mode on or off for the prompts that follow. */
  setPlanning(plans: boolean): void {
    if (plans && this.otherAgent) {
      const message = `Plan mode cannot hold the agent ${this.otherAgent} to reading, since it has tools of its own.`;
      throw new ProfferError("usage", message, "Start proffer with --read-only, which the sandbox enforces.");
    }
    this.#plans = plans;
  }

  /** The context as it would be with `choices`. One that is undefined goes back to the settings file's. */
  contextWith(choices: Layer): Context {
    const chosen = Object.entries({ ...this.#chosen, ...choices }).filter(([, value]) => value !== undefined);
    return this.frontEnd.load(Object.fromEntries(chosen));
  }

  /**
   * Reads the settings again, with `choices` on top. They reach the session through `passModelOn` and `reopen`. A picked
   * provider stays until a model or a gateway is chosen without it.
   */
  configure(choices: Layer = {}, provider?: string): void {
    const stays = !["model", "endpoint", "provider"].some((name) => name in choices);
    const picked = stays ? this.pickedProvider : provider;
    this.context = atProvider(this.contextWith(choices), picked);
    this.pickedProvider = picked;
    this.#chosen = { ...this.#chosen, ...choices };
    this.#dropPreview();
    this.redactor = redactorFor(this.context);
  }

  /** Takes up a change to the permission rules, and to no other setting. It reaches the session through `reopen`. */
  refreshRules(): void {
    const rules = changedRules(this.context);
    if (rules) this.context = { ...this.context, settings: { ...this.context.settings, ...rules } };
  }

  rename(title: string): void {
    this.title = this.#titleFrom(title);
    this.session?.history.rename(this.title);
  }

  /** The user's skills, templates and extensions. */
  async customisations(): Promise<Customisations> {
    if (this.session) return this.session.customisations;
    await this.#previewsClosed;
    const { context, repository: project } = this;
    this.#preview ??= Customisations.open({
      context,
      mode: "interactive",
      project,
      reporter: new Reporter(context, this.frontEnd.emit),
    });
    return this.#preview;
  }

  /** Opens the session if necessary. One without a title is named after `task`. */
  async open(signal: AbortSignal, task = ""): Promise<Session> {
    if (!this.session) this.#isFresh = task !== "";
    this.session ??= await this.#opened(this.#origin, this.title || this.#titleFrom(task), this.meter, signal);
    if (task && !this.title) this.rename(task);
    this.passModelOn();
    return this.session;
  }

  /** Goes on with the same conversation and changes in a new run, with the present settings and files. */
  async reopen(signal: AbortSignal): Promise<Adoption> {
    const { session, storedId, context } = this;
    if (session && session.options.folders.data !== context.folders.data) {
      return { kind: "new-session", left: await this.switchTo({ kind: "new" }, signal) };
    }
    if (session?.options.settings.noSession) {
      session.useModelOf(context);
      await session.reload();
      return { kind: "gateway-only" };
    }
    if (session && storedId) this.#expected = context.given.with ?? session.worker.name.with ?? ownEngine;
    if (storedId) await session?.saveBackgroundWork();
    await this.close();
    this.#origin = storedId ? { kind: "resume", id: storedId } : { kind: "new" };
    if (session && storedId) await this.open(signal);
    await this.findProposal();
    return { kind: "whole" };
  }

  /** Switches to another session. If that one cannot be opened, the present one stays open. */
  async switchTo(origin: Origin, signal: AbortSignal): Promise<Left> {
    const proposal = await this.findProposal();
    const left = { id: this.storedId, ref: proposal?.applied ? undefined : proposal?.ref };
    const meter = new Meter();
    const session = origin.kind === "new" ? undefined : await this.#opened(origin, "", meter, signal);
    if (left.ref) this.leftBehind.add(left.ref);
    await this.close();
    session?.customisations.collection.extensions?.repeatStatusLines();
    Object.assign(this, { session, meter, title: session?.history.source?.title ?? "", proposal: null });
    this.#origin = { kind: "new" };
    this.#expected = undefined;
    // A stored session has a mode of its own. A new one, or a copy of the one that was left, keeps the present mode.
    const keepsMode = origin.kind === "new" || (origin.kind === "fork" && origin.id === left.id);
    this.#plans = !this.otherAgent && (keepsMode ? this.#plans : isPlanning(this.messages));
    // Summaries, and the branches that were left behind, have been paid for too.
    for (const record of session?.history.records ?? []) {
      if (record.type === "message" && record.message.role === "assistant") meter.add(record.message);
      if (record.type === "context" && record.usage)
        meter.add({ model: "", ...record, usage: record.usage, content: [] });
    }
    await this.findProposal();
    // A resumed session's changes are in its present proposal, so they no longer count as left behind.
    if (origin.kind === "resume") this.leftBehind.delete(this.proposal?.ref ?? "");
    return left;
  }

  /** Runs a prompt on the user's latest files. Also returns steering messages that were never delivered. */
  async prompt(prompt: Prompt): Promise<RunResult & { unheard: string[] }> {
    const session = await this.open(prompt.signal, prompt.task);
    const sync = !this.#isFresh;
    this.#isFresh = false;
    if (this.hasPlan && goAhead.test(prompt.task)) this.#plans = false;
    // The settings may have named another agent since the mode was turned on. This then refuses the prompt.
    this.setPlanning(this.#plans);
    const result = await session.prompt({ ...prompt, sync, plans: this.#plans });
    const unheard = session.takeUndeliveredSteering();
    if (result.worktree) this.#kept.set(result.worktree, leftUnsaved(result));
    await this.findProposal();
    return { ...result, unheard };
  }

  async shell(command: string, signal: AbortSignal, untold = false): ReturnType<Session["shell"]> {
    const session = await this.open(signal);
    const worktree = session.workspace()?.slot.tree;
    const ran = await session.shell(command, signal, true, untold).catch((error) => {
      // A save that fails leaves the worktree behind.
      if (worktree && !session.workspace()) this.#kept.set(worktree, true);
      throw error;
    });
    await this.findProposal();
    return ran;
  }

  /** False if there is nothing to summarise. */
  async compact(signal: AbortSignal, instructions?: string): Promise<boolean> {
    return (await this.session?.compact(signal, instructions)) ?? false;
  }

  async rewind(recordId: string, signal: AbortSignal): Promise<void> {
    const session = await this.open(signal);
    await session.rewind(recordId, signal).finally(() => this.findProposal());
  }

  /**
   * Has the agent resolve the user's stopped merge, rebase or cherry-pick, or else the conflicts between the proposal
   * and the user's files. That takes a run of its own, whose session is the one that goes on afterwards.
   */
  async resolve(task: string, signal: AbortSignal): Promise<RunResult> {
    if (this.#plans)
      throw new ProfferError("usage", "Plan mode is read-only, and resolving changes files.", "Leave it with /plan.");
    const { context, frontEnd, meter: budget } = this;
    const onOpen = (session: Session): void => {
      session.questions.dialog = frontEnd.dialog;
      this.session = session;
      this.#modelContext = context;
    };
    const standing = await this.findProposal();
    const { planForFrontEnd } = await import("./resolve/for-front-end.ts");
    const start = await planForFrontEnd(
      { ...context, task, signal, budget, onOpen, emit: frontEnd.emit },
      standing?.ref,
    );
    const earlierId = this.storedId;
    this.#plans = false;
    await this.close();
    const result = await start();
    if (result.worktree) this.#kept.set(result.worktree, leftUnsaved(result));
    const id = this.session ? (this.storedId ?? earlierId) : earlierId;
    if (id !== earlierId && standing && !standing.applied) this.leftBehind.add(standing.ref);
    await this.findProposal();
    this.session = undefined;
    this.#origin = id ? { kind: "resume", id } : { kind: "new" };
    // No session opens while the user's own operation is stopped, so then the next prompt opens it.
    if (id && !result.resolve?.next && !signal.aborted) await this.open(signal);
    return result;
  }

  /** Reads the session's proposal from git again. An applied proposal is remembered until there is another. */
  async findProposal(): Promise<InteractiveSession["proposal"]> {
    const { session, proposal: earlier } = this;
    const { git } = this.repository;
    // A session that could not be reopened still has its proposal.
    const name = session ? await lastProposal(git, session.history.records) : earlier;
    const found = name && (await standingProposal(git, name, earlier));
    if (found) this.proposal = found;
    else if (!earlier?.applied) this.proposal = null;
    return this.proposal;
  }

  async close(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    const worktree = await session?.close();
    this.keptFromBackground.push(...(session?.keptFromBackground() ?? []));
    if (worktree) this.#kept.set(worktree, false);
  }

  #dropPreview(): void {
    const closed = this.#preview?.then((preview) => preview.closeExtensions());
    this.#previewsClosed = Promise.allSettled([this.#previewsClosed, closed]);
    this.#preview = undefined;
  }

  #titleFrom(text: string): string {
    return oneLine(this.redactor.text(text).slice(0, 1000), 72);
  }

  async #opened(origin: Origin, title: string, budget: Meter, signal: AbortSignal): Promise<Session> {
    this.#dropPreview();
    await this.#previewsClosed;
    // The front end has shown the remarks on the settings already.
    const context = { ...this.context, settings: { ...this.context.settings, notices: [] } };
    const reporter = new Reporter(context, this.frontEnd.emit);
    const session = await Session.open(
      { ...context, mode: "interactive", keepsJobs: true, origin, title, budget, signal },
      reporter,
    );
    session.questions.dialog = this.frontEnd.dialog;
    session.history.onSteered = () => this.frontEnd.onSteered?.();
    this.#modelContext = context;
    return session;
  }
}
