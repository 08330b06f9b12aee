/**
 * Stores records by key in a folder of packs. Each pack is written once and named after its checksum, so writers need
 * no lock. An incomplete or damaged pack is ignored, and its records are made again.
 */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { namesIn } from "../../base/files.ts";

const packBytes = 4 * 1024 * 1024;
/** A build that is killed loses this much work at most. */
const flushMs = 2000;
const maxSmallPacks = 24;
const aligned = (length: number): number => (length + 3) & ~3;
const nameOf = (pack: Buffer): string => `${pack.length}-${crc32(pack).toString(16)}.pack`;

function* recordsIn(pack: Buffer): Generator<[string, Uint8Array]> {
  for (let at = 0; at < pack.length; ) {
    const [keyLength, length] = [pack.readUInt32LE(at), pack.readUInt32LE(at + 4)];
    const start = at + 8 + aligned(keyLength);
    yield [pack.toString("latin1", at + 8, at + 8 + keyLength), pack.subarray(start, start + length)];
    at = start + aligned(length);
  }
}

export class Packs {
  /** Why records could not be saved. They are still held in memory. */
  failure: unknown;
  readonly #records = new Map<string, { bytes: Uint8Array; length: number }>();
  readonly #sizes = new Map<string, number>();
  #unsaved: [string, Uint8Array][] = [];
  #unsavedBytes = 0;
  #flushedAt = Date.now();

  /** With `keptBytes`, only that many bytes of each record stay in memory, which is all that a build needs. */
  constructor(
    private readonly folder: string,
    private readonly writable: boolean,
    private readonly keptBytes?: number,
  ) {
    for (const name of this.#attempt(() => namesIn(folder)) ?? []) {
      const pack = this.#read(name);
      if (pack) this.#sizes.set(name, pack.length);
      else if (writable) this.#remove(name);
      for (const [key, record] of pack ? recordsIn(pack) : []) this.#hold(key, record);
    }
  }

  #attempt<T>(action: () => T): T | undefined {
    try {
      return action();
    } catch (error) {
      this.failure ??= error;
      return undefined;
    }
  }

  #read(name: string): Buffer | undefined {
    try {
      const pack = readFileSync(join(this.folder, name));
      return nameOf(pack) === name ? pack : undefined;
    } catch {
      return undefined;
    }
  }

  #remove(name: string): void {
    this.#attempt(() => rmSync(join(this.folder, name), { force: true, recursive: true }));
  }

  #hold(key: string, record: Uint8Array): Uint8Array {
    const bytes = this.keptBytes === undefined ? record : new Uint8Array(record.subarray(0, this.keptBytes));
    this.#records.set(key, { bytes, length: record.length });
    return bytes;
  }

  get size(): number {
    return this.#records.size;
  }

  get(key: string): Uint8Array | undefined {
    return this.#records.get(key)?.bytes;
  }

  /** Adds a record and returns the part of it that stays in memory. */
  add(key: string, record: Uint8Array): Uint8Array {
    if (this.writable) this.#write(key, record);
    return this.#hold(key, record);
  }

  #write(key: string, record: Uint8Array): void {
    this.#unsaved.push([key, record]);
    this.#unsavedBytes += 8 + aligned(key.length) + aligned(record.length);
    if (this.#unsavedBytes > packBytes || Date.now() - this.#flushedAt > flushMs) this.#flush();
  }

  #flush(): void {
    if (this.#unsaved.length === 0) return;
    const pack = Buffer.alloc(this.#unsavedBytes);
    let at = 0;
    for (const [key, record] of this.#unsaved) {
      pack.writeUInt32LE(key.length, at);
      pack.writeUInt32LE(record.length, at + 4);
      pack.write(key, at + 8, "latin1");
      pack.set(record, at + 8 + aligned(key.length));
      at += 8 + aligned(key.length) + aligned(record.length);
    }
    [this.#unsaved, this.#unsavedBytes, this.#flushedAt] = [[], 0, Date.now()];
    this.#attempt(() => {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.folder, nameOf(pack)), pack, { mode: 0o600 });
      this.#sizes.set(nameOf(pack), pack.length);
    });
  }

  /** Saves new records. If there are many packs, or two thirds of their bytes are not `live`, it also compacts them. */
  save(live: ReadonlySet<string>): void {
    this.#flush();
    if (!this.writable || this.failure) return;
    const stored = [...this.#sizes.values()].reduce((sum, size) => sum + size, 0);
    const needed = [...live].reduce((sum, key) => sum + (this.#records.get(key)?.length ?? 0), 0);
    if (stored < 3 * needed + packBytes && this.#sizes.size < maxSmallPacks + (8 * stored) / packBytes) return;

    const old = [...this.#sizes.keys()];
    const wanted = new Set(live);
    this.#sizes.clear();
    for (const name of old) {
      for (const [key, record] of recordsIn(this.#read(name) ?? Buffer.alloc(0)))
        if (wanted.delete(key)) this.#write(key, record);
    }
    this.#flush();
    for (const key of this.#records.keys()) if (!live.has(key)) this.#records.delete(key);
    if (!this.failure) for (const name of old) if (!this.#sizes.has(name)) this.#remove(name);
  }
}
