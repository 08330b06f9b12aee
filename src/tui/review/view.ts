/** Lays out the review screen. The file list stands beside the diff in a wide window, and above it in a narrow one. */
import type { FileDiff } from "../../proposal/file-diffs.ts";
import type { Screen, ScreenView } from "../screen.ts";
import { blanks, clip, type Line, padded, type Span, span, textWidth } from "../text/line.ts";
import { editorRows, rule, textWidthIn } from "../view/panels.ts";
import { inView, type Scrolled, scrolled, tailOf } from "../view/scroll.ts";
import { footRows, titleRows } from "./bars.ts";
import type { CodeColours } from "./code.ts";
import { fileList } from "./file-list.ts";
import type { Item } from "./items.ts";
import type { Review } from "./model.ts";
import { commentMark, fileBar, indentOf, rowsOf } from "./rows.ts";

export interface Layout extends ReturnType<Screen["draw"]> {
  list: Scrolled;
  /** What a click on each row of the screen means. */
  targets: Array<{ item?: number; file?: FileDiff }>;
  /** The width of the file list, if it stands beside the diff. */
  sidebar: number;
  /** How wide the editor's text may be. */
  textWidth: number;
}

const leastWidth = { sidebar: 110, sideBySide: 116 };
/** How many items stay in view beyond the cursor. */
const scrollMargin = 2;

function sidebarWidth({ showsFiles, diff: { files } }: Review, width: number): number {
  if (!showsFiles || width < leastWidth.sidebar || files.length < 2) return 0;
  const longest = files.slice(0, 500).reduce((most, { path }) => Math.max(most, textWidth(path)), 0);
  return Math.max(28, Math.min(longest + 20, Math.floor(width * 0.22)));
}

/** Scrolls as little as it takes to show the cursor, or after a scroll moves the cursor to what is shown. */
function keepCursorInView(review: Review, list: Scrolled): void {
  review.top = scrolled(list, review.top, 0) ?? tailOf(list);
  const margin = list.height > 8 ? scrollMargin : 0;
  if (!review.followsCursor) {
    const shown = inView(list, review.top).map(({ item }) => item);
    const first = shown[review.top.item > 0 ? margin + 1 : 0] ?? 0;
    const last = shown.at(-1 - margin - 1) ?? first;
    review.moveTo(Math.max(first, Math.min(review.cursor, last)));
    review.followsCursor = false;
    return;
  }
  const { cursor } = review;
  const upTo = (end: number): Review["top"] => tailOf({ ...list, length: Math.min(end + 1, list.length) });
  const isAbove = (one: Review["top"], other: Review["top"]): boolean =>
    (one.item - other.item || one.row - other.row) < 0;
  const lowest = upTo(cursor + margin);
  const highest = {
    item: review.item.kind === "file" || review.editing ? cursor : Math.max(0, cursor - margin),
    row: 0,
  };
  if (isAbove(review.top, lowest)) review.top = lowest;
  if (isAbove(highest, review.top)) review.top = highest;
  // Tall neighbours must not push the cursor's own item out of view.
  if (isAbove(review.top, upTo(cursor)) && review.top.item < cursor) {
    review.top = upTo(cursor).item < cursor ? upTo(cursor) : { item: cursor, row: 0 };
  }
}

function emptyRows({ inProgress, scope, rejected }: Review): Line[] {
  const whole = inProgress
    ? "The agent has changed nothing yet."
    : rejected.length > 0
      ? "All of it is rejected."
      : "There is no difference.";
  return [[], [span(`  ${scope === "last-prompt" ? "Nothing has changed since the last prompt." : whole}`, "muted")]];
}

export function layOut(review: Review, view: ScreenView, colours: CodeColours, remark?: Span): Layout {
  const { width, height, bindings } = view;
  const { diff, editing } = review;
  const sidebar = sidebarWidth(review, width);
  const room = width - (sidebar > 0 ? sidebar + 1 : 0) - 1;
  const sideBySide = review.wantsSideBySide ?? room >= leastWidth.sideBySide;
  if (sideBySide !== review.sideBySide) {
    review.sideBySide = sideBySide;
    review.layOut();
  }

  const listed = review.showsFiles && sidebar === 0 && diff.files.length > 1 && height >= 18;
  const above = fileList(review, width, listed ? Math.min(8, Math.floor(height / 6)) : 0);
  const joint = (mark: string): Line =>
    sidebar > 0 ? [...rule(sidebar), span(mark, "border"), ...rule(room + 1)] : rule(width);
  const head = [...titleRows(review, width), ...(listed ? [rule(width), ...above.rows] : []), joint("┬")];
  const foot = [joint("┴"), ...footRows(review, bindings, width, remark).slice(-Math.max(2, height >> 1))];
  const bodyHeight = Math.max(1, height - head.length - foot.length);

  const look = { diff, width: room, sideBySide, colours };
  const indent = editing?.comment ? indentOf(review.item, look) : 0;
  const field =
    editing &&
    editorRows(
      editing.editor,
      editing.comment ? "What should change here?" : "",
      room - indent,
      Math.max(1, bodyHeight - 2),
    );
  const fieldRows = field?.rows.map(([mark = commentMark, ...text]) => [
    blanks(indent),
    editing?.comment ? commentMark : mark,
    ...text,
  ]);
  const drawn = new Map<number, Line[]>();
  const list: Scrolled = {
    length: review.items.length,
    height: bodyHeight,
    rowsOf(at) {
      const rows = (at === review.cursor && fieldRows) || drawn.get(at) || rowsOf(review.items[at] as Item, look);
      drawn.set(at, rows);
      return rows;
    },
  };
  keepCursorInView(review, list);

  const ends = [review.anchor ?? review.cursor, review.cursor];
  const isChosen = (item: number): boolean => item >= Math.min(...ends) && item <= Math.max(...ends) && !editing;
  const shown = inView(list, review.top);
  const body = shown.map(({ line, item }) => [span(isChosen(item) ? "▌" : " ", "accent"), ...line]);
  // The name of the file stays in view while its lines scroll by.
  const first = review.items[shown[0]?.item ?? 0];
  if (first?.file && first.range && shown[0]?.item !== review.cursor)
    body[0] = [blanks(1), ...fileBar(first.file, room)];
  if (diff.files.length === 0 && !editing) body.push(...emptyRows(review));

  const beside = fileList(review, sidebar, sidebar > 0 ? bodyHeight : 0);
  const rows = Array.from({ length: bodyHeight }, (_, at) => [
    ...(sidebar > 0 ? [...padded(beside.rows[at] ?? [], sidebar), span("│", "border")] : []),
    ...clip(body[at] ?? [], room + 1),
  ]);
  const targets = [
    ...head.map((_, at) => ({ file: above.files[at - 3] })),
    ...rows.map((_, at) => ({ item: shown[at]?.item, file: beside.files[at] })),
  ];
  const cursor = field && {
    row: head.length + shown.findIndex(({ item }) => item === review.cursor) + field.cursor.row,
    column: width - room + indent + field.cursor.column,
  };
  return {
    rows: [...head, ...rows, ...foot].slice(0, height),
    cursor,
    list,
    targets,
    sidebar,
    textWidth: textWidthIn(room - indent),
  };
}
