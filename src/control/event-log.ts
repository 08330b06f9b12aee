import { closeSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../base/ids.ts";

const pieceBytes = 64 * 1024;

/**
 * Stores every event of a host. Each client only has a position in the log, so a slow one costs no memory and misses
 * nothing. All but the newest lines are kept in an unlinked file, which disappears when the process ends.
 */
export class EventLog {
  size = 0;
  #fd: number | undefined;
  #stored = 0;
  #tail: Buffer[] = [];

  constructor(private readonly folder: string) {}

  append(line: string): void {
    if (this.size - this.#stored >= pieceBytes) this.#store();
    const bytes = Buffer.from(line);
    this.#tail.push(bytes);
    this.size += bytes.length;
  }

  /** Reads from `start`, up to `end` at most. It may return fewer bytes than that. */
  read(start: number, end: number): Buffer {
    const stop = Math.min(end, start + pieceBytes);
    if (start >= this.#stored) return this.#joinedTail().subarray(start - this.#stored, stop - this.#stored);
    const bytes = Buffer.allocUnsafe(Math.min(stop, this.#stored) - start);
    return bytes.subarray(0, readSync(this.#file(), bytes, 0, bytes.length, start));
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
  }

  #file(): number {
    if (this.#fd !== undefined) return this.#fd;
    const path = join(this.folder, `${newId()}.events`);
    this.#fd = openSync(path, "wx+", 0o600);
    rmSync(path);
    return this.#fd;
  }

  #joinedTail(): Buffer {
    if (this.#tail.length !== 1) this.#tail = [Buffer.concat(this.#tail)];
    return this.#tail[0] as Buffer;
  }

  #store(): void {
    const bytes = this.#joinedTail();
    try {
      const written = writeSync(this.#file(), bytes, 0, bytes.length, this.#stored);
      this.#tail = [bytes.subarray(written)];
      this.#stored += written;
    } catch {
      // On a full disk the lines stay in memory, and the run goes on.
    }
  }
}
