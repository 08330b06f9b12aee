/** Where the review screen gets its diff, and how it notices that there is a newer one. */
import { isDeepStrictEqual } from "node:util";
import { diffBetween, diffOfProposal } from "../../operations/diffs.ts";
import { diffInProgress, diffOfSession, rejectionsIn } from "../../session/review/own-proposal.ts";
import type { CommandContext } from "../command-context.ts";
import type { Review } from "./model.ts";

/** A stored proposal, or the difference that leads to it from the proposal `against`. */
export interface Stored {
  ref: string;
  against?: string;
}

export class Source {
  #version: unknown[] = [];
  #reading: Promise<unknown> = Promise.resolve();
  #isQueued = false;

  /** Without `stored`, it is the session's own work. */
  constructor(
    private readonly ui: CommandContext,
    private readonly review: Review,
    private readonly stored: Stored | undefined,
  ) {}

  get #present(): unknown[] {
    const { interactive, state, jobs } = this.ui;
    const { commit, applied } = interactive.proposal ?? {};
    return [commit, applied, jobs.runningPrompt, state.working, interactive.comments.length];
  }

  /** Whether to read the diff again. It is false while the reviewer edits or selects, so that no line moves. */
  get isOutdated(): boolean {
    const { editing, anchor, doing } = this.review;
    if (this.stored || this.#isQueued || editing || doing || anchor !== undefined) return false;
    return this.#present.some((fact, at) => fact !== this.#version[at]);
  }

  /** Reads the diff again, after any reading that is under way. */
  read(): Promise<void> {
    this.#isQueued = true;
    const reading = this.#reading.then(() => this.#read());
    this.#reading = reading.catch(() => {});
    return reading;
  }

  async #read(): Promise<void> {
    const { ui, review, stored } = this;
    const { interactive } = ui;
    this.#isQueued = false;
    this.#version = this.#present;
    const { context } = interactive;
    const inProgress = stored ? null : await diffInProgress(interactive, review.scope);
    const diff = stored?.against
      ? await diffBetween(context, [stored.against, stored.ref])
      : stored
        ? await diffOfProposal({ ...context, ref: stored.ref })
        : (inProgress ?? (await diffOfSession(interactive, review.scope)));
    // A question is about the commit that was on the screen when it was asked.
    if (!isDeepStrictEqual(diff.proposal, review.diff.proposal)) review.confirming = undefined;
    const rejected = stored ? [] : rejectionsIn(interactive).map(({ what }) => what);
    Object.assign(review, { diff, rejected, inProgress: inProgress !== null });
    review.layOut();
  }
}
