/** Overlays as questions that a command can await. An overlay that is closed answers undefined. */
import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "../base/concurrency.ts";
import { toProfferError } from "../base/errors.ts";
import { newEditor } from "./input/editor.ts";
import type { Choice, Overlay, PageRow, Question, State } from "./state.ts";

const typingPauseMs = 1000;

export class Dialogs {
  #resolve: ((value?: string) => void) | undefined;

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
    this.state.overlay = null;
    this.#resolve?.(value);
    this.changed();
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

  /** Asks an extension's question. It waits for a pause in typing and defaults to no, so no stray key says yes. */
  async confirm(question: string, signal: AbortSignal): Promise<boolean> {
    const { state } = this;
    for (let typed = ""; (state.overlay || state.editor.text !== typed) && !signal.aborted; ) {
      typed = state.editor.text;
      await sleep(typingPauseMs);
    }
    if (signal.aborted) return false;
    const choices = ["No", "Yes"].map((value) => ({ value, label: value }));
    const answer = this.pick({ title: "An extension asks", about: question }, choices);
    const stopListening = onAbort(signal, () => this.answer());
    return (await answer.finally(stopListening)) === "Yes";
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
