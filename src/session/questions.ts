import { onAbort } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";

/** A question for the user. Without a `kind`, the answer is yes or no. */
export interface Asked {
  text: string;
  kind?: "select" | "input";
  choices?: string[];
  /** Whether the user may answer a `select` in words of their own. */
  free?: boolean;
  /** Who asks, unless that is an extension. */
  from?: "approval" | "model";
  /** The unified diff of an edit that waits for approval. */
  diff?: string;
}

export interface Question extends Asked {
  question_id: number;
}

export type QuestionEvent =
  ({ type: "question" } & Question) | { type: "question_answered"; question_id: number; yes: boolean; value?: string };

/** `value` is the choice or the text. A `select` or an `input` that gets none has been declined. */
export interface Answer {
  yes?: boolean;
  value?: string;
}

/** Asks the user of a front end. Its signal aborts when someone else has answered. */
export type Dialog = (asked: Asked, signal: AbortSignal) => Promise<Answer>;

/** The questions that a session puts to its user. The first answer counts, whichever front end it comes from. */
export class Questions {
  /** Is set by a front end that has a user to ask. */
  dialog: Dialog | undefined;
  /** Whether some client is there to call `answer`. */
  canBeAnswered: () => boolean = () => false;
  readonly #open = new Map<number, { asked: Asked; settle(answer: Answer): void }>();
  #lastId = 0;

  constructor(private readonly emit: (event: QuestionEvent) => void) {}

  get open(): Question[] {
    return [...this.#open].map(([question_id, { asked }]) => ({ question_id, ...asked }));
  }

  /** Whether somebody is there to answer. */
  get attended(): boolean {
    return !!this.dialog || this.canBeAnswered();
  }

  /** Where nobody can answer, or after a cancellation, the answer is no. */
  async ask(text: string, signal: AbortSignal): Promise<boolean> {
    return (await this.put({ text }, signal)).yes === true;
  }

  /** One of the choices. It is undefined where nobody can answer, after a cancellation, and if the user declines. */
  async select(text: string, choices: readonly string[], signal: AbortSignal): Promise<string | undefined> {
    if (choices.length === 0) return undefined;
    return (await this.put({ text, kind: "select", choices: [...choices] }, signal)).value;
  }

  /** What the user types. It is undefined in the same cases as for `select`. */
  async input(text: string, signal: AbortSignal): Promise<string | undefined> {
    return (await this.put({ text, kind: "input" }, signal)).value;
  }

  /** The answer is empty if there was nobody to ask. */
  async put(asked: Asked, signal: AbortSignal): Promise<Answer> {
    const { dialog, attended } = this;
    if (!attended) return {};
    const question_id = ++this.#lastId;
    const answered = new Promise<Answer>((settle) => this.#open.set(question_id, { asked, settle }));
    const over = new AbortController();
    const decline = (): boolean => this.answer(question_id, { yes: false });
    this.emit({ type: "question", question_id, ...asked });
    dialog?.(asked, over.signal)
      .then((answer) => this.answer(question_id, answer))
      .catch(decline);
    const stopListening = onAbort(signal, decline);
    const answer = await answered;
    stopListening();
    over.abort();
    this.emit({ type: "question_answered", question_id, ...answer, yes: answer.yes === true });
    return answer;
  }

  /** False if no such question is open. An answer that does not fit throws, and leaves the question open. */
  answer(question_id: number, answer: Answer): boolean {
    const question = this.#open.get(question_id);
    question?.settle(checkedAnswer(answer, question.asked));
    return this.#open.delete(question_id);
  }
}

function checkedAnswer({ yes, value }: Answer, { kind, choices = [], free }: Asked): Answer {
  if (!kind) {
    if (yes === undefined)
      throw new ProfferError("usage", "This question takes yes or no.", "Answer with one of them.");
    return { yes };
  }
  if (value === undefined) return { yes: false };
  if (kind === "input") return { yes: true, value };
  const typed = value.trim().toLowerCase();
  const choice =
    choices.find((one) => one === value) ??
    choices.find((one) => one.trim().toLowerCase() === typed) ??
    (/^\d+$/.test(typed) ? choices[Number(typed) - 1] : undefined) ??
    (free && typed ? value : undefined);
  if (choice !== undefined) return { yes: true, value: choice };
  if (yes === false) return { yes };
  const hint = `Give one of these, or its number: ${numbered(choices)}.`;
  throw new ProfferError("usage", `"${oneLine(value, 60)}" is not one of the choices.`, hint);
}

export function numbered(choices: readonly string[]): string {
  return choices.map((choice, at) => `${at + 1}) ${oneLine(choice, 200)}`).join(", ");
}
