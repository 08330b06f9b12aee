/** Styled text, measured in terminal cells. */
import { eastAsianWidth } from "get-east-asian-width";
import { printable } from "../../base/text.ts";
import type { Ground, Role } from "../theme.ts";

/** A run of text in one style. `span` and `linesOf` make sure that it holds no control character. */
export interface Span {
  text: string;
  role: Role;
  ground?: Ground;
}
export type Line = Span[];

/** Text of these characters needs no segmenter. They include the marks that every frame has. */
const narrowOnly = /^[ -~\u00a0-\u00ac\u00ae-\u02ff\u2010-\u2027\u2030-\u203a\u2500-\u25fc\u2800-\u28ff↑↓↳−∴⋮⚑✓✗]*$/;
/** The segmenter's time grows with the square of a string's length. */
const segmentedAtOnce = 512;
let segmenter: Intl.Segmenter | undefined;

/** Splits text into the characters that a reader sees: an emoji, or a letter with its accents, is one. */
export function graphemesOf(text: string): string[] {
  if (narrowOnly.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  for (let at = 0; at < text.length; ) {
    const end = at + segmentedAtOnce + ((text.codePointAt(at + segmentedAtOnce - 1) ?? 0) > 0xffff ? 1 : 0);
    const some = Array.from(segmenter.segment(text.slice(at, end)), ({ segment }) => segment);
    if (end < text.length && some.length > 1) some.pop();
    for (const grapheme of some) {
      found.push(grapheme);
      at += grapheme.length;
    }
  }
  return found;
}

export function cellsOf(grapheme: string): number {
  const point = grapheme.codePointAt(0) ?? 0;
  if (point < 0xa0 && grapheme.length === 1) return 1;
  if (/^[\p{Mn}\p{Me}\p{Cf}\p{Zl}\p{Zp}]+$/u.test(grapheme)) return 0;
  return /^\p{Emoji_Presentation}|^\p{Emoji}\ufe0f/u.test(grapheme) ? 2 : eastAsianWidth(point);
}

export function textWidth(text: string): number {
  return narrowOnly.test(text) ? text.length : graphemesOf(text).reduce((sum, one) => sum + cellsOf(one), 0);
}

export const widthOf = (line: Line): number => line.reduce((sum, { text }) => sum + textWidth(text), 0);
export const plainText = (line: Line): string => line.map(({ text }) => text).join("");

/** Makes a span from untrusted text, on one line and with control characters escaped. */
export function span(text: string, role: Role = "text"): Span {
  return { text: printable(text).replaceAll("\t", "    ").replaceAll("\n", " "), role };
}

/** Splits spans of untrusted text into lines, and escapes their control characters. */
export function linesOf(pieces: readonly Span[]): Line[] {
  const lines: Line[] = [[]];
  for (const { text, role } of pieces) {
    text.split(/\r?\n/).forEach((part, at) => {
      if (at > 0) lines.push([]);
      if (part) lines.at(-1)?.push(span(part, role));
    });
  }
  return lines;
}

/** Breaks a line into rows of at most `width` cells: between words where it can, or with `anywhere` at the edge. */
export function wrap(line: Line, width: number, anywhere = false): Line[] {
  const limit = Math.max(2, width);
  if (widthOf(line) <= limit) return [line];
  let row: Line = [];
  const rows = [row];
  let used = 0;
  const breakRow = (): void => {
    row = [];
    rows.push(row);
    used = 0;
  };
  const put = (text: string, cells: number, style: Span): void => {
    const last = row.at(-1);
    if (last?.role === style.role && last.ground === style.ground) last.text += text;
    else row.push({ ...style, text });
    used += cells;
  };
  for (const style of line) {
    for (const word of anywhere ? [style.text] : (style.text.match(/ +|[^ ]+/g) ?? [])) {
      const cells = textWidth(word);
      if (used + cells <= limit) put(word, cells, style);
      else if (!anywhere && word.startsWith(" ")) used = limit;
      else if (!anywhere && cells <= limit) {
        breakRow();
        put(word, cells, style);
      } else {
        for (const grapheme of graphemesOf(word)) {
          if (used + cellsOf(grapheme) > limit) breakRow();
          put(grapheme, cellsOf(grapheme), style);
        }
      }
    }
  }
  return rows;
}

export function paragraph(text: string, role: Role, width: number): Line[] {
  return linesOf([{ text, role }]).flatMap((line) => wrap(line, width));
}

/** Cuts a line to `width`, and ends it with an ellipsis if something was cut. */
export function clip(line: Line, width: number): Line {
  // Longer text cannot fit, unless it consists of combining marks.
  const start = line.map((piece) => ({ ...piece, text: piece.text.slice(0, width * 16) }));
  if (widthOf(start) <= width) return start;
  return width < 3 ? [] : [...(wrap(start, width - 1, true)[0] ?? []), span("…", "muted")];
}

export const blanks = (cells: number): Span => ({ text: " ".repeat(Math.max(0, cells)), role: "text" });

export const padded = (line: Line, width: number): Line => [...line, blanks(width - widthOf(line))];

/** Fills the whole width with a background. */
export function withBackground(line: Line, ground: Ground, width: number): Line {
  return padded(line, width).map((piece) => ({ ...piece, ground }));
}

/** Sets code or output apart by a background, since a bar or an indentation would be copied with it. */
export function asBlock(rows: readonly Line[], width: number): Line[] {
  return rows.map((row) => (row.some(({ ground }) => ground) ? row : withBackground(row, "codeGround", width)));
}

/** Aligns `right` with the right edge, and shortens `left` to make room for it. */
export function spread(left: Line, right: Line, width: number): Line {
  const room = width - widthOf(right);
  return room < 12 ? clip(left, width) : [...padded(clip(left, room - (right.length > 0 ? 2 : 0)), room), ...right];
}

/** Puts `mark` before the first row, and as many blanks before the others. */
export function hanging(mark: Span, rows: readonly Line[]): Line[] {
  const indent = blanks(textWidth(mark.text));
  return rows.map((row, at) => [at === 0 ? mark : indent, ...row]);
}

export const dot = span(" · ", "muted");

/** Joins the parts that are present with a dot between each two. */
export const dotted = (parts: ReadonlyArray<Span | Line | false | "" | null | undefined>): Line =>
  parts.flatMap((part) => (part ? [dot, part].flat() : [])).slice(1);

/** Makes exactly `height` rows. */
export const filled = (rows: readonly Line[], height: number): Line[] =>
  Array.from({ length: Math.max(0, height) }, (_, at) => rows[at] ?? []);
