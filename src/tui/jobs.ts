/** The visible queue. Prompts and the commands that need the session run one at a time, in the order typed. */
import type { InteractiveSession } from "../session/interactive-session.ts";
import { Queue } from "../session/queue.ts";
import { returnToEditor } from "./input/editor.ts";
import type { Presenter } from "./presenter.ts";
import type { State } from "./state.ts";
import { tell } from "./transcript.ts";

interface UiJob {
  /** The text that the user typed. It is empty for a job that a dialog started. */
  text: string;
  label: string;
  /** If this throws, is cancelled or returns "failed", the jobs behind it return to the editor. */
  run(signal: AbortSignal): Promise<unknown>;
}

interface JobsOwner {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  report(cause: unknown): void;
}

export class Jobs {
  readonly #queue = new Queue<UiJob>((step, { label }) => {
    const { state } = this.ui;
    if (step === "start") state.activity = { label, since: Date.now() };
    if (step === "finish") Object.assign(state, { activity: null, streaming: null });
    this.#show();
  });

  constructor(private readonly ui: JobsOwner) {}

  get busy(): boolean {
    return this.#queue.busy;
  }

  add(job: UiJob): void {
    void this.#queue.add(job, async (signal) => {
      const outcome = await job.run(signal).catch((error) => {
        if (signal.aborted) tell(this.ui.state, "Cancelled.", "warning");
        else this.ui.report(error);
        return "failed";
      });
      if (outcome === "failed" || signal.aborted) this.takeBack(0);
    });
  }

  /** Moves the waiting jobs from index `from` on back into the editor. -1 means the last one. */
  takeBack(from: number): void {
    const texts = this.#queue.clear(from).map(({ text }) => text);
    returnToEditor(this.ui.state.editor, texts);
  }

  cancel(): void {
    this.#queue.interrupt();
    this.#show();
  }

  idle(): Promise<void> {
    return this.#queue.idle();
  }

  #show(): void {
    const { state, interactive, presenter } = this.ui;
    state.queue = this.#queue.waiting.map(
      ({ text, label }) => interactive.redactor.text(text.slice(0, 10_000)) || label,
    );
    state.cancelling = this.#queue.cancelling;
    presenter.refresh();
  }
}
