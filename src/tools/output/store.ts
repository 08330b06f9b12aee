import { closeSync, mkdirSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { byteSize } from "../../base/text.ts";
import { plainText } from "./plain.ts";

const maxStoredBytes = 64_000_000;
const endBytes = 4_000_000;
/** Leaves room for the line that marks the gap. */
const startBytes = maxStoredBytes - endBytes - 100;
/** What is kept in memory of output that cannot be stored. It usually says why the command failed. */
const unstoredBytes = 1500;

export interface StoredOutput {
  id: string;
  path: string;
  /** What is missing from the file, and why. */
  loss?: string;
}

export function storedOutput(outputs: string, number: number): StoredOutput {
  const id = `agent-output-${number}`;
  return { id, path: join(outputs, id) };
}

export function outputNumber(id: string): number | undefined {
  const digits = /^agent-output-(\d+)$/.exec(id)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Removes whatever a command left at the path, so that it is never opened, and creates a new file. */
function createAnew(path: string): number {
  rmSync(path, { force: true });
  return openSync(path, "wx+");
}

function writeAt(fd: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, position + done);
}

/** Stores a command's raw output. Past the limit it keeps the start, and keeps the end in a ring buffer on disk. */
export class OutputWriter {
  readonly #output: StoredOutput;
  readonly #file: number;
  #ring: number | undefined;
  #total = 0;
  #failure: string | undefined;
  #unstored = Buffer.alloc(0);

  constructor(outputs: string, number: number) {
    this.#output = storedOutput(outputs, number);
    mkdirSync(outputs, { recursive: true });
    this.#file = createAnew(this.#output.path);
  }

  write(bytes: Buffer): void {
    this.#attempt(() => {
      for (let rest = bytes; rest.length > 0; ) {
        const inStart = this.#total < startBytes;
        const position = inStart ? this.#total : (this.#total - startBytes) % endBytes;
        const part = rest.subarray(0, (inStart ? startBytes : endBytes) - position);
        writeAt(inStart ? this.#file : this.#openRing(), part, position);
        this.#total += part.length;
        rest = rest.subarray(part.length);
      }
    });
    if (this.#failure) {
      this.#unstored = Buffer.concat([this.#unstored, bytes.subarray(-unstoredBytes)]).subarray(-unstoredBytes);
    }
  }

  close(): StoredOutput {
    const dropped = Math.max(0, this.#total - startBytes - endBytes);
    const ring = this.#ring;
    if (ring !== undefined) {
      this.#attempt(() => this.#appendRing(ring, dropped));
      closeSync(ring);
    }
    closeSync(this.#file);
    const capped =
      dropped > 0 ? `Stored output is capped at 64 MB: ${byteSize(dropped)} in the middle is gone.` : undefined;
    const end = this.#unstored.length > 0 ? ` It ended with:\n${plainText(this.#unstored).trimEnd()}` : "";
    return { ...this.#output, loss: this.#failure ? this.#failure + end : capped };
  }

  /** Records a write failure and does not throw, because a full disk must not stop the command. */
  #attempt(action: () => void): void {
    try {
      if (!this.#failure) action();
    } catch (error) {
      this.#failure = `The rest of the output could not be stored: ${messageOf(error)}.`;
    }
  }

  #openRing(): number {
    if (this.#ring === undefined) {
      this.#ring = createAnew(`${this.#output.path}.end`);
      rmSync(`${this.#output.path}.end`);
    }
    return this.#ring;
  }

  #appendRing(ring: number, dropped: number): void {
    const gap = Buffer.from(dropped > 0 ? `\n[${dropped} bytes dropped here]\n` : "");
    writeAt(this.#file, gap, startBytes);
    const buffer = Buffer.allocUnsafe(64 * 1024);
    const kept = this.#total - startBytes - dropped;
    for (let done = 0; done < kept; ) {
      const length = readSync(ring, buffer, 0, Math.min(buffer.length, kept - done), (dropped + done) % endBytes);
      if (length === 0) return;
      writeAt(this.#file, buffer.subarray(0, length), startBytes + gap.length + done);
      done += length;
    }
  }
}
