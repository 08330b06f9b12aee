/** What the inbox, the list of jobs and the screen that watches one have in common: a head, a foot, and confirmations. */
import { toProfferError } from "../../base/errors.ts";
import type { CommandContext } from "../command-context.ts";
import type { Action } from "../input/bindings.ts";
import type { Input } from "../input/keys.ts";
import type { ScreenView } from "../screen.ts";
import { clip, type Line, paragraph, span, spread, widthOf } from "../text/line.ts";
import type { Role } from "../theme.ts";
import { noticeRows } from "../view/entries.ts";
import { hints } from "../view/overlays.ts";
import { rule } from "../view/panels.ts";

export type Hint = Parameters<typeof hints>[1][number];

const maxMessageRows = 5;
/** After an unknown letter, letters and Enter are ignored as stray text until typing pauses for this long. */
const typingPauseMs = 1000;

export const noName = "(no name)";
export const letterOf = (input: Input): string => (input.kind === "text" ? input.text : "");
export const isStopKey = (input: Input): boolean => input.kind === "key" && input.name === "ctrl+x";

export class Chrome {
  #message: { text: string; role: Role; hint?: string } | undefined;
  #question: { text: string; verb: string; act(): Promise<void> } | undefined;
  #doing: string | undefined;
  #strayAt = 0;

  constructor(private readonly ui: CommandContext) {}

  /** Whether an action is under way. No other starts meanwhile. */
  get busy(): boolean {
    return this.#doing !== undefined;
  }

  say(text: string, role: Role = "muted", hint?: string): void {
    this.#message = this.ui.interactive.redactor.data({ text, role, hint }, ["role"]);
  }

  readonly fail = (cause: unknown): void => {
    const { message, hint } = toProfferError(cause);
    this.say(message, "bad", hint);
  };

  async attempt(doing: string, act: () => Promise<void>): Promise<void> {
    if (this.busy) return;
    this.#doing = doing;
    await act().catch(this.fail);
    this.#doing = undefined;
  }

  /** Asks the user to confirm an action. Enter runs it, and any other key cancels it. */
  confirm(text: string, verb: string, doing: string, act: () => Promise<void>): void {
    if (!this.busy) this.#question = { text, verb, act: () => this.attempt(doing, act) };
  }

  /**
   * Sees each input first, and returns a promise if it has dealt with it. A screen without a field names the `letters`
   * that are its keys, so that a sentence which was meant for the editor sets nothing off.
   */
  take(input: Input, action: Action | undefined, letters?: string): Promise<void> | undefined {
    const [question, letter] = [this.#question, letterOf(input)];
    const isTyping = Date.now() - this.#strayAt < typingPauseMs && (letter !== "" || action === "send");
    const isStray = letters !== undefined && (isTyping || (letter !== "" && (!letters.includes(letter) || !!question)));
    this.#question = undefined;
    this.#message = undefined;
    this.#strayAt = isStray ? Date.now() : 0;
    if (isStray && !question) this.say("This screen takes keys, not text.");
    if (question && action === "send") return question.act();
    return question || isStray ? Promise.resolve() : undefined;
  }

  /** The session's own questions wait until the screen is closed, so the head says when there is one. */
  head(title: Line, facts: Line, width: number): Line[] {
    const asks = this.ui.dialogs.questionWaits;
    return [spread(title, asks ? [span("A question waits behind this screen", "warning")] : facts, width), rule(width)];
  }

  /** Draws the message and the key hints. If the hints do not fit, later ones are dropped, except for the very last. */
  foot(offered: readonly Hint[], { width, height, bindings }: ScreenView): Line[] {
    const [message, question] = [this.#message, this.#question];
    const said = message ? noticeRows(message, width).slice(0, Math.min(maxMessageRows, Math.floor(height / 3))) : [];
    if (this.#doing) return [rule(width), clip([span(`${this.#doing}…`, "accent")], width)];
    if (question) {
      const keys = hints(bindings, [
        ["send", question.verb],
        ["close", "back"],
      ]);
      return [rule(width), ...paragraph(question.text, "warning", width).slice(0, 3), clip(keys, width)];
    }
    const shown = [...offered];
    while (shown.length > 1 && widthOf(hints(bindings, shown)) - 2 > width) shown.splice(-2, 1);
    const keys = hints(bindings, shown);
    const last = keys.at(-1);
    if (last) last.text = last.text.trimEnd();
    return [rule(width), ...said, clip(keys, width)];
  }
}
