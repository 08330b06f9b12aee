import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { Meter } from "../agent/meter.ts";
import { oneLine } from "../base/text.ts";
import type { Repository } from "../git/repository.ts";
import type { Message } from "../model/messages.ts";
import { lastProposal } from "../sessions/proposal-history.ts";
import { type Redactor, redactorFor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import type { Layer } from "../settings/table.ts";
import { Customisations } from "./customisations.ts";
import type { Emit, RunResult } from "./events.ts";
import type { Origin } from "./history.ts";
import { Reporter } from "./reporter.ts";
import { leftUnsaved } from "./result.ts";
import { type Prompt, Session } from "./session.ts";
import { type StandingProposal, standingProposal } from "./standing-proposal.ts";

interface FrontEnd {
  /** Reads the settings, below those that are given. */
  load(above: Layer): Context;
  emit: Emit;
  /** Asks the user an extension's question. */
  confirm(question: string, signal: AbortSignal): Promise<boolean>;
}

/** A session that was left: the id to resume it by, and the ref of its unapplied proposal. */
export interface Left {
  id?: string;
  ref?: string;
}

/** How changed settings took effect. A new data folder starts a new session. An unstored session only changes its gateway. */
type Adoption = { kind: "whole" | "gateway-only" } | { kind: "new-session"; left: Left };

/**
 * One person at one repository, going from session to session and changing settings on the way. A new session is opened
 * by its first prompt, so that its snapshot is as fresh as can be. The caller lets one async method end before the next.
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
  /** What the next session to be opened starts from. */
  #origin: Origin = { kind: "new" };
  /** What the user has picked here. It beats flags and variables. */
  #chosen: Layer = {};
  /** Lists the user's own commands while there is no session. */
  #preview: Promise<Customisations> | undefined;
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

  /** The id under which the session can be resumed, if it can. */
  get storedId(): string | undefined {
    const { session } = this;
    if (!session) return this.#origin.kind === "resume" ? this.#origin.id : undefined;
    const said = session.history.records.some(({ type }) => type === "message");
    return said && !session.options.settings.noSession ? session.id : undefined;
  }

  /** The worktrees that stay: by the user's wish, or because their changes are `unsaved` and not rescued since. */
  get kept(): Array<{ worktree: string; unsaved: boolean }> {
    return [...this.#kept].flatMap(([worktree, unsaved]) => (existsSync(worktree) ? { worktree, unsaved } : []));
  }

  get hasUnsaved(): boolean {
    return this.kept.some(({ unsaved }) => unsaved);
  }

  /** Whether the session runs with settings that have changed since, other than a front end's own. */
  get outdated(): boolean {
    const ofTheRun = ({ settings }: Context): object => ({ ...settings, theme: 0, keys: 0, notices: 0 });
    return this.session !== undefined && !isDeepStrictEqual(ofTheRun(this.session.options), ofTheRun(this.context));
  }

  /** The context as it would be with `choices`. One that is undefined goes back to the settings file's. */
  contextWith(choices: Layer): Context {
    const chosen = Object.entries({ ...this.#chosen, ...choices }).filter(([, value]) => value !== undefined);
    return this.frontEnd.load(Object.fromEntries(chosen));
  }

  /** Reads the settings again, with `choices` on top. They reach the session through `reopen`. */
  configure(choices: Layer = {}): void {
    this.context = this.contextWith(choices);
    this.#chosen = { ...this.#chosen, ...choices };
    this.#preview = undefined;
    this.redactor = redactorFor(this.context);
  }

  rename(title: string): void {
    this.title = this.#titleFrom(title);
    this.session?.history.writer.rename(this.title);
  }

  /** False if the model is not at work, so that there is nothing to steer. */
  steer(text: string, source = "user"): boolean {
    return this.session?.steer(text, source) ?? false;
  }

  /** The user's skills, templates and extensions. */
  async customisations(): Promise<Customisations> {
    if (this.session) return this.session.customisations;
    const { context, repository: project } = this;
    this.#preview ??= Customisations.open({
      context,
      mode: "interactive",
      project,
      reporter: new Reporter(context, this.frontEnd.emit),
    });
    return this.#preview;
  }

  /** Unless it has a name, the session is named after `task`, as is a proposal whose prompt ends without an answer. */
  async open(signal: AbortSignal, task = ""): Promise<Session> {
    if (!this.session) this.#isFresh = task !== "";
    this.session ??= await this.#opened(this.#origin, this.title || this.#titleFrom(task), this.meter, signal);
    if (task && !this.title) this.rename(task);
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
    await this.close();
    this.#origin = storedId ? { kind: "resume", id: storedId } : { kind: "new" };
    if (session && storedId) await this.open(signal);
    await this.findProposal();
    return { kind: "whole" };
  }

  /** If the other session cannot be opened, this one goes on. */
  async switchTo(origin: Origin, signal: AbortSignal): Promise<Left> {
    const proposal = await this.findProposal();
    const left = { id: this.storedId, ref: proposal?.applied ? undefined : proposal?.ref };
    const meter = new Meter();
    const session = origin.kind === "new" ? undefined : await this.#opened(origin, "", meter, signal);
    if (left.ref) this.leftBehind.add(left.ref);
    await this.close();
    Object.assign(this, { session, meter, title: session?.history.source?.title ?? "", proposal: null });
    this.#origin = { kind: "new" };
    for (const message of this.messages) if (message.role === "assistant") meter.add(message);
    await this.findProposal();
    // The changes of a session that is taken up again are in its present proposal.
    if (origin.kind === "resume") this.leftBehind.delete(this.proposal?.ref ?? "");
    return left;
  }

  /** Runs a prompt on the user's latest files. Also returns steering messages that were never delivered. */
  async prompt(prompt: Prompt): Promise<RunResult & { unheard: string[] }> {
    const session = await this.open(prompt.signal, prompt.task);
    const sync = !this.#isFresh;
    this.#isFresh = false;
    const result = await session.prompt({ ...prompt, sync });
    const unheard = session.takeUndeliveredSteering();
    if (result.worktree) this.#kept.set(result.worktree, leftUnsaved(result));
    await this.findProposal();
    return { ...result, unheard };
  }

  async shell(command: string, signal: AbortSignal): ReturnType<Session["shell"]> {
    const session = await this.open(signal);
    const worktree = session.workspace()?.slot.tree;
    const ran = await session.shell(command, signal, true).catch((error) => {
      // A save that fails leaves the worktree behind.
      if (worktree && !session.workspace()) this.#kept.set(worktree, true);
      throw error;
    });
    await this.findProposal();
    return ran;
  }

  /** False if there is nothing to summarise. */
  async compact(signal: AbortSignal): Promise<boolean> {
    return (await this.session?.compact(signal)) ?? false;
  }

  async rewind(recordId: string, signal: AbortSignal): Promise<void> {
    const session = await this.open(signal);
    await session.rewind(recordId, signal).finally(() => this.findProposal());
  }

  /** Looks at the refs again. A proposal that was applied stands until there is another. */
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
    if (worktree) this.#kept.set(worktree, false);
  }

  #titleFrom(text: string): string {
    return oneLine(this.redactor.text(text).slice(0, 1000), 72);
  }

  async #opened(origin: Origin, title: string, budget: Meter, signal: AbortSignal): Promise<Session> {
    // The front end has shown the remarks on the settings already.
    const context = { ...this.context, settings: { ...this.context.settings, notices: [] } };
    const reporter = new Reporter(context, this.frontEnd.emit);
    const session = await Session.open(
      { ...context, mode: "interactive", keepsJobs: true, origin, title, budget, signal },
      reporter,
    );
    session.questions.asker = this.frontEnd.confirm;
    return session;
  }
}
