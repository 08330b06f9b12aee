/** How the review screen and the review page lay out and mark the lines of a file's diff. */
import type { Stretch } from "../proposal/changed-words.ts";
import type { FileDiff, PatchLine } from "../proposal/file-diffs.ts";
import { partnersIn } from "../proposal/partners.ts";

/** Indexes in a file's lines. Side by side, a row holds a removed line and the added line that replaced it. */
export type Row = [at: number] | [at: number, partner: number];

export function rowsIn(file: FileDiff, sideBySide: boolean): Row[] {
  const partners = sideBySide ? partnersIn(file) : undefined;
  const rows: Row[] = [];
  const placed = new Set<number | undefined>();
  const place = (row: Row): void => {
    rows.push(row);
    placed.add(row[0]).add(row[1]);
  };
  for (const at of file.lines.keys()) {
    if (placed.has(at)) continue;
    const partner = partners?.get(at);
    if (partner !== undefined) {
      // Added lines that have no partner come before the pair that follows them.
      let from = partner;
      while (file.lines[from - 1]?.sign === "+" && !placed.has(from - 1)) from--;
      while (from < partner) place([from++]);
    }
    place(partner === undefined ? [at] : [at, partner]);
  }
  return rows;
}

/** Splits the pieces of a line where the `stretches` start and end, and passes those inside them through `mark`. */
export function withMarks<Piece extends { text: string }>(
  pieces: readonly Piece[],
  stretches: readonly Stretch[],
  mark: (piece: Piece) => Piece,
): Piece[] {
  let start = 0;
  return pieces.flatMap((piece) => {
    const [from, to] = [start, start + piece.text.length];
    start = to;
    const cuts = [from, ...stretches.flat().filter((cut) => cut > from && cut < to), to];
    return cuts.slice(0, -1).map((cut, at) => {
      const part = { ...piece, text: piece.text.slice(cut - from, (cuts[at + 1] ?? to) - from) };
      return stretches.some(([first, end]) => cut >= first && cut < end) ? mark(part) : part;
    });
  });
}

const mixed = new WeakMap<FileDiff, boolean>();

/** Carriage returns are shown only if this is true, and not all through a file that uses CRLF. */
export function mixesLineEnds(file: FileDiff): boolean {
  const { lines } = file;
  const isEnded = ({ sign }: PatchLine, at: number): boolean =>
    sign !== "@" && !lines[at + 1]?.text.startsWith("\\ No");
  const mixes = mixed.get(file) ?? new Set(lines.filter(isEnded).map(({ text }) => text.endsWith("\r"))).size > 1;
  mixed.set(file, mixes);
  return mixes;
}
