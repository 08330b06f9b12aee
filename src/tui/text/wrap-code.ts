/** Wraps code, diffs and a command's output between words. */
import { blanks, cellsOf, graphemesOf, type Line, type Span, widthOf } from "./line.ts";

const inWord = /^[\p{L}\p{N}_$]/u;

/** Finds where the row that begins at `start` and could reach to `edge` should end. */
function breakBefore(graphemes: readonly string[], start: number, edge: number): number {
  const isBlank = (at: number): boolean => graphemes[at] === " ";
  const isWord = (at: number): boolean => inWord.test(graphemes[at] ?? "") && cellsOf(graphemes[at] ?? "") < 2;
  let first = start;
  while (first < edge && isBlank(first)) first++;
  const last = (from: number, fits: (at: number) => boolean): number | undefined => {
    for (let at = edge; at > from; at--) if (fits(at)) return at;
    return undefined;
  };
  return (
    last(Math.max(first, (start + edge) >> 1), (at) => isBlank(at - 1) !== isBlank(at)) ??
    last(first, (at) => !isWord(at - 1) && isWord(at)) ??
    last(first, (at) => !isWord(at - 1) || !isWord(at)) ??
    edge
  );
}

/**
 * Breaks a line into rows of at most `width` cells: at a blank, or else at punctuation. Only a word that is wider than a
 * row is split. Every span keeps its style, and the further rows keep the line's indentation.
 */
export function wrapCode(line: Line, width: number): Line[] {
  const limit = Math.max(2, width);
  if (widthOf(line) <= limit) return [line];
  const pieces = line.map(({ text }) => graphemesOf(text));
  const graphemes = pieces.flat();
  const styles = pieces.flatMap((some, at) => some.map(() => line[at] as Span));
  const firstWord = graphemes.findIndex((one) => one !== " ");
  const indent = firstWord > 0 && firstWord <= limit / 3 ? firstWord : 0;
  const rows: Line[] = [];
  for (let start = 0; start < graphemes.length; ) {
    const hang = rows.length > 0 ? indent : 0;
    let edge = start;
    for (let used = hang; edge < graphemes.length; edge++) {
      used += cellsOf(graphemes[edge] ?? "");
      if (used > limit && edge > start) break;
    }
    const end = edge < graphemes.length ? breakBefore(graphemes, start, edge) : edge;
    const row: Line = hang > 0 ? [blanks(hang)] : [];
    for (let at = start; at < end; at++) {
      if (at === start || styles[at] !== styles[at - 1]) row.push({ ...(styles[at] as Span), text: "" });
      (row.at(-1) as Span).text += graphemes[at];
    }
    rows.push(row);
    // The break stands for one blank.
    start = graphemes[end] === " " && graphemes[end + 1] !== " " && end + 1 < graphemes.length ? end + 1 : end;
  }
  return rows;
}
