/** Overlays as questions that a command can await. An overlay that is closed answers undefined. */
import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "../base/concurrency.ts";
import { toProfferError } from "../base/errors.ts";
import { looseDiff } from "../presentation/short-diff.ts";
import type { Answer, Asked } from "../session/questions.ts";
import { newEditor } from "./input/editor.ts";
import type { Screen } from "./screen.ts";
import type { Choice, Overlay, PageRow, Question, State } from "./state.ts";

const typingPauseMs = 1000;
const showAll = "Show all of it";
const titles = { extension: "An extension asks", model: "The model asks", approval: "Allow this?" };

export class Dialogs {
  /** Whether a question of the session's waits for its turn on the screen. */
  questionWaits = false;
  #resolve: ((value?: string) => void) | undefined;
  /** The open screens. The last is shown whenever no other overlay is. */
  readonly #screens: Array<{ kind: "screen"; screen: Screen }> = [];

  constructor(
    private readonly state: State,
    private readonly changed: () => void,
  ) {}

  show(overlay: Overlay): Promise<string | undefined> {
    this.answer();
    this.state.overlay = overlay;
    this.changed();
    return new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  answer(value?: string): void {
    this.state.overlay = this.#screens.at(-1) ?? null;
    this.#resolve?.(value);
    this.changed();
  }

  /**
   * Shows a screen until it calls `close`, which aborts `closed`. Questions and screens that open meanwhile return to
   * it.
   */
  open(make: (close: () => void, changed: () => void, closed: AbortSignal) => Screen): Promise<void> {
    const closed = new AbortController();
    return new Promise((resolve) => {
      const close = (): void => {
        if (this.#screens.includes(overlay)) this.#screens.splice(this.#screens.indexOf(overlay), 1);
        if (this.state.overlay === overlay) this.answer();
        closed.abort();
        resolve();
      };
      const overlay = { kind: "screen" as const, screen: make(close, this.changed, closed.signal) };
      this.#screens.push(overlay);
      this.answer();
    });
  }

  pick(question: Question & { open?: boolean }, choices: Choice[], present?: string): Promise<string | undefined> {
    const index = Math.max(
      0,
      choices.findIndex(({ value }) => value === present),
    );
    return this.show({ kind: "pick", ...question, choices, filter: newEditor(), index });
  }

  ask(question: Question & { secret?: boolean }, present = ""): Promise<string | undefined> {
    return this.show({ kind: "ask", ...question, field: newEditor(present) });
  }

  async page(title: string, rows: PageRow[]): Promise<void> {
    await this.show({ kind: "page", title, rows, top: { item: 0, row: 0 } });
  }

  /** Asks a question once typing has paused, with "No" selected, so that a stray key cannot approve it. */
  async put(asked: Asked, signal: AbortSignal): Promise<Answer> {
    const { state } = this;
    for (let typed = ""; (state.overlay || state.editor.text !== typed) && !signal.aborted; ) {
      typed = state.editor.text;
      this.questionWaits = true;
      this.changed();
      await sleep(typingPauseMs);
    }
    this.questionWaits = false;
    if (signal.aborted) return { yes: false };
    const { kind, text, free, from = "extension", diff } = asked;
    // A call follows on lines of its own, and may be long. The question about a host is only one sentence.
    const mayHaveMore = from === "approval" && text.includes("\n");
    const { choices = ["No", "Yes", ...(mayHaveMore ? [showAll] : [])] } = asked;
    const question = { title: titles[from], about: text, diff: diff ? looseDiff(diff) : [] };
    const labelled = choices.map((value) => ({ value, label: value }));
    const stopListening = onAbort(signal, () => this.answer());
    const show = (): Promise<string | undefined> =>
      kind === "input" ? this.ask(question) : this.pick({ ...question, open: free }, labelled);
    let value = await show();
    while (!kind && value === showAll) {
      await this.page(question.title, [text, ...question.diff]);
      value = signal.aborted ? undefined : await show();
    }
    stopListening();
    return kind ? { value } : { yes: value === "Yes" };
  }

  /** Says what is being waited for. Esc stops the wait, which then gives undefined. */
  async waitFor<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const stop = new AbortController();
    const overlay: Overlay = { kind: "wait", title };
    void this.show(overlay).then(() => stop.abort());
    try {
      return await work(stop.signal);
    } catch (error) {
      if (stop.signal.aborted) return undefined;
      throw error;
    } finally {
      if (this.state.overlay === overlay) this.answer();
    }
  }
}

/** Asks until `use` accepts the answer without throwing. Returns false if the user goes back. */
export async function askUntilValid(
  ask: (problem?: string, last?: string) => Promise<string | undefined>,
  use: (answer: string) => unknown,
): Promise<boolean> {
  for (let answer = await ask(); answer !== undefined; ) {
    try {
      await use(answer);
      return true;
    } catch (error) {
      answer = await ask(toProfferError(error).message, answer);
    }
  }
  return false;
}
