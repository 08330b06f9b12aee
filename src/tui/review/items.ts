/** Lays a diff out as one list: the message, then each file with its hunks, lines and comments. */
import type { Diff } from "../../operations/diffs.ts";
import { rowsIn } from "../../presentation/file-lines.ts";
import { type FileDiff, isHunkHeader, type LineRange, type PatchLine } from "../../proposal/file-diffs.ts";
import { type Comment, lineOf } from "../../session/review/comments.ts";

/** `range` holds the file's lines that an item stands for. */
export type Item = { file?: FileDiff; range?: LineRange } & (
  | { kind: "message" | "gap" }
  | { kind: "file"; file: FileDiff }
  | { kind: "hunk" | "remark"; file: FileDiff; range: LineRange }
  /** One line, or side by side the old and the new one. */
  | { kind: "line"; file: FileDiff; range: LineRange; old?: number; now?: number }
  /** It is `adrift` if its lines are not in the diff. */
  | { kind: "comment"; comment: Comment; adrift: boolean }
);

/** A file that only gains or only loses lines has nothing to set side by side, so it keeps the whole width. */
export const hasTwoSides = ({ added, removed }: FileDiff): boolean => added > 0 && removed > 0;

function itemsOfFile(file: FileDiff, comments: readonly Comment[], sideBySide: boolean): Item[] {
  const placed = comments.map((comment) => ({ comment, at: lineOf(comment, file) }));
  const commentsAt = (...indexes: Array<number | undefined>): Item[] =>
    placed
      .filter(({ at }) => indexes.includes(at))
      .map(({ comment, at }) => ({
        ...{ kind: "comment", file, comment, adrift: at < 0 && comment.lines.length > 0 },
        range: at < 0 ? undefined : [at, at],
      }));

  const items: Item[] = [{ kind: "gap", file }, { kind: "file", file }, ...commentsAt(-1)];
  for (const [at, partner] of rowsIn(file, sideBySide)) {
    const line = file.lines[at] as PatchLine;
    if (line.sign !== "@") {
      const [old, now] = [line.sign === "+" ? undefined : at, line.sign === "-" ? partner : at];
      items.push({ kind: "line", file, range: [at, partner ?? at], old, now }, ...commentsAt(at, partner));
    } else if (at > 0 || line.oldNumber > 1) {
      // A hunk at the top of its file skips nothing, and so needs no header.
      items.push({ kind: isHunkHeader(line) ? "hunk" : "remark", file, range: [at, at] });
    }
  }
  return items;
}

export function itemsOf({ files }: Diff, comments: readonly Comment[], sideBySide: boolean): Item[] {
  // A file that became a symlink has two entries, and its comments go with the last.
  const byPath = new Map(files.map((file) => [file.path, file]));
  const elsewhere = comments.filter(({ path }) => !byPath.has(path));
  const commentsOn = (file: FileDiff): Comment[] => comments.filter(({ path }) => byPath.get(path) === file);
  return [
    { kind: "message" },
    ...elsewhere.map((comment): Item => ({ kind: "comment", comment, adrift: comment.path !== "" })),
    ...files.flatMap((file) => itemsOfFile(file, commentsOn(file), sideBySide)),
  ];
}

const numberOf = ({ file, range }: Item): number => (range && file?.lines[range[0]]?.oldNumber) ?? -1;

/** Finds the place in a new list that is most like the item `from` of an earlier one. */
export function placeLike(items: readonly Item[], from: Item): number {
  const path = from.file?.path;
  const sameText = ({ file, range }: Item): boolean =>
    (range && file?.lines[range[0]]?.text) === (from.range && from.file?.lines[from.range[0]]?.text);
  const drift = ({ range }: Item): number => Math.abs((range?.[0] ?? 0) - (from.range?.[0] ?? 0)) / 1e6;
  let [best, least] = [-1, Number.POSITIVE_INFINITY];
  items.forEach((item, at) => {
    if (item.kind === "gap" || item.file?.path !== path) return;
    // From a line that has gone, the cursor goes to another line, where the same key means the same.
    if (from.range && !item.range && item.file?.lines.length) return;
    const isSame =
      item.kind === from.kind && (!("comment" in item && "comment" in from) || item.comment === from.comment);
    const distance =
      Math.abs(numberOf(item) - numberOf(from)) + (isSame ? 0 : 0.5) + (sameText(item) ? 0 : 0.25) + drift(item);
    if (distance < least) [best, least] = [at, distance];
  });
  if (best >= 0) return best;
  const next = items.findIndex(({ kind, file }) => kind === "file" && file.path > (path ?? ""));
  return next >= 0
    ? next
    : Math.max(
        0,
        items.findLastIndex(({ kind }) => kind === "file"),
      );
}
