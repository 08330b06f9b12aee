import type { SessionInfo } from "../../sessions/store.ts";
import { type Summary, summaryOf } from "../../sessions/summary.ts";

/** Making a summary reads a whole session, so summaries are made in the background and kept until the session grows. */
export class Summaries {
  readonly #known = new Map<string, { bytes: number; summary: Summary }>();
  #waiting: SessionInfo[] = [];
  #running: Promise<void> | undefined;

  constructor(private readonly signal: AbortSignal) {}

  of(sessionId: string): Summary | undefined {
    return this.#known.get(sessionId)?.summary;
  }

  /** Reads those that have changed, in the given order. The list replaces any that was given before. */
  async update(sessions: readonly SessionInfo[]): Promise<void> {
    this.#waiting = sessions.filter(({ id, bytes }) => this.#known.get(id)?.bytes !== bytes).reverse();
    this.#running ??= this.#readWaiting().finally(() => {
      this.#running = undefined;
    });
    await this.#running;
  }

  async #readWaiting(): Promise<void> {
    for (let next = this.#waiting.pop(); next && !this.signal.aborted; next = this.#waiting.pop()) {
      const summary = await summaryOf(next).catch(() => ({ model: null, cost: null, isUnfinished: false }));
      this.#known.set(next.id, { bytes: next.bytes, summary });
    }
  }
}
