import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";

/** Where a line lies in its file. `end` is at the line feed, or at the end of the file. */
export interface Line {
  number: number;
  start: number;
  end: number;
}

const chunk = Buffer.allocUnsafe(64 * 1024);

/** A file of any size, read by lines in constant memory. */
export class LineFile {
  readonly size: number;

  /** `source` is a file descriptor, or the content itself. */
  constructor(private readonly source: number | Buffer) {
    this.size = typeof source === "number" ? fstatSync(source).size : source.length;
  }

  static async with<T>(path: string, action: (file: LineFile) => T | Promise<T>): Promise<T> {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      return await action(new LineFile(fd));
    } finally {
      closeSync(fd);
    }
  }

  bytes(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(end, this.size) - start));
    return bytes.subarray(0, this.#read(bytes, bytes.length, start));
  }

  /** Finds the next line feed from `start`, or the end of the file. Returns undefined past `limit` bytes. */
  lineEnd(start: number, limit = Number.POSITIVE_INFINITY): number | undefined {
    for (let position = start; position - start < limit; ) {
      const length = this.#fill(position, position === start ? 1024 : chunk.length);
      const found = chunk.subarray(0, length).indexOf(10);
      if (found >= 0 || length === 0) return position + Math.max(found, 0);
      position += length;
    }
    return undefined;
  }

  /** Skips up to `wanted` lines from the top. Returns how many it skipped, and where the next one starts. */
  skipLines(wanted: number): { skipped: number; position: number } {
    let skipped = 0;
    let lineStart = 0;
    for (let position = 0; skipped < wanted; ) {
      const length = this.#fill(position, chunk.length);
      if (length === 0) return { skipped: skipped + (lineStart < position ? 1 : 0), position };
      const text = chunk.toString("latin1", 0, length);
      for (let at = text.indexOf("\n"); at >= 0 && skipped < wanted; at = text.indexOf("\n", at + 1)) {
        skipped++;
        lineStart = position + at + 1;
      }
      position += length;
    }
    return { skipped, position: lineStart };
  }

  *linesFrom(first: number): Generator<Line> {
    for (let number = first, start = this.skipLines(first - 1).position; start < this.size; number++) {
      const end = this.lineEnd(start) ?? this.size;
      yield { number, start, end };
      start = end + 1;
    }
  }

  #fill(position: number, length: number): number {
    return this.#read(chunk, Math.max(0, Math.min(length, this.size - position)), position);
  }

  #read(into: Buffer, length: number, position: number): number {
    const { source } = this;
    if (typeof source === "number") return readSync(source, into, 0, length, position);
    return source.subarray(position, position + length).copy(into);
  }
}
