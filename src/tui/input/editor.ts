/** A multi-line editor as plain data. The cursor is an offset into the text, and never inside a grapheme. */
import { byteSize, count } from "../../base/text.ts";
import type { UserContent } from "../../model/messages.ts";
import { cellsOf, graphemesOf, span, textWidth } from "../text/line.ts";
import type { Action } from "./bindings.ts";

export interface Editor {
  text: string;
  cursor: number;
  earlier: Array<{ text: string; cursor: number }>;
  /** A word that is being typed is undone as one. */
  typing: boolean;
  cut: string;
  /** The column that Up and Down aim for, while the cursor stays where they put it. */
  aim?: { cursor: number; column: number };
  /** Maps each label in the text to the long paste that it stands for. */
  pastes: Map<string, string>;
  /** The same for images. Their labels stay in the prompt, so that it can refer to them. */
  images: Map<string, UserContent>;
}

/** One row on the screen: the offset at which it starts, and its graphemes. */
export interface Row {
  start: number;
  graphemes: string[];
}

const maxUndos = 200;
const longPaste = { lines: 12, length: 2000 };
/** How far around the cursor text is looked at, so that a key costs the same in a text of any length. */
const reach = { grapheme: 64, word: 1000, rows: 3000 };
const label = /\[paste \d+: [\w ,.]+\]/g;
export const imageLabel = /\[image \d+: [^\]\n]{1,40}\]/g;
export const anyLabel = new RegExp(`(${label.source}|${imageLabel.source})`);

export function newEditor(text = ""): Editor {
  return { text, cursor: text.length, earlier: [], typing: false, cut: "", pastes: new Map(), images: new Map() };
}

export function replaceRange(editor: Editor, from: number, to: number, text: string, typing = false): void {
  if (from === to && !text) return;
  if (!(typing && editor.typing)) editor.earlier.push({ text: editor.text, cursor: editor.cursor });
  if (editor.earlier.length > maxUndos) editor.earlier.shift();
  editor.text = editor.text.slice(0, from) + text + editor.text.slice(to);
  editor.cursor = from + text.length;
  editor.aim = undefined;
  editor.typing = typing && !text.endsWith(" ");
}

export const type = (editor: Editor, text: string): void =>
  replaceRange(editor, editor.cursor, editor.cursor, text, true);
export const setText = (editor: Editor, text: string): void => replaceRange(editor, 0, editor.text.length, text);

export function paste(editor: Editor, text: string): void {
  const lines = text.trimEnd().split("\n").length;
  const name = `[paste ${editor.pastes.size + 1}: ${count(lines, "line")}, ${byteSize(Buffer.byteLength(text))}]`;
  const long = lines > longPaste.lines || text.length > longPaste.length;
  if (long) editor.pastes.set(name, text);
  replaceRange(editor, editor.cursor, editor.cursor, long ? name : text);
}

/** Keeps an image, and returns the label that attaches it to any prompt which holds that label. */
export function labelImage({ images }: Editor, name: string, image: UserContent): string {
  const plain = name.replace(/[[\]@\s\p{C}]/gu, " ");
  const short = plain.length > 32 ? `${plain.slice(0, 15)}…${plain.slice(-16)}`.toWellFormed() : plain;
  const text = `[image ${images.size + 1}: ${short}]`;
  images.set(text, image);
  return text;
}

/** Replaces all of the text. What is too long to edit here becomes a label, as a paste does. */
export function rewrite(editor: Editor, text: string): void {
  const long = text.length > 10 * longPaste.length;
  setText(editor, long ? "" : text);
  if (long) paste(editor, text);
}

/** Returns the text with each label replaced by its paste. */
export const fullText = ({ text, pastes }: Editor): string => text.replace(label, (name) => pastes.get(name) ?? name);

/** Puts what will not be sent back into the editor, before whatever is there. */
export function returnToEditor(editor: Editor, texts: readonly string[]): void {
  if (texts.some(Boolean)) rewrite(editor, [...texts, fullText(editor)].filter(Boolean).join("\n\n"));
}

function before({ text, cursor, pastes, images }: Editor): number {
  const near = text.slice(Math.max(0, cursor - reach.grapheme), cursor);
  const name = [...pastes.keys(), ...images.keys()].find((one) => near.endsWith(one));
  return cursor - (name ?? graphemesOf(near).at(-1) ?? "").length;
}

function after({ text, cursor, pastes, images }: Editor): number {
  const near = text.slice(cursor, cursor + reach.grapheme);
  const name = [...pastes.keys(), ...images.keys()].find((one) => near.startsWith(one));
  return cursor + (name ?? graphemesOf(near)[0] ?? "").length;
}

/** Where Backspace deletes to. */
function beforeMark(editor: Editor): number {
  const start = before(editor);
  const last = editor.text.slice(start, editor.cursor);
  // In these scripts a letter with its accents is typed as one. In others, such as Thai, each mark is a key of its own.
  const typedWhole =
    /^[\P{L}\p{Emoji}\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Hangul}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/u;
  return typedWhole.test(last) ? start : editor.cursor - ([...last].at(-1) ?? "").length;
}

/** Steps over what is not a word, then over a word. */
function pastWord(editor: Editor, step: (editor: Editor) => number): number {
  let at = editor.cursor;
  for (let inWord = false; Math.abs(at - editor.cursor) < reach.word; ) {
    const next = step({ ...editor, cursor: at });
    const isWord = /[\p{L}\p{N}_]/u.test(editor.text.slice(Math.min(at, next), Math.max(at, next)));
    if (next === at || (inWord && !isWord)) break;
    [at, inWord] = [next, isWord];
  }
  return at;
}

const lineStart = ({ text, cursor }: Editor): number => (cursor === 0 ? 0 : text.lastIndexOf("\n", cursor - 1) + 1);
const lineEnd = ({ text, cursor }: Editor): number =>
  text.includes("\n", cursor) ? text.indexOf("\n", cursor) : text.length;

type Reach = (editor: Editor) => number;
const wordLeft: Reach = (editor) => pastWord(editor, before);
const wordRight: Reach = (editor) => pastWord(editor, after);
const moves: Partial<Record<Action, Reach>> = {
  left: before,
  right: after,
  wordLeft,
  wordRight,
  home: lineStart,
  end: lineEnd,
};
const deletions: Partial<Record<Action, Reach>> = { backspace: beforeMark, delete: after, deleteOrExit: after };
const cuts: Partial<Record<Action, Reach>> = {
  cutWordLeft: wordLeft,
  cutWordRight: wordRight,
  cutToStart: (editor) => (lineStart(editor) === editor.cursor ? before(editor) : lineStart(editor)),
  cutToEnd: (editor) => (lineEnd(editor) === editor.cursor ? after(editor) : lineEnd(editor)),
};

/** Applies an editing action to the text. Other actions are ignored. */
export function edit(editor: Editor, action: Action): void {
  const { cursor } = editor;
  editor.typing = false;
  editor.cursor = moves[action]?.(editor) ?? cursor;
  const other = (deletions[action] ?? cuts[action])?.(editor) ?? cursor;
  const [from, to] = [Math.min(cursor, other), Math.max(cursor, other)];
  if (cuts[action] && from < to) editor.cut = editor.text.slice(from, to);
  replaceRange(editor, from, to, action === "putBack" ? editor.cut : action === "newLine" ? "\n" : "");
  if (action === "undo") Object.assign(editor, editor.earlier.pop());
}

const shownWidth = (grapheme: string): number =>
  /[\p{Cc}\p{Cf}]/u.test(grapheme) ? textWidth(span(grapheme).text) : cellsOf(grapheme);
const cellsIn = (graphemes: readonly string[]): number => graphemes.reduce((sum, one) => sum + shownWidth(one), 0);

/** Wraps the text around the cursor between words. Returns the rows and the cursor's place in them. */
export function layOut({ text, cursor }: Editor, width: number): { rows: Row[]; row: number; column: number } {
  // The start moves in whole steps, so that the rows do not shift with each key.
  let at = Math.max(0, Math.floor(cursor / reach.rows) - 1) * reach.rows;
  const rows: Row[] = [];
  for (const line of text.slice(at, cursor + reach.rows).split("\n")) {
    let row: Row = { start: at, graphemes: [] };
    let used = 0;
    for (const grapheme of graphemesOf(line)) {
      while (used + shownWidth(grapheme) > width && used > 0) {
        const carried = row.graphemes.splice(row.graphemes.lastIndexOf(" ") + 1 || row.graphemes.length);
        rows.push(row);
        row = { start: at - carried.join("").length, graphemes: carried };
        used = cellsIn(carried);
      }
      row.graphemes.push(grapheme);
      used += shownWidth(grapheme);
      at += grapheme.length;
    }
    rows.push(row);
    at++;
  }
  const row = rows.findLastIndex(({ start }) => start <= cursor);
  return { rows, row, column: cellsIn(graphemesOf(text.slice(rows[row]?.start, cursor))) };
}

/** Moves the cursor up or down by a row. Returns false if there is no such row. */
export function moveRow(editor: Editor, by: -1 | 1, width: number): boolean {
  const { rows, row, ...now } = layOut(editor, width);
  const { column } = editor.aim?.cursor === editor.cursor ? editor.aim : now;
  const target = rows[row + by];
  if (!target) return false;
  const nextStart = rows[row + by + 1]?.start ?? Number.POSITIVE_INFINITY;
  let [cursor, used] = [target.start, 0];
  for (const grapheme of target.graphemes) {
    used += shownWidth(grapheme);
    if (used > column || cursor + grapheme.length >= nextStart) break;
    cursor += grapheme.length;
  }
  Object.assign(editor, { cursor, typing: false, aim: { cursor, column } });
  return true;
}
