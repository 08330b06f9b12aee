/** Lays out the whole screen. In a small window, the least important parts shrink first. */
import type { State } from "../state.ts";
import type { Line } from "../text/line.ts";
import type { EntryRows } from "./entries.ts";
import { questionRows, screenRows } from "./overlays.ts";
import * as panels from "./panels.ts";
import { inView, type Scrolled } from "./scroll.ts";

export interface Frame {
  rows: Line[];
  cursor: panels.Cursor | null;
  /** The list that the scrolling keys move. */
  list: Scrolled;
  /** The entry on each row of the transcript. */
  entryAt: number[];
  /** How wide the editor's text may be. */
  textWidth: number;
}

export interface Window {
  columns: number;
  rows: number;
}

/** The number of blank columns on each side. */
export const margin = 1;
const maxCompletionRows = 8;

function placeholderOf({ activity, proposal }: State): string {
  if (activity) return "Enter queues a prompt, /steer reaches the agent sooner";
  return proposal && !proposal.applied ? "Ask for changes, or review with /diff" : "Describe a task";
}

export function frameOf(state: State, window: Window, entryRows: EntryRows, now: number): Frame {
  const [width, height] = [Math.max(8, window.columns - 2 * margin), window.rows];
  const { overlay, completion, bindings } = state;
  const textWidth = panels.textWidthIn(width);
  if (overlay?.kind === "page" || overlay?.kind === "review") {
    return { ...screenRows(overlay, bindings, width, height), cursor: null, entryAt: [], textWidth };
  }

  const rule = height >= 8 ? [panels.rule(width)] : [];
  const status = [panels.proposalRow(state, width), panels.footerRow(state, width)].slice(0, Math.max(0, height - 3));
  const activity = panels.activityRows(state, width, now);
  let room = height - 2 * rule.length - status.length - activity.length;
  const taking = (rows: Line[]): Line[] => {
    room -= rows.length;
    return rows;
  };
  const input = overlay
    ? questionRows(overlay, bindings, width, room)
    : panels.editorRows(state.editor, placeholderOf(state), width, Math.max(1, Math.floor(room / 3)));
  taking(input.rows);
  const choices = taking(
    overlay ? [] : panels.choiceRows(completion.choices, completion.index, width, Math.min(maxCompletionRows, room)),
  );
  const waiting = taking(panels.waitingRows(state, width, Math.max(0, Math.min(10, Math.ceil(room / 4)))));
  const tasks = taking(panels.taskRows(state, width, Math.min(7, Math.floor(room / 3))));
  const gap = taking(room > 8 ? [[]] : []);

  const list = {
    length: state.entries.length,
    height: Math.max(0, room),
    rowsOf: (at: number) => entryRows.of(state, at, width),
  };
  const shown = inView(list, state.top);
  const blank = Array<Line>(list.height - shown.length).fill([]);
  const above = [
    ...shown.map(({ line }) => line),
    ...blank,
    ...gap,
    ...tasks,
    ...activity,
    ...waiting,
    ...choices,
    ...rule,
  ];
  return {
    rows: [...above, ...input.rows, ...rule, ...status],
    cursor: input.cursor ? { ...input.cursor, row: above.length + input.cursor.row } : null,
    list,
    entryAt: shown.map(({ item }) => item),
    textWidth,
  };
}
