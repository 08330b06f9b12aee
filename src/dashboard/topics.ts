import { oneLine } from "../base/text.ts";
import { HttpError } from "./http.ts";

/**
 * Yields what one subscriber gets, until `signal` aborts. After a lost connection it is called afresh, so the first
 * thing that it yields must replace all that the page has of it. That way nothing is missed or doubled.
 */
export type Topic = (params: Record<string, string>, signal: AbortSignal) => AsyncIterable<unknown>;

/** The things that a page can follow on its event stream. */
export class Topics {
  readonly #byName = new Map<string, Topic>();

  define(name: string, topic: Topic): void {
    this.#byName.set(name, topic);
  }

  named(name: string): Topic {
    const topic = this.#byName.get(name);
    if (topic) return topic;
    throw new HttpError(404, `There is no topic "${oneLine(name, 60)}".`, "Reload the page.");
  }
}
