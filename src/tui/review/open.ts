/** The review screen: it joins the diff, its drawing and the keys. */
import { toProfferError } from "../../base/errors.ts";
import type { CommandContext } from "../command-context.ts";
import { type Action, keyFor } from "../input/bindings.ts";
import { edit, fullText, moveRow, paste, type } from "../input/editor.ts";
import type { Input } from "../input/keys.ts";
import type { Screen, ScreenView } from "../screen.ts";
import type { PageRow } from "../state.ts";
import { type Span, span } from "../text/line.ts";
import { CodeColours } from "./code.ts";
import { Review } from "./model.ts";
import { goToFile, moveFor } from "./moves.ts";
import { Source, type Stored } from "./source.ts";
import { Steps } from "./steps.ts";
import { type Layout, layOut } from "./view.ts";

/** After an unknown letter, letters and Enter are ignored as stray text until typing pauses for this long. */
const typingPauseMs = 1000;

const helpRows = (key: (action: Action) => string): PageRow[] => [
  "Moving",
  ["↑ ↓, j k", "a line"],
  ["Space, b", "a page down, or up"],
  ["n, N", "the next hunk, or the one before"],
  [`${key("next")}, ${key("previous")}, → ←`, "the next file, or the one before"],
  ["], [", "the next comment, or the one before"],
  ["g, G", "the message at the top, or the end"],
  "Looking",
  ["l", "only what changed since the last prompt, or all again"],
  ["s", "side by side, or one column"],
  ["f", "hide or show the file list"],
  "Changing the proposal",
  ["v", "start or end a selection of lines"],
  [`c, ${key("send")}`, "comment on the line, selection, file or message; edit a comment"],
  ["x", "reject the hunk or the selection; delete a comment"],
  ["X", "reject the file"],
  ["u", "take back the last rejection"],
  ["m", "edit the message"],
  "Going on (each asks first)",
  ["S", "send the comments as the next prompt"],
  ["a", "apply it to your checkout"],
  ["C", "apply it and commit it as you"],
  ["P", "push it and open its pull request"],
  [`${key("close")}, q`, "close; the comments stay"],
];

class ReviewScreen implements Screen {
  readonly #steps: Steps;
  readonly #colours: CodeColours;
  #view: ScreenView | undefined;
  #strayAt = 0;

  constructor(
    private readonly ui: CommandContext,
    private readonly review: Review,
    private readonly source: Source,
    private readonly close: () => void,
    private readonly changed: () => void,
  ) {
    this.#steps = new Steps(ui, review, source, close);
    this.#colours = new CodeColours(changed, Boolean(ui.interactive.context.env.NO_COLOR));
  }

  draw(view: ScreenView): Layout {
    this.#view = view;
    if (this.source.isOutdated) void this.source.read().catch(this.#show).finally(this.changed);
    return layOut(this.review, view, this.#colours, this.#remark);
  }

  async take(input: Input, action: Action | undefined): Promise<void> {
    const { review } = this;
    const view = this.#view;
    if (action === "close" && (!view || review.doing)) return this.close();
    // Other keys are ignored until the diff has been drawn, and while a step is changing it.
    if (!view || review.doing || input.kind === "background") return;
    const layout = (): Layout => layOut(review, view, this.#colours);
    review.notice = undefined;
    try {
      await (review.editing
        ? this.#write(review.editing, input, action, layout)
        : this.#press(input, action, layout()));
    } catch (error) {
      this.#show(error);
    }
  }

  get #remark(): Span | undefined {
    const { dialogs, jobs } = this.ui;
    if (dialogs.questionWaits) return span("A question waits behind this screen", "warning");
    return this.review.comments && jobs.busy ? span("● the agent is at work", "accent") : undefined;
  }

  readonly #show = (error: unknown): void => {
    const { message, hint } = toProfferError(error);
    const { redactor } = this.ui.interactive;
    this.review.notice = { text: redactor.text(message), hint: redactor.text(hint), role: "bad" };
  };

  #write(
    { editor, comment }: NonNullable<Review["editing"]>,
    input: Input,
    action: Action | undefined,
    layout: () => Layout,
  ): unknown {
    if (action === "send" || action === "close") {
      if (comment) return this.#steps.endComment();
      if (action === "send") return this.#steps.saveMessage();
      this.review.editing = undefined;
    } else if (input.kind === "text") type(editor, input.text);
    else if (input.kind === "paste") paste(editor, input.text);
    else if (action === "up" || action === "down") moveRow(editor, action === "up" ? -1 : 1, layout().textWidth);
    else if (action) edit(editor, action);
    // The comment has the text at once, so that nothing is lost however the screen ends.
    if (comment) comment.text = fullText(editor);
    return undefined;
  }

  #press(input: Input, action: Action | undefined, layout: Layout): unknown {
    const { review } = this;
    const { confirming } = review;
    const letter = input.kind === "text" ? input.text : "";
    review.confirming = undefined;
    if (confirming && action === "send") return confirming.run();
    const run = this.#meaningOf(action, letter, layout);
    const isTyping = Date.now() - this.#strayAt < typingPauseMs && (letter !== "" || action === "send");
    const isStray = isTyping || input.kind === "paste" || (letter !== "" && (!run || confirming !== undefined));
    this.#strayAt = isStray ? Date.now() : 0;
    if (confirming) return undefined;
    if (isStray)
      review.notice = { text: "This screen takes keys, not text.", hint: "Press ? to see them.", role: "muted" };
    else if (input.kind === "click") this.#click(input, layout);
    else return run?.();
    return undefined;
  }

  #click({ row, column }: Extract<Input, { kind: "click" }>, { targets, sidebar }: Layout): void {
    const { item, file } = targets[row] ?? {};
    if (item === undefined || column < sidebar) goToFile(this.review, file);
    else this.review.moveTo(item);
  }

  #meaningOf(action: Action | undefined, letter: string, layout: Layout): (() => unknown) | undefined {
    const { review, ui } = this;
    const steps = this.#steps;
    const move = moveFor(action, letter);
    if (move) return () => move(review, layout);
    if (action === "close" && review.anchor !== undefined) return this.#meaningOf(undefined, "v", layout);
    if (action === "close" || action === "review") return this.close;
    const letters: Record<string, (() => unknown) | undefined> = {
      q: this.close,
      c: () => steps.comment(),
      x: () => steps.reject(false),
      X: () => steps.reject(true),
      u: () => steps.takeBack(),
      m: () => steps.editMessage(),
      l: () => steps.switchScope(),
      S: () => steps.sendComments(),
      a: () => steps.land({}),
      C: () => steps.land({ commit: true }),
      P: () => steps.publish(),
      "?": () =>
        ui.dialogs.page(
          "Keys of the review",
          helpRows((one) => keyFor(ui.state.bindings, one)),
        ),
    };
    return letters[action === "send" ? "c" : letter];
  }
}

/** Shows a stored proposal, or without one the session's own work. It resolves when the screen is closed. */
export async function openReview(ui: CommandContext, stored?: Stored): Promise<void> {
  const isOwn = !stored || (!stored.against && stored.ref === ui.interactive.proposal?.ref);
  const review = new Review(isOwn ? ui.interactive.comments : undefined);
  const source = new Source(ui, review, isOwn ? undefined : stored);
  await source.read();
  await ui.dialogs.open((close, changed) => new ReviewScreen(ui, review, source, close, changed));
}
