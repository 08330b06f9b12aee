/** Scores every definition, section and file for the terms of a description. */
import type { SourceFile } from "../source-file.ts";
import { keys } from "../store/record.ts";
import { relatedTo } from "./related.ts";
import { fullWeight } from "./terms.ts";
import { compoundsIn, stemsIn } from "./words.ts";

const weights = { related: 0.45, chore: 0.3, file: 0.6, fileName: 0.6, folder: 0.25 };
/** BM25's two constants, for the words of a whole file. */
const [fileSaturation, lengthShare] = [0.6, 0.25];
const maxWords = 40;

/** These words say what is to be done to the code, and little about which code it is. */
const choreWords = new Set(
  stemsIn(
    "add allow avoid bug correct don ensure fix improve incorrect issue make missing properly remove support update use work wrong",
  ),
);

export interface Scores {
  /** For each file, `starts` has its first index in `own`, and `shared` the score from its whole text and path. */
  starts: number[];
  shared: Float32Array;
  own: Float32Array;
}

/** Gives each term of a description its weight. */
export function termsOf(text: string): Map<string, number> {
  const stems = [...new Set(stemsIn(text))].slice(0, maxWords);
  return new Map([
    ...compoundsIn(text)
      .slice(0, maxWords)
      .map((name): [string, number] => [name, 1]),
    ...stems.map((stem): [string, number] => [stem, choreWords.has(stem) ? weights.chore : 1]),
  ]);
}

/** Finds where each word occurs, as `FileRecord.collect` gives it. Memory access is the cost, so it makes one pass. */
function occurrences(words: string[], files: SourceFile[], starts: number[]): Map<string, number[]> {
  const lists = [...new Set(words)].map((word) => ({ word, key: keys.word(word), hits: [] as number[] }));
  for (let at = 0; at < files.length; at++) {
    const { record } = files[at] as SourceFile;
    for (const { key, hits } of lists) record.collect(key, starts[at] as number, hits);
  }
  return new Map(lists.map(({ word, hits }) => [word, hits]));
}

const rarity = (having: number, all: number): number => Math.log(1 + (all - having + 0.5) / (having + 0.5));

export function scoresFor(terms: Map<string, number>, files: SourceFile[]): Scores {
  const starts = [0];
  // Each file has one more place, for its top level.
  for (const { record } of files) starts.push((starts.at(-1) as number) + record.definitionCount + 1);
  const own = new Float32Array(starts.at(-1) as number);
  const shared = new Float32Array(files.length);
  const found = occurrences([...terms.keys(), ...[...terms.keys()].flatMap(relatedTo)], files, starts);
  const meanSize = files.reduce((sum, { record }) => sum + record.size, 0) / files.length || 1;
  // A long file contains almost any word, so it needs more of it for the same score.
  const saturations = Float32Array.from(
    files,
    ({ record }) => fileSaturation * (1 - lengthShare + (lengthShare * record.size) / meanSize),
  );
  const best = new Float32Array(own.length);
  const inFile = new Float32Array(files.length);
  const rarityOf = (word: string): number => rarity((found.get(word)?.length ?? 0) / 2, own.length);

  for (const [term, weight] of terms) {
    const termRarity = rarityOf(term);
    best.fill(0);
    inFile.fill(0);
    // A definition gets the best score of the word and its synonyms, and not their sum.
    for (const word of [term, ...relatedTo(term)]) {
      const hits = found.get(word) ?? [];
      const share = word === term ? 1 : weights.related * Math.min(1, rarityOf(word) / termRarity);
      for (let at = 0, file = 0; at < hits.length; at += 2) {
        const place = hits[at] as number;
        const gain = ((hits[at + 1] as number) * share) / fullWeight - (best[place] as number);
        if (gain <= 0) continue;
        (best[place] as number) += gain;
        (own[place] as number) += gain * termRarity * weight;
        if (word !== term) continue;
        while ((starts[file + 1] as number) <= place) file++;
        (inFile[file] as number) += gain;
      }
    }
    for (let at = 0; at < files.length; at++) {
      const { folder, name } = (files[at] as SourceFile).pathTerms;
      const frequency = inFile[at] as number;
      const byText = (weights.file * frequency) / (frequency + (saturations[at] as number));
      const byPath = name.includes(term) ? weights.fileName : folder.includes(term) ? weights.folder : 0;
      (shared[at] as number) += weight * termRarity * (byText + byPath);
    }
  }
  return { starts, own, shared };
}
