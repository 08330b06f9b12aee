import type { Writable } from "node:stream";
import { jsonLine } from "../base/text.ts";
import type { Message } from "../rpc/json-rpc.ts";
import type { EventLog } from "./event-log.ts";
import type { Span } from "./streamed-spans.ts";

/** Holds the output for one client, and writes it only as fast as the client reads. */
export class Outbox {
  /** The client has asked for the questions of extensions, and can still answer them. */
  answersQuestions = false;
  /** Each answer goes out after the events that came before it, which end at `after` in the log. */
  readonly #answers: Array<{ line: string; after: number }> = [];
  /** How far an attached client has got in the log. */
  #position: number | undefined;
  /** The spans of the log that the client does not want and has not yet passed, in order. */
  #skipped: Span[] = [];
  #onEmpty: Array<() => void> = [];

  constructor(
    private readonly output: Writable,
    private readonly log: EventLog,
  ) {
    const goOn = (): void => this.flush();
    output.on("drain", goOn).on("close", goOn).on("error", goOn);
  }

  get attached(): boolean {
    return this.#position !== undefined;
  }

  get unsentAnswers(): number {
    return this.#answers.length;
  }

  attach(position: number, skipped: Span[] = []): void {
    if (!this.attached) this.#skipped = skipped;
    this.#position ??= position;
  }

  answer(message: Message): void {
    this.#answers.push({ line: jsonLine(message), after: this.attached ? this.log.size : 0 });
    this.flush();
  }

  flush(): void {
    while (this.output.writable) {
      if (this.output.writableNeedDrain) return;
      const next = this.#next();
      if (!next) break;
      this.output.write(next);
    }
    if (!this.output.writable) this.#answers.length = 0;
    for (const resolve of this.#onEmpty.splice(0)) resolve();
  }

  /** Resolves once all is handed to the stream, or the client is gone. */
  emptied(): Promise<void> {
    return new Promise((resolve) => {
      this.#onEmpty.push(resolve);
      this.flush();
    });
  }

  #next(): Buffer | string | undefined {
    if (this.#position === this.#skipped[0]?.start) this.#position = this.#skipped.shift()?.end;
    const end = this.#answers[0]?.after ?? this.log.size;
    if (this.#position === undefined || this.#position >= end) return this.#answers.shift()?.line;
    const bytes = this.log.read(this.#position, Math.min(end, this.#skipped[0]?.start ?? end));
    this.#position += bytes.length;
    return bytes;
  }
}
