import { onAbort } from "../base/concurrency.ts";
import type { Emit } from "./events.ts";

export interface Question {
  question_id: number;
  text: string;
}

/** The questions that a session puts to its user. The first answer counts, whichever front end it comes from. */
export class Questions {
  /** Asks the user of the front end that opened the session. Its signal aborts when someone else has answered. */
  asker: ((text: string, signal: AbortSignal) => Promise<boolean>) | undefined;
  /** Whether some client is there to call `answer`. */
  canBeAnswered: () => boolean = () => false;
  readonly #open = new Map<number, { text: string; settle(yes: boolean): void }>();
  #lastId = 0;

  constructor(private readonly emit: Emit) {}

  get open(): Question[] {
    return [...this.#open].map(([question_id, { text }]) => ({ question_id, text }));
  }

  /** Where nobody can answer, or after a cancellation, the answer is no. */
  async ask(text: string, signal: AbortSignal): Promise<boolean> {
    if (!this.asker && !this.canBeAnswered()) return false;
    const question_id = ++this.#lastId;
    const answered = new Promise<boolean>((settle) => this.#open.set(question_id, { text, settle }));
    const over = new AbortController();
    this.emit({ type: "question", question_id, text });
    this.asker?.(text, over.signal).then(
      (yes) => this.answer(question_id, yes),
      () => this.answer(question_id, false),
    );
    const stopListening = onAbort(signal, () => this.answer(question_id, false));
    const yes = await answered;
    stopListening();
    over.abort();
    this.emit({ type: "question_answered", question_id, yes });
    return yes;
  }

  /** False if no such question is open. */
  answer(question_id: number, yes: boolean): boolean {
    this.#open.get(question_id)?.settle(yes);
    return this.#open.delete(question_id);
  }
}
