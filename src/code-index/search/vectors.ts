/** Stores embeddings of definitions by blob, like the records, and merges their ranking with the word ranking. */
import { messageOf, ProfferError } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import type { Codebase, Progress } from "../codebase.ts";
import { isCallable, isType } from "../facts.ts";
import { isTestCode, parentOf, qualifiedName, type SourceFile, type Sym } from "../source-file.ts";
import type { Packs } from "../store/packs.ts";
import { dimensions, type Embed, loadEmbedder } from "./embedder.ts";
import { spreadOut } from "./ranking.ts";
import { wordsIn } from "./words.ts";

/** A stored vector is the index of its definition, then a signed byte for each dimension. */
const entryBytes = 4 + dimensions;
/** Scales components to a signed byte. This model's components stay well below one third. */
const scale = 127 * 3;
/** How long a search may spend on files that changed since `proffer index`. */
const catchUpMs = 3000;
const shortlist = 60;
/** The constant of reciprocal rank fusion. A smaller value gives the top ranks more weight. */
const fusionOffset = 10;

const isEmbedded = (symbol: Sym): boolean =>
  (isCallable(symbol.kind) || isType(symbol.kind)) &&
  !isTestCode(symbol) &&
  !isCallable(parentOf(symbol)?.kind ?? "module");

export class Vectors {
  #packs: Packs | undefined;
  #embed: Embed | undefined;

  constructor(private readonly codebase: Codebase) {}

  get #stored(): Packs {
    this.#packs ??= this.codebase.store.vectors();
    return this.#packs;
  }

  /** Whether `proffer index --semantic` has been run for this project. */
  get inUse(): boolean {
    return this.#stored.size > 0;
  }

  get #wanted(): SourceFile[] {
    return this.codebase.files.filter(
      ({ isTest, record }) => !isTest && record.definitionCount > 0 && record.flaw !== "generated",
    );
  }

  async #vectorOf(text: string): Promise<Float32Array> {
    this.#embed ??= await loadEmbedder(this.codebase.store.location.embedder);
    return this.#embed(text);
  }

  async #add(file: SourceFile): Promise<void> {
    const symbols = file.symbols.filter(isEmbedded);
    const lines = this.codebase.text(file.path).split("\n");
    const bytes = Buffer.alloc(symbols.length * entryBytes);
    for (const [at, symbol] of symbols.entries()) {
      // The model was trained on prose, so it gets words and no punctuation.
      const source = lines
        .slice(symbol.first - 1, Math.min(symbol.last, symbol.first + 60))
        .join(" ")
        .slice(0, 3000);
      const vector = await this.#vectorOf(`${wordsIn(qualifiedName(symbol)).join(" ")}: ${wordsIn(source).join(" ")}`);
      bytes.writeUInt32LE(symbol.index, at * entryBytes);
      bytes.set(
        vector.map((value) => Math.max(-127, Math.min(127, Math.round(value * scale)))),
        at * entryBytes + 4,
      );
    }
    this.#stored.add(file.key, bytes);
  }

  /** Returns how many definitions have a vector, or why the model does not work. */
  async build(report: (progress: Progress) => void): Promise<number | string> {
    try {
      await this.#vectorOf("a first try");
    } catch (error) {
      return messageOf(error).split("\n")[0] ?? "";
    }
    const wanted = this.#wanted;
    const missing = wanted.filter(({ key }) => !this.#stored.get(key));
    for (const [done, file] of missing.entries()) {
      report({ stage: "embedding", done, total: missing.length });
      await this.#add(file);
      file.forget();
    }
    this.#stored.save(new Set(wanted.map(({ key }) => key)));
    const { failure } = this.#stored;
    if (failure)
      throw new ProfferError(
        "failed",
        `The embeddings cannot be saved: ${messageOf(failure)}`,
        "Free some disk space, then try again.",
      );
    return wanted.reduce((sum, { key }) => sum + (this.#stored.get(key)?.length ?? 0) / entryBytes, 0);
  }

  /** Merges the word ranking with the embedding ranking. If embeddings are absent or fail, it returns the former. */
  async fuse(
    text: string,
    byWords: Sym[],
    isSearched: (file: SourceFile) => boolean,
  ): Promise<{ symbols: Sym[]; note?: string }> {
    if (!this.inUse) return { symbols: byWords };
    try {
      const query = await this.#vectorOf(text);
      const giveUpAt = Date.now() + catchUpMs;
      const files = this.#wanted.filter(isSearched);
      let behind = 0;
      for (const file of files.filter(({ key }) => !this.#stored.get(key))) {
        if (Date.now() < giveUpAt) await this.#add(file);
        else behind++;
      }
      const scores = new Map<Sym, number>();
      for (const ranking of [byWords, this.#nearest(query, files)]) {
        for (const [rank, symbol] of ranking.entries()) {
          // A section has no embedding, so its rank by words counts for both.
          const votes = symbol.kind === "section" ? 2 : 1;
          scores.set(symbol, (scores.get(symbol) ?? 0) + votes / (fusionOffset + rank));
        }
      }
      const note = `${count(behind, "changed file")} ranked by words alone; proffer index adds their embeddings`;
      return { symbols: spreadOut(scores), note: behind > 0 ? note : undefined };
    } catch (error) {
      return {
        symbols: byWords,
        note: `ranked by words alone, since the embeddings failed: ${messageOf(error).split("\n")[0]}`,
      };
    }
  }

  #nearest(query: Float32Array, files: SourceFile[]): Sym[] {
    const hits: { file: SourceFile; index: number; score: number }[] = [];
    for (const file of files) {
      const stored = this.#stored.get(file.key) ?? new Uint8Array();
      const signed = new Int8Array(stored.buffer, stored.byteOffset, stored.length);
      const view = new DataView(stored.buffer, stored.byteOffset, stored.length);
      for (let at = 0; at < signed.length; at += entryBytes) {
        let score = 0;
        for (let one = 0; one < dimensions; one++) score += (signed[at + 4 + one] as number) * (query[one] as number);
        hits.push({ file, index: view.getUint32(at, true), score });
      }
    }
    return hits
      .sort((a, b) => b.score - a.score)
      .slice(0, shortlist)
      .flatMap(({ file, index }) => file.symbols[index] ?? []);
  }
}
