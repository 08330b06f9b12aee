/** What a reviewer can do on the screen. Each step is one call of the session's or of an operation's. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { ProfferError, toProfferError } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import type { Diff } from "../../operations/diffs.ts";
import { newComment, promptFrom } from "../../session/review/comments.ts";
import { reject, reword, takeBackRejection } from "../../session/review/own-proposal.ts";
import { type LandingStyle, land, offersMerge, publish } from "../actions/landing.ts";
import { send } from "../actions/prompts.ts";
import type { CommandContext } from "../command-context.ts";
import { fullText, newEditor } from "../input/editor.ts";
import { tell } from "../transcript.ts";
import type { Review } from "./model.ts";
import type { Source } from "./source.ts";

type Shown = NonNullable<Diff["proposal"]>;

const notNow = (why: string, hint = ""): ProfferError => new ProfferError("usage", why, hint);

export class Steps {
  constructor(
    private readonly ui: CommandContext,
    private readonly review: Review,
    private readonly source: Source,
    private readonly close: () => void,
  ) {}

  /** Edits the comment at the cursor, or starts one on the selection, the line, the file or the whole proposal. */
  comment(): void {
    const { review } = this;
    const { item } = review;
    const lines = review.selection ?? (item.kind === "hunk" ? review.hunk : item.range);
    // A row with an old and a new line stands for the new one.
    const range = item.kind === "line" && !review.selection ? ([item.range[1], item.range[1]] as const) : lines;
    const comment = item.kind === "comment" ? item.comment : newComment(item.file, range);
    if (item.kind !== "comment") this.#ownComments().push(comment);
    review.editing = { editor: newEditor(comment.text), comment };
    review.layOut();
    review.moveTo(review.items.findIndex((one) => one.kind === "comment" && one.comment === comment));
  }

  /** Ends the writing of a comment. An empty one is removed. */
  endComment(): void {
    const comments = this.#ownComments();
    comments.splice(0, comments.length, ...comments.filter(({ text }) => text.trim()));
    this.review.editing = undefined;
    this.review.layOut();
  }

  sendComments(): void {
    const { ui, review } = this;
    const comments = this.#ownComments();
    if (comments.length === 0) throw notNow("There is no comment to send.", "Press c on a line to write one.");
    review.confirming = {
      question: `Send ${count(comments.length, "comment")} to the agent as the next prompt?`,
      run: async () => {
        const prompt = promptFrom(comments.splice(0));
        send(ui, prompt, { typed: "" });
        ui.state.top = null;
        this.close();
      },
    };
  }

  /** Rejects the selection, the hunk or the file at the cursor. On a comment, it deletes that. */
  async reject(wholeFile: boolean): Promise<void> {
    const { review, ui } = this;
    const { item, scope, hunk } = review;
    if (item.kind === "comment" && !wholeFile) {
      const run = async (): Promise<void> => {
        item.comment.text = "";
        this.endComment();
      };
      review.confirming = { question: "Delete this comment?", run };
      return;
    }
    const { commit } = this.#ownProposal();
    if (!item.file) throw notNow("Move to the hunk or the file that you want to reject.");
    const wanted = { commit, scope, path: item.file.path, range: wholeFile ? undefined : hunk };
    const what = await this.#work("Rejecting", (signal) => reject(ui.interactive, wanted, signal));
    this.#report(`Rejected ${what}.`, "Press u to take that back.");
  }

  async takeBack(): Promise<void> {
    this.#ownComments();
    this.#refuseWhileBusy();
    const what = await this.#work("Taking it back", (signal) => takeBackRejection(this.ui.interactive, signal));
    this.#report(`Brought back ${what}.`);
  }

  editMessage(): void {
    const { review } = this;
    this.#ownProposal();
    const editor = newEditor(review.diff.description);
    editor.cursor = `${editor.text}\n`.indexOf("\n");
    review.editing = { editor };
    review.jumpTo(0);
  }

  async saveMessage(): Promise<void> {
    const { review, ui } = this;
    const text = review.editing ? fullText(review.editing.editor) : "";
    const { commit } = this.#ownProposal();
    if (text !== review.diff.description)
      await this.#work("Saving the message", (signal) => reword(ui.interactive, commit, text, signal));
    review.editing = undefined;
  }

  async switchScope(): Promise<void> {
    this.#ownComments();
    this.review.scope = this.review.scope === "whole" ? "last-prompt" : "whole";
    await this.source.read();
  }

  land(style: LandingStyle): void {
    const { ui, review } = this;
    const shown = this.#landableProposal();
    const files = count(shown.files, "file");
    const run = async (threeWay: boolean): Promise<void> => {
      const how = { ...style, threeWay };
      try {
        this.#landed(
          await this.#work(style.commit ? "Committing" : "Applying", (signal) => land(ui, shown, how, signal)),
        );
      } catch (error) {
        if (threeWay || !offersMerge(error)) throw error;
        review.notice = { text: toProfferError(error).message, role: "bad" };
        review.confirming = { question: "Merge the proposal with your edits?", run: () => run(true) };
      }
    };
    const question = style.commit ? `Apply ${files} and commit as you?` : `Apply ${files} to your checkout?`;
    review.confirming = { question, caution: this.#caution(), run: () => run(false) };
  }

  publish(): void {
    const shown = this.#landableProposal();
    this.review.confirming = {
      question: `Push ${count(shown.files, "file")} as a branch and open its pull request?`,
      caution: this.#caution(),
      run: async () => this.#landed(await this.#work("Publishing", (signal) => publish(this.ui, shown, {}, signal))),
    };
  }

  #caution(): string {
    const { diff, scope, comments = [] } = this.review;
    return [
      scope === "last-prompt" && "That is the whole proposal, and not only the last prompt's part.",
      diff.verify?.passed === false && "Its verification fails.",
      diff.flags.length > 0 && `It has ${count(diff.flags.length, "flag")}.`,
      comments.length > 0 && `You have ${count(comments.length, "unsent comment")}.`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  /** The review of the session's own proposal closes, since the transcript shows the outcome. Any other stays open. */
  #landed(outcome: string): void {
    if (this.review.comments) this.close();
    else this.review.notice = { text: outcome, role: "good" };
  }

  #report(text: string, hint?: string): void {
    tell(this.ui.state, text);
    this.review.notice = { text, role: "text", hint };
  }

  #ownComments(): NonNullable<Review["comments"]> {
    if (this.review.comments) return this.review.comments;
    throw notNow("That needs the proposal's own session.", "Resume that, and open /diff there.");
  }

  #refuseWhileBusy(): void {
    if (this.review.comments && this.ui.jobs.busy)
      throw notNow("The agent is still at work, so that has to wait.", "You can comment meanwhile.");
  }

  #landableProposal(): Shown {
    this.#refuseWhileBusy();
    if (!this.review.diff.proposal) throw notNow("There is no proposal on this screen to do that with.");
    return this.review.diff.proposal;
  }

  #ownProposal(): Shown {
    this.#ownComments();
    return this.#landableProposal();
  }

  /**
   * Runs a step as a job, so that Ctrl+C cancels it and leaving waits for it. While the agent works, a step on another
   * session's proposal runs at once instead.
   */
  async #work<T>(label: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { ui, review } = this;
    this.#refuseWhileBusy();
    review.doing = label;
    try {
      if (ui.jobs.busy) return await work(new AbortController().signal);
      return await new Promise<T>((resolve, fail) => {
        ui.jobs.add({ text: "", label, run: (signal) => work(signal).then(resolve, fail) });
      }).finally(nextTurn);
    } catch (error) {
      // The transcript keeps the reason, since the screen may have been closed meanwhile.
      ui.report(error);
      throw error;
    } finally {
      await this.source.read().finally(() => {
        review.doing = undefined;
      });
    }
  }
}
