/** Lays a file's lines out in blocks, each small enough to be drawn when it comes into view. */

import { type Row, rowsIn } from "../../../presentation/file-lines.ts";
import { type FileDiff, isHunkHeader, type PatchLine } from "../../../proposal/file-diffs.ts";

export interface Block {
  /** Which of the file's hunks it belongs to. */
  hunk: number;
  /** Only the first block of a hunk has its header. */
  header?: PatchLine;
  rows: Row[];
}

/** Unchanged lines that the patch leaves out, by their numbers in the new file. */
export interface Gap {
  from: number;
  /** It is infinite after the last hunk. */
  to: number;
  /** What to add for a line's number in the old file. */
  shift: number;
}

const blockRows = 80;
const contextLines = 3;

export function blocksOf(file: FileDiff, sideBySide: boolean): Block[] {
  const blocks: Block[] = [];
  for (const row of rowsIn(file, sideBySide)) {
    const [line, last] = [file.lines[row[0]] as PatchLine, blocks.at(-1)];
    if (isHunkHeader(line)) blocks.push({ hunk: (last?.hunk ?? -1) + 1, header: line, rows: [] });
    if (line.sign === "@" || !last) continue;
    if (last.rows.length < blockRows) last.rows.push(row);
    else blocks.push({ hunk: last.hunk, rows: [row] });
  }
  return blocks;
}

/** The gap before each hunk, and then the one after the last. */
export function gapsIn({ lines }: FileDiff): Array<Gap | undefined> {
  const gaps: Array<Gap | undefined> = [];
  let [old, now] = [1, 1];
  for (const line of lines) {
    if (isHunkHeader(line))
      gaps.push(line.newNumber > now ? { from: now, to: line.newNumber - 1, shift: old - now } : undefined);
    old = line.oldNumber + Number(line.sign === " " || line.sign === "-");
    now = line.newNumber + Number(line.sign === " " || line.sign === "+");
  }
  const mayGoOn = lines.slice(-contextLines).filter(({ sign }) => sign === " ").length === contextLines;
  return [...gaps, mayGoOn ? { from: now, to: Number.POSITIVE_INFINITY, shift: old - now } : undefined];
}

/** The file with the lines of `gaps` after their hunks' headers. `text` is all of the new file. */
export function withGapsFilled<File extends FileDiff>(
  file: File,
  gaps: ReadonlyArray<Gap | undefined>,
  text: string,
): File {
  const whole = text.replace(/\n$/, "").split("\n");
  const linesOf = (gap: Gap | undefined): PatchLine[] =>
    (gap ? whole.slice(gap.from - 1, gap.to) : []).map((content, at) => {
      const number = (gap?.from ?? 0) + at;
      return { sign: " ", text: content, number, newNumber: number, oldNumber: number + (gap?.shift ?? 0) };
    });
  let hunk = 0;
  const lines = file.lines.flatMap((line) => (isHunkHeader(line) ? [line, ...linesOf(gaps[hunk++])] : [line]));
  return { ...file, lines: lines.concat(linesOf(gaps[hunk])) };
}
