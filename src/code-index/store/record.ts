/**
 * The binary record of one blob. A sorted table of hashed keys answers "does this file mention, define or describe X"
 * without decoding anything, so a query decodes only the few files that it needs.
 */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { type Facts, type Flaw, flaws, holderName, noFacts } from "../facts.ts";

/** Five bits of each hash hold a weight. */
const weightBits = 31;
/** The header is enough for `flaw` and `definitionCount`. */
export const headerBytes = 20;
const firstHash = headerBytes / 4;
const maxDefinitions = 0xffff;

function hash(seed: number, text: string): number {
  let value = seed;
  for (let at = 0; at < text.length; at++) value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  value = Math.imul(value ^ (value >>> 15), 0x2c1b3c6d);
  return ((value ^ (value >>> 13)) & ~weightBits) >>> 0;
}

/** Hashes can collide, so a hit only means that the file may match. */
export const keys = {
  word: (stem: string): number => hash(0x811c9dc5, stem),
  mention: (name: string): number => hash(0x1b873593, name),
  definition: (name: string): number => hash(0x5bd1e995, name),
  member: (holder: string, name: string): number => hash(0x27d4eb2f, `${holder}.${name}`),
};

export class RecordWriter {
  readonly #entries: number[] = [];

  add(key: number, definition = 0, weight = 0): void {
    if (definition <= maxDefinitions) this.#entries.push((key + weight) * 0x10000 + definition);
  }

  finish(facts: Facts = noFacts, flaw?: Flaw): Uint8Array<ArrayBuffer> {
    for (const [name] of facts.references) this.add(keys.mention(name));
    const defined = facts.definitions.flatMap((definition) => {
      const holder = holderName(facts, definition);
      return [keys.definition(definition.name), keys.member(holder, definition.name), keys.member(holder, "")];
    });
    for (const key of new Set(defined)) this.add(key);
    const entries = Float64Array.from(this.#entries).sort();
    const names = Buffer.from(
      facts.definitions
        .map(({ name, kind }) => (/^(test|impl)$/.test(kind) ? "" : name.replaceAll("\n", " ")))
        .join("\n"),
    );
    const json = deflateRawSync(JSON.stringify(facts), { level: 1 });
    const textAt = headerBytes + entries.length * 6;
    const bytes = new Uint8Array((textAt + names.length + json.length + 3) & ~3);
    const header = [
      flaw ? flaws.indexOf(flaw) + 1 : 0,
      facts.definitions.length,
      entries.length,
      names.length,
      json.length,
    ];
    new Uint32Array(bytes.buffer, 0, header.length).set(header);
    const hashes = new Uint32Array(bytes.buffer, headerBytes, entries.length);
    const definitions = new Uint16Array(bytes.buffer, headerBytes + entries.length * 4, entries.length);
    for (let at = 0; at < entries.length; at++) {
      hashes[at] = Math.floor((entries[at] as number) / 0x10000);
      definitions[at] = (entries[at] as number) % 0x10000;
    }
    bytes.set(names, textAt);
    bytes.set(json, textAt + names.length);
    return bytes;
  }
}

export const skipped = (flaw: Flaw): Uint8Array => new RecordWriter().finish(noFacts, flaw);

/** A name without its case and underscores. */
export const plainName = (name: string): string => name.toLowerCase().replaceAll("_", "");

export class FileRecord {
  readonly flaw: Flaw | undefined;
  readonly definitionCount: number;
  /** The header, then the hashes. */
  readonly #numbers: Uint32Array;
  readonly #count: number;
  #plainNames: string | undefined;

  /** `bytes` must start at an offset that is a multiple of four. */
  constructor(bytes: Uint8Array) {
    this.#numbers = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
    this.flaw = flaws[this.#header(0) - 1];
    this.definitionCount = this.#header(1);
    this.#count = this.#header(2);
  }

  /** The number of its keys, which is a measure of the file's length. */
  get size(): number {
    return this.#count;
  }

  #header(index: number): number {
    return this.#numbers[index] as number;
  }

  /** Returns the position of the first entry for `key`, or -1. Hashes are spread evenly, so it interpolates. */
  #seek(key: number): number {
    const numbers = this.#numbers;
    const end = firstHash + this.#count;
    if (end === firstHash) return -1;
    const density = this.#count / 2 ** 32;
    let at = firstHash + ((key * density) | 0);
    at = Math.max(firstHash, Math.min(end - 1, at + (((key - (numbers[at] as number)) * density) | 0)));
    while (at > firstHash && (numbers[at - 1] as number) >= key) at--;
    while (at < end && (numbers[at] as number) < key) at++;
    return at < end && (numbers[at] as number) - key <= weightBits ? at : -1;
  }

  has(key: number): boolean {
    return this.#seek(key) >= 0;
  }

  /** Appends two numbers for each definition that has a word: its index plus `offset`, and the word's weight. */
  collect(key: number, offset: number, hits: number[]): void {
    const numbers = this.#numbers;
    const end = firstHash + this.#count;
    for (let at = this.#seek(key); at >= 0 && at < end && (numbers[at] as number) - key <= weightBits; at++) {
      const pair = numbers[end + ((at - firstHash) >> 1)] as number;
      hits.push(offset + ((at - firstHash) % 2 ? pair >>> 16 : pair & 0xffff), (numbers[at] as number) & weightBits);
    }
  }

  /** Visits the first `bits` bits of each key that is not a search word. Such keys have a weight of zero. */
  eachName(bits: number, visit: (start: number) => void): void {
    const numbers = this.#numbers;
    for (let at = firstHash, end = at + this.#count; at < end; at++) {
      if (((numbers[at] as number) & weightBits) === 0) visit((numbers[at] as number) >>> (32 - bits));
    }
  }

  #bytes(skip: number, length: number): Buffer {
    const { buffer, byteOffset } = this.#numbers;
    return Buffer.from(buffer, byteOffset + headerBytes + this.#count * 6 + skip, length);
  }

  /** Returns the name of each definition, one per line. The line is empty for a test or an `impl`. */
  names(): string {
    return this.#bytes(0, this.#header(3)).toString();
  }

  plainNames(): string {
    this.#plainNames ??= plainName(this.names());
    return this.#plainNames;
  }

  facts(): Facts {
    return JSON.parse(inflateRawSync(this.#bytes(this.#header(3), this.#header(4))).toString());
  }
}
