import { ProfferError } from "../base/errors.ts";
import type { Controls, Extras, Finished } from "../control/controls.ts";
import { OptionalSocket } from "../control/optional-socket.ts";
import type { Interrupted, Steered } from "../control/protocol.ts";
import type { UserContent } from "../model/messages.ts";
import type { RunEvent, RunResult, SessionEvent } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import type { Jobs } from "./jobs.ts";
import type { Presenter } from "./presenter.ts";
import type { State } from "./state.ts";

interface RemoteOwner {
  readonly state: State;
  readonly interactive: InteractiveSession;
  readonly presenter: Presenter;
  readonly jobs: Jobs;
}

/** Lets other processes watch, steer and interrupt the UI. The socket follows the UI from session to session. */
export class RemoteAccess implements Controls {
  readonly frontEnd = "ui";
  #socket: OptionalSocket | undefined;
  /** The session that the socket is for, and whether it listens yet. */
  #run: SessionEvent | undefined;
  #listening = false;
  #closing: Promise<unknown> = Promise.resolve();
  /** The clients that wait for the prompt which they steered. `at` is the index of each one's steering message. */
  readonly #steering: Array<{ at: number; resolve(finished: Finished): void }> = [];
  #steeringCount = 0;

  constructor(private readonly ui: RemoteOwner) {}

  get busy(): boolean {
    return this.ui.jobs.busy;
  }

  get running(): Queued | null {
    return this.ui.jobs.runningPrompt;
  }

  get waiting(): Queued[] {
    return this.ui.jobs.waitingPrompts;
  }

  /** Steers the running prompt, for the user at the keyboard or for a client. Returns false if there is none. */
  trySteering(text: string, source: string, attachments?: UserContent[]): boolean {
    const { state, interactive } = this.ui;
    if (!interactive.session?.steer(text, source, attachments)) return false;
    state.steering.push(interactive.redactor.text(text));
    this.#steeringCount++;
    return true;
  }

  steer(text: string, source: string, { attachments }: Extras = {}): Steered & { finished: Promise<Finished> } {
    const { running } = this;
    const at = this.#steeringCount;
    if (!running || !this.trySteering(text, source, attachments)) {
      const message = "The model is not at work, and the terminal UI takes prompts only from its user.";
      throw new ProfferError("failed", message, "Type it there.");
    }
    this.ui.presenter.refresh();
    const finished = new Promise<Finished>((resolve) => this.#steering.push({ at, resolve }));
    return { steered: true, prompt_id: running.prompt_id, ahead: 0, finished };
  }

  /** As with Ctrl+C, the queued prompts return to the editor. */
  interrupt(): Interrupted {
    const { running, waiting } = this;
    if (!running) return { interrupted: null, dropped: [] };
    this.ui.jobs.cancel();
    return { interrupted: running.prompt_id, dropped: waiting.map(({ prompt_id }) => prompt_id) };
  }

  onRunEvent(event: RunEvent): void {
    if (event.type === "session") {
      if (this.#run && this.#run.session_id !== event.session_id) this.#replaceSocket();
      this.#run = event;
    }
    this.#socket?.host.onRunEvent(event);
  }

  onQueueEvent(event: QueueEvent): void {
    this.#socket?.host.onQueueEvent(event);
  }

  /** Answers the clients that steered the prompt which has just ended. */
  onPromptEnd(result: RunResult, undelivered: number): void {
    const prompt_id = this.running?.prompt_id ?? 0;
    for (const { at, resolve } of this.#steering.splice(0))
      resolve({ ...result, prompt_id, steered: at < this.#steeringCount - undelivered });
    this.#steeringCount = 0;
  }

  /** Brings the socket in line with the current session. It is called before and after a job, and once a session opens. */
  update(): void {
    const { session } = this.ui.interactive;
    if (!this.#socket || (this.#run && !session)) this.#replaceSocket();
    if (!this.#socket || !session || session.id !== this.#run?.session_id) return;
    if (this.#listening) this.#socket.host.session = session;
    else this.#socket.listen(session);
    this.#listening = true;
  }

  async close(): Promise<void> {
    await Promise.all([this.#closing, this.#socket?.close("the user left the UI")]);
  }

  #replaceSocket(): void {
    const { interactive } = this.ui;
    this.#closing = Promise.all([this.#closing, this.#socket?.close("the user went on to another session")]);
    this.#socket = OptionalSocket.prepare(interactive.context, this, () => interactive.redactor);
    this.#run = undefined;
    this.#listening = false;
  }
}
