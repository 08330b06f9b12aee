import { ProfferError } from "../base/errors.ts";
import type { Controls, Extras, Finished } from "../control/controls.ts";
import type { Interrupted, Steered } from "../control/protocol.ts";
import type { RunResult } from "../session/events.ts";
import type { Queued } from "../session/prompt-queue.ts";
import type { Session } from "../session/session.ts";

const prompt_id = 1;

/** The controls that other processes have over a `-p` run. They can steer or cancel its one prompt. */
export class HeadlessControls implements Controls {
  readonly frontEnd = "headless";
  readonly waiting = [];
  /** One session, or one for each of the `--attempts`. */
  readonly sessions: Session[] = [];
  readonly cancel = new AbortController();
  running: Queued | null;
  readonly #steering: Array<(finished: Finished) => void> = [];

  constructor(task: string) {
    this.running = { prompt_id, source: "user", text: task };
  }

  get busy(): boolean {
    return this.running !== null;
  }

  steer(text: string, source: string, { attachments }: Extras = {}): Steered & { finished: Promise<Finished> } {
    if (this.sessions.filter((session) => session.steer(text, source, attachments)).length === 0) {
      const hint = "Once the run has ended, send the text as a follow-up with `proffer --resume ID -p`.";
      throw new ProfferError("failed", "The model is not at work, and a `-p` run takes no second prompt.", hint);
    }
    return { steered: true, prompt_id, ahead: 0, finished: new Promise((resolve) => this.#steering.push(resolve)) };
  }

  interrupt(): Interrupted {
    this.cancel.abort();
    return { interrupted: this.running?.prompt_id ?? null, dropped: [] };
  }

  quit(): void {
    this.cancel.abort();
  }

  /** Answers the clients that wait. Returns how many steering messages the model of the result's session never got. */
  finish(result: RunResult): number {
    this.running = null;
    const missed = this.sessions.find(({ id }) => id === result.session_id)?.takeUndeliveredSteering().length ?? 0;
    for (const [at, resolve] of this.#steering.entries())
      resolve({ ...result, prompt_id, steered: at < this.#steering.length - missed });
    return missed;
  }
}
