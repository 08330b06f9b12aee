/** The full-screen UI: it joins the terminal, the state and the session. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { exitCodes, toProfferError } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import { themeFiles } from "../customising/sources.ts";
import type { Repository } from "../git/repository.ts";
import { InteractiveSession } from "../session/interactive-session.ts";
import { readPrompts } from "../sessions/prompt-history.ts";
import { type Context, tierFor } from "../settings/context.ts";
import type { Layer } from "../settings/table.ts";
import { stopAtOnce } from "../terminal/signals.ts";
import { findCandidates } from "./actions/candidates.ts";
import { carryOutKey, editsDraft } from "./actions/keys.ts";
import { editOutside } from "./actions/outside.ts";
import { showDiff } from "./actions/proposal.ts";
import { begin, type FirstInput, remember, submit } from "./actions/submit.ts";
import { callForAttention, newsOf } from "./attention.ts";
import type { BackgroundRun, CommandContext, UiExit } from "./command-context.ts";
import { Dialogs } from "./dialogs.ts";
import { Display } from "./display.ts";
import { bind } from "./input/bindings.ts";
import { wordToComplete } from "./input/completion.ts";
import { fullText, rewrite } from "./input/editor.ts";
import type { Input } from "./input/keys.ts";
import { type Effect, update } from "./input/update.ts";
import { Jobs } from "./jobs.ts";
import { Presenter } from "./presenter.ts";
import { RemoteAccess } from "./remote-access.ts";
import { newState } from "./state.ts";
import { Terminal } from "./terminal.ts";
import { colourless, loadTheme } from "./theme.ts";
import { tell, wasTold } from "./transcript.ts";

export class Ui implements CommandContext {
  readonly state = newState();
  readonly #changed = (): void => this.#display.soon();
  readonly #terminal = new Terminal({
    onInputs: (inputs) => void this.#take(inputs),
    onReset: this.#changed,
    onFocus: () => this.presenter.findBranch(),
    onClosed: () => this.leave({ exitCode: exitCodes.cancelled }),
  });
  readonly #display: Display = new Display(this.state, this.#terminal);
  readonly dialogs = new Dialogs(this.state, this.#changed);
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly jobs: Jobs = new Jobs(this);
  readonly remote: RemoteAccess = new RemoteAccess(this);
  readonly backgroundRuns = new Set<BackgroundRun>();
  readonly #unqueued = new Set<Promise<unknown>>();
  /** Inputs that wait for the one before them to take effect. */
  readonly #inputs: Input[] = [];
  #end: ((ending?: UiExit) => void) | undefined;
  readonly #left = new AbortController();
  #editing: Promise<void> | undefined;
  #lightTerminal: boolean;

  constructor(repository: Repository, load: (above: Layer) => Context) {
    this.interactive = new InteractiveSession(repository, {
      load,
      emit: (event) => {
        this.presenter.hear(event);
        this.remote.onRunEvent(event);
        this.callUser(newsOf(event, this.state));
      },
      onSteered: () => this.presenter.showDeliveredSteering(),
      dialog: (asked, signal) => this.dialogs.put(asked, signal),
    });
    this.presenter = new Presenter(this.state, this.interactive, this.#changed);
    this.#lightTerminal = /;(7|15)$/.test(this.interactive.context.env.COLORFGBG ?? "");
  }

  get leaving(): boolean {
    return this.#end === undefined;
  }

  /** Another program has the terminal. */
  get terminalIsLent(): boolean {
    return this.#terminal.lent;
  }

  /** Resolves when the user has left, the running work is saved and the terminal is as it was. */
  async run(start: FirstInput): Promise<UiExit> {
    const { state, interactive } = this;
    const { project } = interactive.repository;
    const left = new Promise<UiExit | undefined>((resolve) => {
      this.#end = resolve;
    });
    state.entries.push({ kind: "welcome", version: version(), project, applies: interactive.context.settings.apply });
    state.history.prompts = readPrompts(interactive.context.folders, project);
    this.adoptSettings();
    this.#terminal.take();
    this.#display.now();
    if (!interactive.context.env.NO_COLOR) this.#terminal.askForBackground();
    this.#attempt(async () => {
      await begin(this, start);
      await nextTurn();
      this.presenter.findBranch();
      // A session that is about to open reads the user's files itself.
      if (!this.leaving && !this.jobs.busy) await this.presenter.nameLoaded();
    });

    const ending = await left;
    const wasBusy = this.jobs.busy;
    if (ending?.error) this.#terminal.giveBack();
    await Promise.allSettled([this.jobs.idle(), this.#editing, ...this.#unqueued]);
    await this.shelveComments();
    remember(this, fullText(state.editor).trim());
    this.#terminal.giveBack();
    return ending ?? { exitCode: wasBusy && this.jobs.lostWork ? exitCodes.cancelled : exitCodes.ok };
  }

  /** Without `ending`, the exit code depends on whether the running job still gets done. */
  leave(ending?: UiExit): void {
    this.#end?.(ending);
    this.#end = undefined;
    this.#left.abort();
    this.jobs.cancel();
  }

  async shelveComments(): Promise<boolean> {
    const unsent = this.interactive.comments.splice(0).filter(({ text }) => text.trim());
    if (unsent.length > 0) remember(this, (await import("../session/review/comments.ts")).promptFrom(unsent));
    return unsent.length > 0;
  }

  callUser(news: string | undefined): void {
    callForAttention(news, this.interactive, this.#terminal);
  }

  beforeLeaving<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const done: Promise<T> = work(this.#left.signal).finally(() => this.#unqueued.delete(done));
    this.#unqueued.add(done);
    return done;
  }

  /** Gives the terminal back and exits, whatever is running. */
  abandon(): never {
    this.#terminal.giveBack();
    stopAtOnce();
  }

  /** Shows what an extension or a library prints in the transcript, so that it cannot corrupt a frame. */
  showOutput(text: string): void {
    if (text.trim()) tell(this.state, this.interactive.redactor.text(text.trimEnd()));
    this.#changed();
  }

  report(cause: unknown): void {
    const { message, hint } = toProfferError(cause);
    const { redactor } = this.interactive;
    tell(this.state, redactor.text(message), "bad", redactor.text(hint));
  }

  copy(text: string): void {
    this.#terminal.copy(text);
  }

  adoptSettings(): void {
    const { state } = this;
    const { settings } = this.interactive.context;
    const { bindings, problems } = bind(settings.keys);
    state.bindings = bindings;
    // Until the user's own commands are known too, Enter must not take one of them for the start of a built-in one.
    state.completion.commands = [];
    for (const problem of [...settings.notices, ...problems])
      if (!wasTold(state, problem)) tell(state, problem, "warning");
    try {
      this.#useTheme(settings.theme ?? "auto");
    } catch (error) {
      this.#useTheme("auto");
      if (!wasTold(state, toProfferError(error).message)) this.report(error);
    }
    this.presenter.refresh();
    if (!this.leaving) this.#attempt(() => nextTurn().then(() => this.#showTier()));
  }

  /** Shows the sandbox tier until a session is open and reports its own. */
  async #showTier(): Promise<void> {
    if (!this.interactive.session) this.state.footer.tier = (await tierFor(this.interactive.context)).name;
  }

  #useTheme(name: string): void {
    const { env, folders } = this.interactive.context;
    this.#terminal.canvas.setTheme(
      env.NO_COLOR ? colourless : loadTheme(name, themeFiles(folders), this.#lightTerminal),
    );
  }

  async #take(inputs: Input[]): Promise<void> {
    const idle = this.#inputs.length === 0;
    for (const input of inputs) this.#inputs.push(input);
    if (!idle) return;
    for (const input of this.#inputs) {
      const { overlay, editor } = this.state;
      const typed = editor.text;
      // On a page or a screen each letter is a key of its own.
      const [letter = ""] = input.kind === "text" ? input.text : "";
      if (input.kind === "text" && input.text !== letter && overlay && !("field" in overlay || "filter" in overlay)) {
        const rest: Input[] = [letter, input.text.slice(letter.length)].map((text) => ({ kind: "text", text }));
        this.#inputs.splice(this.#inputs.indexOf(input) + 1, 0, ...rest);
        continue;
      }
      if (input.kind === "background") this.#seeBackground(input.light);
      const effect = update(this.state, input, () => this.#display.frame);
      if (!effect) continue;
      const carriedOut = this.#attempt(() => this.#carryOut(effect, typed));
      if (editsDraft(effect)) await carriedOut;
      // Keys that were typed ahead belong to the question that this may open.
      await nextTurn();
    }
    this.#inputs.length = 0;
    this.#display.now();
    if (wordToComplete(this.state.editor)) this.#attempt(() => findCandidates(this));
  }

  #seeBackground(light: boolean): void {
    if (light === this.#lightTerminal) return;
    this.#lightTerminal = light;
    this.adoptSettings();
  }

  async #carryOut(effect: Effect, typed: string): Promise<void> {
    const { state, jobs, interactive } = this;
    switch (effect.kind) {
      case "submit":
        return submit(this, effect.text, typed);
      case "answer":
        return this.dialogs.answer(effect.value);
      case "screen":
        return effect.take();
      case "cancel":
        if (this.leaving && jobs.busy) this.abandon();
        return jobs.busy && !state.cancelling ? jobs.cancel() : this.leave();
      case "exit":
        return this.leave();
      case "unqueue":
        return jobs.takeBack(-1);
      case "suspend":
        return this.#terminal.suspend();
      case "cycleModel":
        return (await import("./models/cycle.ts")).nextModel(this);
      case "cycleThinking":
        return (await import("./models/cycle.ts")).nextThinking(this);
      case "redraw":
        return this.#terminal.reset();
      case "jobs":
        return (await import("./inbox/jobs-screen.ts")).openOwnJobs(this);
      case "review":
        return showDiff(this);
      case "externalEditor": {
        const edit = (): Promise<string> =>
          editOutside(fullText(state.editor), interactive.context.env, this.#left.signal);
        this.#editing = this.#terminal.lend(edit).then((text) => rewrite(state.editor, text));
        return this.#editing;
      }
      default:
        return carryOutKey(this, effect, typed);
    }
  }

  /** Runs an action. If it fails, the error is shown and the UI goes on. */
  #attempt(action: () => Promise<void>): Promise<void> {
    return action()
      .catch((error) => this.report(error))
      .finally(this.#changed);
  }
}
