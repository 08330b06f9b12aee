import { count } from "../../base/text.ts";
import type { Codebase } from "../codebase.ts";
import { isDocument, maxDocuments } from "../documents.ts";
import { isCallable } from "../facts.ts";
import type { Graph } from "../graph/graph.ts";
import type { Format } from "../protocol.ts";
import { rankByWords } from "../search/ranking.ts";
import { termsOf } from "../search/scores.ts";
import type { Vectors } from "../search/vectors.ts";
import { compoundsIn, stemsIn } from "../search/words.ts";
import type { SourceFile, Sym } from "../source-file.ts";
import { type QueryReport, type Row, rowOf } from "./report.ts";

interface Searched {
  graph: Graph;
  codebase: Codebase;
  documents: Codebase;
  vectors: Vectors;
}

/** How many lines, from the one that matches, stand for the top level of a source file. */
const topLevelLines = 10;

/** A section has no signature, so its row shows the line that has the most of the description's terms. */
function sectionRow(section: Sym, terms: Map<string, number>, codebase: Codebase): Row {
  const { file, first, last } = section;
  const lines = codebase.text(file.path).trimEnd().split("\n");
  const isTopLevel = !isDocument(file.language);
  const inDefinition = new Uint8Array(lines.length + 1);
  if (isTopLevel)
    for (const one of file.symbols) if (isCallable(one.kind)) inDefinition.fill(1, one.first, one.last + 1);
  let [best, most] = [section.line, 0];
  for (let line = first; line <= Math.min(last, lines.length); line++) {
    const text = inDefinition[line] ? "" : (lines[line - 1] ?? "").slice(0, 1000);
    const found = [...new Set([...stemsIn(text), ...compoundsIn(text)])];
    const score = found.reduce((sum, term) => sum + (terms.get(term) ?? 0), 0);
    if (score > most) [best, most] = [line, score];
  }
  const span = isTopLevel ? { line: best, first: best, last: Math.min(lines.length, best + topLevelLines - 1) } : {};
  return rowOf({ ...section, ...span }, { excerpt: best });
}

export async function semanticSearch(
  { text, within }: { text: string; within?: string },
  { graph, codebase, documents, vectors }: Searched,
  { all }: Format,
): Promise<QueryReport> {
  const isSearched = ({ path }: SourceFile): boolean => !within || path === within || path.startsWith(`${within}/`);
  const files = [...codebase.files, ...documents.files].filter(isSearched);
  const { symbols, note } = await vectors.fuse(text, rankByWords(text, files, graph), isSearched);
  const terms = termsOf(text);
  const rows = symbols
    .slice(0, all ? 30 : 10)
    .map((symbol) => (symbol.kind === "section" ? sectionRow(symbol, terms, codebase) : rowOf(symbol)));
  const notes = note ? [note] : [];
  if (documents.leftOut > 0)
    notes.push(`not searched: ${count(documents.leftOut, "document")} beyond the ${maxDocuments} nearest to the root`);
  const empty =
    within && files.length === 0
      ? `Nothing in ${within} is in the index. Use search.`
      : `No definition or document${within ? ` in ${within}` : ""} has any of these words.`;
  return { sections: [{ rows }], empty, notes };
}
