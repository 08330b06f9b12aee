import type { HostEvent } from "./protocol.ts";

/** A stretch of the event log, in bytes. */
export interface Span {
  start: number;
  end: number;
}

const streamed: ReadonlyArray<HostEvent["type"]> = ["text", "thinking", "tool_output"];
const completing: ReadonlyArray<HostEvent["type"]> = ["turn_complete", "tool_finish", "verify_finish"];

/** Notes which spans of the log are streamed text and output. A client that reads the stored records can skip them. */
export class StreamedSpans {
  readonly #complete: Array<Span & { stored: number }> = [];
  #open: (Span & { stored: number }) | undefined;

  /** Takes every event in turn, with its place in the log and the number of records before it. */
  note(event: HostEvent, { start, end }: Span, stored: number | undefined): void {
    // The pieces of several attempts are mixed, so they all stay.
    if (streamed.includes(event.type) && !("attempt_number" in event) && stored !== undefined) {
      this.#open ??= { start, end, stored };
      this.#open.end = end;
      return;
    }
    if (this.#open && completing.includes(event.type)) this.#complete.push(this.#open);
    this.#open = undefined;
  }

  /** Another agent's reply is stored some time after it is complete, so a span counts only once a record has followed. */
  replaced(stored: number): Span[] {
    return this.#complete.filter((span) => span.stored < stored);
  }
}
