/** Measures the tokens that the model wrote for each second that the latest prompt waited for it. */
import type { RunEvent } from "../session/events.ts";

/** A new request to the model starts after each of these events. */
const boundaries: ReadonlyArray<RunEvent["type"]> = ["session", "tool_finish", "verify_finish", "turn_complete"];

export class Speed {
  tokensPerSecond: number | null = null;
  #askedAt = 0;
  #tokens = 0;
  #ms = 0;

  restart(now: number): void {
    [this.#askedAt, this.#tokens, this.#ms] = [now, 0, 0];
  }

  hear(event: RunEvent, now: number): void {
    if (event.type === "turn_complete") {
      this.#tokens += event.usage.output;
      this.#ms += Math.max(1, now - this.#askedAt);
      if (event.usage.output > 0) this.tokensPerSecond = (1000 * this.#tokens) / this.#ms;
    }
    if (event.type === "retry") this.#askedAt = now + event.wait_ms;
    else if (boundaries.includes(event.type)) this.#askedAt = now;
  }
}
