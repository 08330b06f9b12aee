/** Ranks definitions for a description by their words, their file's words and path, and their neighbours in the graph. */
import { type Graph, isCall } from "../graph/graph.ts";
import { symbolsOf } from "../graph/value.ts";
import { isTestCode, type SourceFile, type Sym } from "../source-file.ts";
import { keys } from "../store/record.ts";
import { relatedTo } from "./related.ts";
import { fullWeight } from "./terms.ts";
import { stemsIn } from "./words.ts";

const weights = { related: 0.45, path: 0.35, file: 0.3, neighbour: 0.15, test: 0.5, minor: 0.75 };
const maxWords = 40;
const shortlist = 30;
/** Each further definition from a file is scaled by this factor, so that one file does not fill the answer. */
const sameFileFactor = 0.85;

interface Scores {
  /** For each file, `starts` has its first index in `own`, and `shared` the score from its whole text and path. */
  starts: number[];
  shared: Float32Array;
  own: Float32Array;
  /** The part of `own` that comes from the current word. */
  best: Float32Array;
}

interface Hit {
  file: SourceFile;
  index: number;
  score: number;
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

/** Adds one word to the scores. A definition or file gets the best score of the word and its synonyms, not the sum. */
function addWord(stem: string, found: Map<string, number[]>, files: SourceFile[], scores: Scores): void {
  const { starts, own, shared } = scores;
  const rarityOf = (word: string): number => {
    const frequency = (found.get(word)?.length ?? 0) / 2;
    return Math.log(1 + (own.length - frequency + 0.5) / (frequency + 0.5));
  };
  const rarity = rarityOf(stem);
  const best = scores.best.fill(0);
  const bestInFile = new Float32Array(files.length);
  for (const word of [stem, ...relatedTo(stem)]) {
    const hits = found.get(word) ?? [];
    const scale = (word === stem ? rarity : weights.related * Math.min(rarity, rarityOf(word))) / fullWeight;
    for (let at = 0, file = 0; at < hits.length; at += 2) {
      const place = hits[at] as number;
      const points = (hits[at + 1] as number) * scale;
      if (points <= (best[place] as number)) continue;
      own[place] = (own[place] as number) + points - (best[place] as number);
      best[place] = points;
      while ((starts[file + 1] as number) <= place) file++;
      bestInFile[file] = Math.max(bestInFile[file] as number, points);
    }
  }
  for (let at = 0; at < files.length; at++) {
    const file = files[at] as SourceFile;
    // A long file contains almost any word, so its score is scaled down.
    const spread = 1 / (0.7 + Math.sqrt(file.record.definitionCount) / 15);
    const byPath = file.pathStems.includes(stem) ? weights.path * rarity : 0;
    shared[at] = (shared[at] as number) + weights.file * (bestInFile[at] as number) * spread + byPath;
  }
}

function scoresFor(text: string, files: SourceFile[]): Scores {
  const starts = [0];
  for (const { record } of files) starts.push((starts.at(-1) as number) + record.definitionCount);
  const own = new Float32Array(starts.at(-1) as number);
  const scores = { starts, own, best: own.slice(), shared: new Float32Array(files.length) };
  const stems = [...new Set(stemsIn(text))].slice(0, maxWords);
  const found = occurrences([...stems, ...stems.flatMap(relatedTo)], files, starts);
  for (const stem of stems) addWord(stem, found, files, scores);
  return scores;
}

function bestHits({ starts, own, shared }: Scores, files: SourceFile[], wantsTests: boolean): Hit[] {
  const hits: Hit[] = [];
  let threshold = 0;
  const trim = (): void => {
    hits.sort((a, b) => b.score - a.score).splice(shortlist);
    threshold = hits[shortlist - 1]?.score ?? 0;
  };
  for (let at = 0; at < files.length; at++) {
    const file = files[at] as SourceFile;
    const start = starts[at] as number;
    const factor = !wantsTests && file.isTest ? weights.test : 1;
    let byPathAlone = file.record.definitionCount > 0;
    for (let index = 0; index < file.record.definitionCount; index++) {
      if (own[start + index] === 0) continue;
      byPathAlone = false;
      const score = ((own[start + index] as number) + (shared[at] as number)) * factor;
      if (score > threshold) hits.push({ file, index, score });
    }
    // Where only the path matches, the first definition stands for the file.
    const score = (shared[at] as number) * factor;
    if (byPathAlone && score > threshold) hits.push({ file, index: 0, score });
    if (hits.length > 10 * shortlist) trim();
  }
  trim();
  return hits;
}

/** Returns the matching definitions, best first. */
export function rankByWords(text: string, graph: Graph): Sym[] {
  const wantsTests = /\b(tests?|specs?)\b/i.test(text);
  const { files } = graph.resolver;
  const hits = bestHits(scoresFor(text, files), files, wantsTests);
  const scores = new Map<Sym, number>();
  for (const { file, index, score } of hits) {
    const symbol = file.symbols[index] as Sym;
    const isInnerTest = !wantsTests && !file.isTest && isTestCode(symbol);
    const isMinor = symbol.declared || symbol.kind === "field" || symbol.kind === "variable";
    scores.set(symbol, score * (isInnerTest ? weights.test : 1) * (isMinor ? weights.minor : 1));
  }
  for (const [symbol, bonus] of neighbourScores(scores, graph))
    scores.set(symbol, (scores.get(symbol) ?? 0) + weights.neighbour * bonus);
  return spreadOut(scores);
}

/** Gives each hit the best score among its callers and callees, so a matching test raises the code it tests. */
function neighbourScores(scores: Map<Sym, number>, { resolver }: Graph): Map<Sym, number> {
  const bonus = new Map<Sym, number>();
  const credit = (to: Sym, from: Sym): unknown => bonus.set(to, Math.max(bonus.get(to) ?? 0, scores.get(from) ?? 0));
  const names = new Set([...scores.keys()].map(({ name }) => name));
  for (const file of new Set([...scores.keys()].map((symbol) => symbol.file))) {
    for (const reference of [...names].flatMap((name) => file.references(name))) {
      const { from, expression } = reference;
      if (!from || !scores.has(from) || !isCall(reference)) continue;
      for (const target of symbolsOf(resolver.evaluate(file, expression))) {
        if (target === from || !scores.has(target)) continue;
        credit(target, from);
        credit(from, target);
      }
    }
  }
  return bonus;
}

export function spreadOut(scores: Map<Sym, number>): Sym[] {
  const taken = new Map<SourceFile, number>();
  const byScore = (a: [Sym, number], b: [Sym, number]): number => b[1] - a[1];
  const lowered = [...scores].sort(byScore).map(([symbol, score]): [Sym, number] => {
    const before = taken.get(symbol.file) ?? 0;
    taken.set(symbol.file, before + 1);
    return [symbol, score * sameFileFactor ** before];
  });
  return lowered.sort(byScore).map(([symbol]) => symbol);
}
