/** Ranks definitions and sections for a description by their scores, their kind and their neighbours in the graph. */
import { isDocument } from "../documents.ts";
import { type Graph, isCall } from "../graph/graph.ts";
import { symbolsOf } from "../graph/value.ts";
import { isTestCode, type SourceFile, type Sym } from "../source-file.ts";
import { type Scores, scoresFor, termsOf } from "./scores.ts";

const weights = { neighbour: 0.15, test: 0.5, minor: 0.75, document: 0.85, changelog: 0.5 };
/** Each further hit from one file, and each further section of any document, is scaled by its factor once more. */
const repeats = { file: 0.7, document: 0.9 };
const shortlist = 40;

const asksForTests = /\b(tests?|specs?)\b/i;
const asksForDocuments =
  /\b(docs?|document\w*|readme|guide|tutorial|faq|manual|config\w*|settings?|ci|workflows?|scripts?|build)\b/i;
const changelog = /(^|\/)(change(s|log)|news|history|release[-_]?notes)\b/i;

interface Hit {
  file: SourceFile;
  index: number;
  score: number;
}

function bestHits({ starts, own, shared }: Scores, files: SourceFile[], weightOf: (file: SourceFile) => number): Hit[] {
  const hits: Hit[] = [];
  let threshold = 0;
  // The shortlist is chosen as the answer is, or a file with many hits would push out every other.
  const trim = (): void => {
    const kept = spread(hits).slice(0, shortlist);
    hits.splice(0, hits.length, ...kept.map(([hit]) => hit));
    threshold = kept[shortlist - 1]?.[1] ?? 0;
  };
  for (let at = 0; at < files.length; at++) {
    const file = files[at] as SourceFile;
    const [start, end] = [starts[at] as number, starts[at + 1] as number];
    if (shared[at] === 0 && own.subarray(start, end).every((score) => score === 0)) continue;
    const factor = weightOf(file);
    let byPathAlone = true;
    for (let place = start; place < end; place++) {
      if (own[place] === 0) continue;
      byPathAlone = false;
      const score = ((own[place] as number) + (shared[at] as number)) * factor;
      if (score > threshold) hits.push({ file, index: place - start, score });
    }
    // Where only the path matches, the first definition stands for the file.
    const score = (shared[at] as number) * factor;
    if (byPathAlone && file.record.definitionCount > 0 && score > threshold) hits.push({ file, index: 0, score });
    if (hits.length > 10 * shortlist) trim();
  }
  trim();
  return hits;
}

/** Stands for the text of a file that is in no definition. */
function topLevelOf(file: SourceFile): Sym {
  const index = file.record.definitionCount;
  return { name: "", kind: "section", line: 1, first: 1, last: Number.POSITIVE_INFINITY, parent: -1, file, index };
}

/** Returns the matching definitions and sections of `files`, best first. */
export function rankByWords(text: string, files: SourceFile[], graph: Graph): Sym[] {
  const wantsTests = asksForTests.test(text);
  const documentWeight = asksForDocuments.test(text) ? 1 : weights.document;
  const logWeight = changelog.test(text.replaceAll(" ", "/")) ? 1 : weights.changelog;
  const weightOf = ({ isTest, language, path }: SourceFile): number =>
    (isTest && !wantsTests ? weights.test : 1) *
    (isDocument(language) ? documentWeight * (changelog.test(path) ? logWeight : 1) : 1);
  const scores = new Map<Sym, number>();
  for (const { file, index, score } of bestHits(scoresFor(termsOf(text), files), files, weightOf)) {
    const symbol = file.symbols[index] ?? topLevelOf(file);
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

/** Sorts hits after lowering each further one from a file, or from documents, so that neither fills the answer. */
function spread<T extends Pick<Hit, "file" | "score">>(hits: T[]): [T, number][] {
  const taken = new Map<SourceFile, number>();
  const lowered = hits
    .toSorted((a, b) => b.score - a.score)
    .map((hit): [T, number] => {
      const before = taken.get(hit.file) ?? 0;
      taken.set(hit.file, before + 1);
      return [hit, hit.score * repeats.file ** before];
    });
  const byScore = (a: [T, number], b: [T, number]): number => b[1] - a[1];
  let documents = 0;
  for (const entry of lowered.sort(byScore))
    if (isDocument(entry[0].file.language)) entry[1] *= repeats.document ** documents++;
  return lowered.sort(byScore);
}

export function spreadOut(scores: Map<Sym, number>): Sym[] {
  return spread([...scores].map(([symbol, score]) => ({ symbol, file: symbol.file, score }))).map(
    ([hit]) => hit.symbol,
  );
}
