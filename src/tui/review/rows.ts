/** Draws the items of the review's list. The first cell of each row is left to the cursor. */
import { count } from "../../base/text.ts";
import type { Diff } from "../../operations/diffs.ts";
import type { FileDiff, PatchLine } from "../../proposal/file-diffs.ts";
import { placeOf } from "../../session/review/comments.ts";
import {
  blanks,
  clip,
  hanging,
  type Line,
  padded,
  paragraph,
  span,
  spread,
  widthOf,
  withBackground,
} from "../text/line.ts";
import { wrapCode } from "../text/wrap-code.ts";
import { sizeSpans } from "../view/changes.ts";
import type { CodeColours } from "./code.ts";
import { hasTwoSides, type Item } from "./items.ts";

export interface Look {
  diff: Diff;
  width: number;
  sideBySide: boolean;
  colours: CodeColours;
}

type Of<Kind> = Item & { kind: Kind };

function digitsIn({ lines }: FileDiff): number {
  const { oldNumber = 0, newNumber = 0 } = lines.at(-1) ?? {};
  return Math.max(2, String(Math.max(oldNumber, newNumber)).length);
}

/** How far a file's code is from the left edge: past the number and the sign. */
const gutterOf = (file: FileDiff | undefined): number => (file ? digitsIn(file) + 3 : 0);

/** Keeps the end of a path that is too long, since that tells files apart. */
export function pathSpans(path: string, width: number, role: "text" | "strong"): Line {
  const cut = path.lastIndexOf("/") + 1;
  const name = span(path.slice(cut), role);
  const letters = [...path.slice(0, cut)].slice(-Math.max(1, width));
  const folder = (): Line => [span(letters.join(""), "muted")];
  if (widthOf([span(path)]) <= width) return [...folder(), name];
  while (letters.length > 0 && widthOf([...folder(), name]) >= width) letters.shift();
  return clip([...(letters.length > 0 ? [span("…", "muted"), ...folder()] : []), name], width);
}

function codeRows(file: FileDiff, at: number, number: number, width: number, colours: CodeColours): Line[] {
  const { sign } = file.lines[at] as PatchLine;
  const digits = digitsIn(file);
  const rows = wrapCode(colours.lineOf(file, at), width - digits - 3);
  const label = `${number}`.padStart(digits);
  if (sign === " ") return hanging(span(`${label}   `, "muted"), rows);
  const role = sign === "+" ? "added" : "removed";
  return rows.map((row, index) => [
    { ...span(index === 0 ? `${label} ${sign}` : " ".repeat(digits + 2), role), ground: `${role}WordGround` },
    ...padded([blanks(1), ...row], width - digits - 2).map((piece) => ({ ground: `${role}Ground` as const, ...piece })),
  ]);
}

function lineRows({ file, old, now, range: [at] }: Of<"line">, { width, sideBySide, colours }: Look): Line[] {
  if (!sideBySide || !hasTwoSides(file)) return codeRows(file, at, file.lines[at]?.number ?? 0, width, colours);
  const half = (width - 1) >> 1;
  const side = (index: number | undefined, number: "oldNumber" | "newNumber"): Line[] =>
    index === undefined ? [] : codeRows(file, index, file.lines[index]?.[number] ?? 0, half, colours);
  const [left, right] = [side(old, "oldNumber"), side(now, "newNumber")];
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) => [
    ...padded(left[row] ?? [], half),
    span("│", "border"),
    ...(right[row] ?? []),
  ]);
}

const flagRows = (text: string, width: number): Line[] =>
  hanging(span("⚑ ", "warning"), paragraph(text, "warning", width - 2));

export function fileBar(file: FileDiff, width: number): Line {
  const size = file.lines.length > 0 ? [...sizeSpans(file), blanks(1)] : [];
  const notes = file.notes.length > 0 ? [span(`  ${file.notes.join(", ")}`, "muted")] : [];
  const name = pathSpans(file.path, width - widthOf(size) - 3, "strong");
  return withBackground(spread([blanks(1), ...name, ...notes], size, width), "promptGround", width);
}

function fileRows({ file }: Of<"file">, { diff, width }: Look): Line[] {
  const flags = diff.flags.filter(({ path }) => path === file.path || path === file.oldPath);
  return [
    fileBar(file, width),
    ...hanging(
      blanks(1),
      flags.flatMap(({ reason }) => flagRows(reason, width - 1)),
    ),
  ];
}

/** Says how many lines lie between this hunk and the one before, and what git takes for the enclosing function. */
function hunkRow({ file, range: [at] }: Of<"hunk" | "remark">, width: number): Line {
  const header = file.lines[at] as PatchLine;
  const before = file.lines[at - 1];
  const skipped = header.oldNumber - (before ? before.oldNumber + (before.sign === " " ? 1 : 0) : 1);
  const within = header.text.replace(/^@@.*?@@/, "").trim();
  const words = [`${"⋯".padStart(digitsIn(file))}   ${count(skipped, "unchanged line")}`, within].filter(Boolean);
  return clip([span(words.join(" · "), "muted")], width);
}

export const commentMark = span("┃ ", "warning");

/** A comment stands under the code that it is about, which may be in the right half. */
export function indentOf({ file, range }: Item, { width, sideBySide }: Look): number {
  const isOnTheRight = sideBySide && file && range && hasTwoSides(file) && file.lines[range[0]]?.sign !== "-";
  return gutterOf(file) + (isOnTheRight ? ((width - 1) >> 1) + 1 : 0);
}

function commentRows(item: Of<"comment">, look: Look): Line[] {
  const { comment, adrift } = item;
  const indent = indentOf(item, look);
  const room = look.width - indent - 2;
  const place = adrift ? `${placeOf(comment)}, not in this diff` : comment.lines.length > 1 ? placeOf(comment) : "";
  const rows = [...(place ? paragraph(place, "muted", room) : []), ...paragraph(comment.text, "text", room)];
  return rows.map((row) => [blanks(indent), commentMark, ...row]);
}

function messageRows({ diff: { description, verify, flags, files }, width }: Look): Line[] {
  const [subject = "", ...body] = description.split("\n");
  const shown = new Set(files.flatMap(({ path, oldPath }) => [path, oldPath]));
  const outcome = !verify?.passed
    ? "fails"
    : verify.undelivered
      ? "passes, with changes that the proposal lacks"
      : "passes";
  const facts = [
    ...(verify ? paragraph(`${verify.command} ${outcome}.`, outcome === "passes" ? "good" : "bad", width - 1) : []),
    ...flags.flatMap(({ path, reason }) => (shown.has(path) ? [] : flagRows(`${path}: ${reason}`, width - 1))),
  ];
  const words = [
    ...paragraph(subject, "strong", width - 1),
    ...body.flatMap((line) => paragraph(line, "text", width - 1)),
  ];
  return hanging(blanks(1), [...(description ? words : []), ...(facts.length > 0 ? [[], ...facts] : [])]);
}

export function rowsOf(item: Item, look: Look): Line[] {
  const { width } = look;
  switch (item.kind) {
    case "message":
      return messageRows(look);
    case "gap":
      return [[]];
    case "file":
      return fileRows(item, look);
    case "hunk":
      return [hunkRow(item, width)];
    case "remark":
      return [clip([blanks(gutterOf(item.file)), span("No line end at the end of the file", "muted")], width)];
    case "line":
      return lineRows(item, look);
    case "comment":
      return commentRows(item, look);
  }
}
