/** The visible queue. Prompts and the commands that need the session run one at a time, in the order typed. */
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import { Queue } from "../session/queue.ts";
import { returnToEditor } from "./input/editor.ts";
import type { Presenter } from "./presenter.ts";
import type { State } from "./state.ts";
import { tell } from "./transcript.ts";

interface UiJob {
  /** The text that the user typed. It is empty for a job that a dialog started. */
  text: string;
  label: string;
  /** Set if the job sends a prompt to the model. */
  prompt?: Queued;
  /** Sends this prompt as a steering message instead of running it. */
  steer?(): void;
  /**
   * If this throws, is cancelled or returns "failed", the jobs behind it return to the editor. It returns "cancelled" if
   * the signal stopped it before it was done.
   */
  run(signal: AbortSignal): Promise<unknown>;
}

interface JobsOwner {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly remote: { update(): void; onQueueEvent(event: QueueEvent): void };
  report(cause: unknown): void;
}

export class Jobs {
  /** Whether a cancellation left the latest job undone, or dropped the jobs behind it. */
  lostWork = false;
  #lastPromptId = 0;
  readonly #queue = new Queue<UiJob>((step, { label, prompt }) => {
    const { state, remote } = this.ui;
    if (step === "queued" && !this.busy) remote.update();
    if (prompt) remote.onQueueEvent({ type: `prompt_${step}`, ...prompt });
    if (step === "finish") remote.update();
    if (step === "start") state.activity = { label, since: Date.now() };
    if (step === "finish") Object.assign(state, { activity: null, streaming: null });
    this.#show();
  });

  constructor(private readonly ui: JobsOwner) {}

  get busy(): boolean {
    return this.#queue.busy;
  }

  get runningPrompt(): Queued | null {
    return this.#queue.running?.prompt ?? null;
  }

  get waitingPrompts(): Queued[] {
    return this.#queue.waiting.flatMap(({ prompt }) => prompt ?? []);
  }

  addPrompt(job: UiJob): void {
    this.add({ ...job, prompt: { prompt_id: ++this.#lastPromptId, source: "user", text: job.text } });
  }

  add(job: UiJob): void {
    void this.#queue.add(job, async (signal) => {
      const outcome = await job.run(signal).catch((error) => {
        if (signal.aborted) tell(this.ui.state, "Cancelled.", "warning");
        else this.ui.report(error);
        return signal.aborted ? "cancelled" : "failed";
      });
      this.lostWork = signal.aborted && (outcome === "cancelled" || this.#queue.waiting.length > 0);
      if (outcome === "failed" || signal.aborted) this.takeBack(0);
    });
  }

  /** Moves the waiting jobs from index `from` on back into the editor. -1 means the last one. */
  takeBack(from: number): void {
    const texts = this.#queue.clear(from).map(({ text }) => text);
    returnToEditor(this.ui.state.editor, texts);
  }

  /** If the last job that waits is a prompt, takes it out of the queue and steers with it. */
  steerWithLast(): void {
    if (this.#queue.waiting.at(-1)?.steer) this.#queue.clear(-1)[0]?.steer?.();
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
