/** A window onto a long list of items. Only the items in view are laid out, so the list's length costs nothing. */
import type { Position } from "../state.ts";
import type { Line } from "../text/line.ts";

export interface Scrolled {
  length: number;
  height: number;
  rowsOf(item: number): readonly Line[];
}

function moved(list: Scrolled, from: Position, by: number): Position {
  let { item, row } = { item: from.item, row: from.row + by };
  while (row < 0 && item > 0) row += list.rowsOf(--item).length;
  while (item < list.length && row >= list.rowsOf(item).length) row -= list.rowsOf(item++).length;
  return { item, row: Math.max(0, row) };
}

/** Returns the first visible row when the list is scrolled to its end. */
export const tailOf = (list: Scrolled): Position => moved(list, { item: list.length, row: 0 }, -list.height);

/** Scrolls by some rows. Returns the new first row, or null if the end of the list is then visible. */
export function scrolled(list: Scrolled, from: Position | null, by: number): Position | null {
  const tail = tailOf(list);
  const to = moved(list, from && from.item < list.length ? from : tail, by);
  return to.item > tail.item || (to.item === tail.item && to.row >= tail.row) ? null : to;
}

/** The rows in view, each with its item. */
export function inView(list: Scrolled, top: Position | null): Array<{ line: Line; item: number }> {
  const start = scrolled(list, top, 0) ?? tailOf(list);
  const rows: Array<{ line: Line; item: number }> = [];
  for (let { item, row } = start; item < list.length && rows.length < list.height; item++, row = 0) {
    for (const line of list.rowsOf(item).slice(row, row + list.height - rows.length)) rows.push({ line, item });
  }
  return rows;
}
