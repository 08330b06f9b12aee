import { plainText } from "./plain.ts";

/** The host shows only the last lines of this. It needs the rest to recognise a secret that began earlier. */
export const tailBytes = 16 * 1024;
export const tailIntervalMs = 100;
/** Output that replaces the whole tail between two reports is too fast to read, so it is reported less often. */
const floodIntervalMs = 400;

/** After a cut, the first word may be the second half of a secret. */
export const tailOf = (raw: Buffer, isCut: boolean): string =>
  isCut ? plainText(raw).replace(/^\S+/, "…") : plainText(raw);

/** Reports the end of a command's output while it runs, at a cost that does not grow with how much it prints. */
export class Tail {
  readonly #bytes = Buffer.allocUnsafe(2 * tailBytes);
  #length = 0;
  #total = 0;
  #reported = 0;
  #intervalMs = tailIntervalMs;
  #timer: NodeJS.Timeout | undefined;
  /** While it is not set, the output is only kept. */
  #report: ((text: string) => void) | undefined;

  add(bytes: Buffer): void {
    const end = bytes.subarray(-tailBytes);
    if (this.#length + end.length > this.#bytes.length) {
      const kept = tailBytes - end.length;
      this.#length = this.#bytes.copy(this.#bytes, 0, this.#length - kept, this.#length);
    }
    this.#length += end.copy(this.#bytes, this.#length);
    this.#total += bytes.length;
    this.#schedule();
  }

  get text(): string {
    return tailOf(this.#bytes.subarray(Math.max(0, this.#length - tailBytes), this.#length), this.#total > tailBytes);
  }

  reportTo(report: ((text: string) => void) | undefined): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#report = report;
    if (this.#total > 0) this.#schedule();
  }

  #schedule(): void {
    if (!this.#report) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#intervalMs = this.#total - this.#reported > 4 * tailBytes ? floodIntervalMs : tailIntervalMs;
      this.#reported = this.#total;
      this.#report?.(this.text);
    }, this.#intervalMs);
  }
}
