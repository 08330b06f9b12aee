/** The full-screen UI: it joins the terminal, the state and the session. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { exitCodes, type ProfferError, toProfferError } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import { themeFiles } from "../customising/sources.ts";
import { textOf } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import type { UserContent } from "../model/messages.ts";
import type { Context } from "../run/context.ts";
import type { Origin } from "../run/history.ts";
import { readPrompts, storePrompt } from "../run/prompt-history.ts";
import type { Layer } from "../settings/table.ts";
import { editOutside } from "./actions/outside.ts";
import { handBack, runCommand, send } from "./actions/prompts.ts";
import { review } from "./actions/proposal.ts";
import { setUp } from "./actions/setup.ts";
import { allCommandChoices, commandChoices, isSlashCommand, runSlashCommand } from "./commands.ts";
import { Conductor } from "./conductor.ts";
import type { Desk } from "./desk.ts";
import { Dialogs } from "./dialogs.ts";
import { Display } from "./display.ts";
import { bind } from "./input/bindings.ts";
import { updateCompletion, wordToComplete } from "./input/completion.ts";
import { fullText, rewrite } from "./input/editor.ts";
import type { Input } from "./input/keys.ts";
import { type Effect, update } from "./input/update.ts";
import { Jobs } from "./jobs.ts";
import { newState } from "./state.ts";
import { Terminal } from "./terminal.ts";
import { colourless, loadTheme } from "./theme.ts";
import { tell, wasTold } from "./transcript.ts";

export interface Start {
  task: string;
  attachments: UserContent[];
  origin: Origin;
}

export interface Ending {
  exitCode: number;
  error?: ProfferError;
}

const filesFreshMs = 5000;

export class Ui implements Desk {
  readonly state = newState();
  readonly #changed = (): void => this.#display.soon();
  readonly #terminal = new Terminal({
    onInputs: (inputs) => void this.#take(inputs),
    onReset: this.#changed,
    onClosed: () => this.leave({ exitCode: exitCodes.cancelled }),
  });
  readonly #display: Display = new Display(this.state, this.#terminal);
  readonly dialogs = new Dialogs(this.state, this.#changed);
  readonly conductor: Conductor;
  readonly jobs = new Jobs(this.state, {
    changed: this.#changed,
    failed: (error) => this.#report(error),
    dropped: (texts) => handBack(this.state, texts),
    redact: (text) => this.conductor.redactor.text(text),
  });
  /** Inputs that wait for the one before them to take effect. */
  readonly #inputs: Input[] = [];
  #end: ((ending: Ending) => void) | undefined;
  readonly #left = new AbortController();
  #editing: Promise<void> | undefined;
  #lightTerminal: boolean;
  #filesListedAt = 0;

  constructor(repository: Repository, load: (above: Layer) => Context) {
    this.conductor = new Conductor(this.state, repository, {
      load,
      changed: this.#changed,
      confirm: (question, signal) => this.dialogs.confirm(question, signal),
    });
    this.#lightTerminal = /;(7|15)$/.test(this.conductor.context.env.COLORFGBG ?? "");
  }

  get leaving(): boolean {
    return this.#end === undefined;
  }

  /** Another program has the terminal. */
  get away(): boolean {
    return this.#terminal.lent;
  }

  /** Resolves when the user has left, the running work is saved and the terminal is as it was. */
  async run(start: Start): Promise<Ending> {
    const { state, conductor } = this;
    const { project } = conductor.repository;
    const left = new Promise<Ending>((resolve) => {
      this.#end = resolve;
    });
    state.entries.push({ kind: "welcome", version: version(), project, applies: conductor.context.settings.apply });
    state.history.prompts = readPrompts(conductor.context.folders, project);
    this.adoptSettings();
    this.#terminal.take();
    this.#display.now();
    if (!conductor.context.env.NO_COLOR) this.#terminal.askForBackground();
    this.#attempt(() => this.#begin(start));

    const ending = await left;
    if (ending.error) this.#terminal.giveBack();
    await Promise.allSettled([this.jobs.idle, this.#editing]);
    this.#remember(fullText(state.editor).trim());
    this.#terminal.giveBack();
    return ending;
  }

  leave(ending: Ending = { exitCode: this.jobs.busy ? exitCodes.cancelled : exitCodes.ok }): void {
    this.#end?.(ending);
    this.#end = undefined;
    this.#left.abort();
    this.jobs.cancel();
  }

  /** Gives the terminal back and exits, whatever is running. */
  abandon(): never {
    this.#terminal.giveBack();
    process.stderr.write("Stopped at once. `proffer workspace gc` saves what the run had changed.\n");
    process.exit(exitCodes.cancelled);
  }

  /** For what an extension or a library would print, which must not land in the middle of a frame. */
  showOutput(text: string): void {
    tell(this.state, this.conductor.redactor.text(text.trimEnd()));
    this.#changed();
  }

  copy(text: string): void {
    this.#terminal.copy(text);
  }

  adoptSettings(): void {
    const { state } = this;
    const { settings } = this.conductor.context;
    const { bindings, problems } = bind(settings.keys);
    state.bindings = bindings;
    state.completion.commands = commandChoices();
    for (const problem of [...settings.notices, ...problems])
      if (!wasTold(state, problem)) tell(state, problem, "warning");
    try {
      this.#useTheme(settings.theme ?? "auto");
    } catch (error) {
      this.#useTheme("auto");
      if (!wasTold(state, toProfferError(error).message)) this.#report(error);
    }
    if (!this.leaving) this.#attempt(() => nextTurn().then(() => this.conductor.showTier()));
  }

  #useTheme(name: string): void {
    const { env, folders } = this.conductor.context;
    this.#terminal.canvas.setTheme(
      env.NO_COLOR ? colourless : loadTheme(name, themeFiles(folders), this.#lightTerminal),
    );
  }

  async #begin({ task, attachments, origin }: Start): Promise<void> {
    const { state, conductor, jobs } = this;
    if (!conductor.context.settings.model) await setUp(this);
    if (this.leaving) return;
    if (origin.kind !== "new") {
      const refuse = (cause: unknown): false => {
        const error = toProfferError(cause);
        this.leave({ exitCode: error.exitCode, error });
        return false;
      };
      jobs.add({
        text: "",
        label: "Opening the session",
        run: (signal) => conductor.switchTo(origin, signal).then(() => true, refuse),
      });
    }
    if (attachments.length > 0) send(this, task || "See the attached files.", { typed: "", attachments });
    else if (task && conductor.context.settings.model) send(this, task);
    else handBack(state, [task]);
    this.#remember(task);
  }

  async #take(inputs: Input[]): Promise<void> {
    const idle = this.#inputs.length === 0;
    for (const input of inputs) this.#inputs.push(input);
    if (!idle) return;
    for (const input of this.#inputs) {
      const { overlay, editor } = this.state;
      const typed = editor.text;
      // On a page each letter is a key of its own.
      if (input.kind === "text" && input.text.length > 1 && (overlay?.kind === "page" || overlay?.kind === "review")) {
        const rest: Input[] = [input.text.slice(0, 1), input.text.slice(1)].map((text) => ({ kind: "text", text }));
        this.#inputs.splice(this.#inputs.indexOf(input) + 1, 0, ...rest);
        continue;
      }
      if (input.kind === "background") this.#seeBackground(input.light);
      const effect = update(this.state, input, () => this.#display.frame);
      if (!effect) continue;
      this.#attempt(() => this.#carryOut(effect, typed));
      // Keys that were typed ahead belong to the question that this may open.
      await nextTurn();
    }
    this.#inputs.length = 0;
    this.#display.now();
    if (wordToComplete(this.state.editor)) this.#attempt(() => this.#findCompletions());
  }

  #seeBackground(light: boolean): void {
    if (light === this.#lightTerminal) return;
    this.#lightTerminal = light;
    this.adoptSettings();
  }

  async #carryOut(effect: Effect, typed: string): Promise<void> {
    const { state, jobs, conductor } = this;
    switch (effect.kind) {
      case "submit":
        return this.#submit(effect.text, typed);
      case "answer":
        return this.dialogs.answer(effect.value);
      case "cancel":
        if (this.leaving && jobs.busy) this.abandon();
        return jobs.busy && !state.cancelling ? jobs.cancel() : this.leave();
      case "exit":
        return this.leave();
      case "unqueue":
        return handBack(state, [jobs.takeBack() ?? ""]);
      case "suspend":
        return this.#terminal.suspend();
      case "redraw":
        return this.#terminal.reset();
      case "review":
        return review(this);
      case "externalEditor": {
        const edit = (): Promise<string> =>
          editOutside(fullText(state.editor), conductor.context.env, this.#left.signal);
        this.#editing = this.#terminal.lend(edit).then((text) => rewrite(state.editor, text));
        return this.#editing;
      }
    }
  }

  async #submit(text: string, typed: string): Promise<void> {
    const hasModel = (): boolean => Boolean(this.conductor.context.settings.model);
    if (this.leaving) return handBack(this.state, [text]);
    this.#remember(text);
    if (isSlashCommand(text)) return runSlashCommand(this, text);
    if (!hasModel()) await setUp(this);
    if (!hasModel()) return handBack(this.state, [text]);
    return text.startsWith("!") ? runCommand(this, text.slice(1).trim()) : send(this, text, { typed });
  }

  #remember(text: string): void {
    const { prompts } = this.state.history;
    const { context, repository, redactor } = this.conductor;
    if (!text || text === prompts.at(-1) || /^\/(exit|quit|q)$/.test(text)) return;
    prompts.push(text);
    if (!context.settings.noSession) storePrompt(context.folders, repository.project, redactor.text(text));
  }

  async #findCompletions(): Promise<void> {
    const { state, conductor } = this;
    const { completion, proposal } = state;
    if (wordToComplete(state.editor)?.startsWith("/")) completion.commands = await allCommandChoices(this);
    else if (Date.now() - this.#filesListedAt < filesFreshMs) return;
    else {
      this.#filesListedAt = Date.now();
      const listed = await conductor.repository.git.records([
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
      ]);
      const files = new Set([...listed.map(textOf), ...(proposal?.paths ?? [])]);
      completion.files = [...files].sort((one, other) => one.length - other.length);
    }
    const picked = completion.choices[completion.index]?.value;
    updateCompletion(state);
    completion.index = Math.max(
      0,
      completion.choices.findIndex(({ value }) => value === picked),
    );
  }

  /** Whatever goes wrong in an action is told, and the UI goes on. */
  #attempt(action: () => Promise<void>): void {
    action()
      .catch((error) => this.#report(error))
      .finally(this.#changed);
  }

  #report(cause: unknown): void {
    const { message, hint } = toProfferError(cause);
    const { redactor } = this.conductor;
    tell(this.state, redactor.text(message), "bad", redactor.text(hint));
  }
}
