import { holderName } from "../facts.ts";
import type { SourceFile, Sym } from "../source-file.ts";
import { keys } from "../store/record.ts";

const countBits = 23;
const filterBits = 19;
/** Building the filter costs about as much as this many passes over all files. */
const passesBeforeFilter = 16;

/** Finds files and definitions by name across the codebase. */
export class Catalogue {
  readonly #hits = new Map<number, SourceFile[]>();
  #filter: Int32Array | undefined;
  #counts: Uint16Array | undefined;

  constructor(private readonly files: SourceFile[]) {}

  #having(key: number): SourceFile[] {
    const files = this.#hits.get(key) ?? this.#mayHave(key).filter(({ record }) => record.has(key));
    this.#hits.set(key, files);
    return files;
  }

  /**
   * Returns the files that may have a key. The files are split into 32 runs, and for each key prefix the filter has one
   * bit per run, which is set if a file in that run has a key with that prefix.
   */
  #mayHave(key: number): SourceFile[] {
    if (this.#hits.size < passesBeforeFilter) return this.files;
    const runLength = Math.ceil(this.files.length / 32);
    if (!this.#filter) {
      const filter = new Int32Array(2 ** filterBits);
      for (const [at, { record }] of this.files.entries()) {
        const bit = 1 << Math.floor(at / runLength);
        record.eachName(filterBits, (start) => {
          (filter[start] as number) |= bit;
        });
      }
      this.#filter = filter;
    }
    const runs = this.#filter[key >>> (32 - filterBits)] as number;
    return this.files.filter((_, at) => runs & (1 << Math.floor(at / runLength)));
  }

  mentioning(name: string): SourceFile[] {
    return this.#having(keys.mention(name));
  }

  defining(name: string): SourceFile[] {
    return this.#having(keys.definition(name));
  }

  /** The files that define a member of something called `holder`. */
  holding(holder: string): SourceFile[] {
    return this.#having(keys.member(holder, ""));
  }

  /** Estimates how many files mention a name, and lowers the result the more files define it. */
  popularity(name: string): number {
    if (!this.#counts) {
      const counts = new Uint16Array(2 ** countBits);
      for (const { record } of this.files) record.eachName(countBits, (start) => (counts[start] as number)++);
      this.#counts = counts;
    }
    const [mentions = 0, definitions = 0] = [keys.mention(name), keys.definition(name)].map(
      (key) => this.#counts?.[key >>> (32 - countBits)],
    );
    return mentions / Math.max(1, definitions) ** 2;
  }

  named(name: string): Sym[] {
    return this.defining(name).flatMap((file) => file.named(name).filter(({ kind }) => kind !== "impl"));
  }

  /** The definitions of `name` in anything that is called `holder`, or at the top level if that is empty. */
  held(holder: string, name: string): Sym[] {
    return this.#having(keys.member(holder, name)).flatMap((file) =>
      file.named(name).filter((symbol) => holderName(file.facts, symbol) === holder),
    );
  }
}
