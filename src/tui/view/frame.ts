/** Lays out the whole screen. In a small window, the least important parts shrink first. */
import { keyFor } from "../input/bindings.ts";
import type { State } from "../state.ts";
import type { Line } from "../text/line.ts";
import type { EntryRows } from "./entries.ts";
import { footerRow, placeRule } from "./footer.ts";
import { pageRows, questionRows } from "./overlays.ts";
import * as panels from "./panels.ts";
import { planBanner, planPlaceholders, planRule } from "./plan-rule.ts";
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

const maxCompletionRows = 8;

function placeholderOf({ activity, plan, proposal, bindings, lastKey, queue }: State): string {
  const key = keyFor.bind(null, bindings);
  if (activity && queue.length > 0)
    return `${key("steer")} steers with the last queued prompt, ${key("up")} takes it back`;
  if (activity) return `${key("send")} queues a prompt, ${key("steer")} steers the agent now`;
  if (lastKey === "escape") return `${key("close")} again goes back to an earlier prompt`;
  if (lastKey === "cleared") return `${key("up")} brings the draft back, ${key("cancel")} again leaves`;
  if (plan !== "off") return planPlaceholders[plan];
  return proposal && !proposal.applied ? "Ask for changes, or review with /diff" : "Describe a task";
}

export function frameOf(state: State, window: Window, entryRows: EntryRows, now: number): Frame {
  const [width, height] = [Math.max(8, window.columns), window.rows];
  const { overlay, completion, bindings } = state;
  const textWidth = panels.textWidthIn(width);
  if (overlay?.kind === "screen") {
    const { rows, cursor = null } = overlay.screen.draw({ width, height, bindings, now });
    return { rows, cursor, list: { length: 0, height, rowsOf: () => [] }, entryAt: [], textWidth };
  }
  if (overlay?.kind === "page") {
    return { ...pageRows(overlay, bindings, width, height), cursor: null, entryAt: [], textWidth };
  }

  const plans = state.plan !== "off";
  const rule = height >= 8 ? [plans ? planRule(width) : panels.rule(width)] : [];
  const status = [
    panels.proposalRow(state, width),
    footerRow(state, width),
    ...panels.statusLineRows(state, width),
  ].slice(0, Math.max(0, height - 3));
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
  const tasks = taking(state.tasksHidden ? [] : panels.taskRows(state, width, Math.min(7, Math.floor(room / 3))));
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
    ...(plans ? rule.map(() => planBanner(state, width)) : rule),
  ];
  return {
    rows: [...above, ...input.rows, ...rule.map(() => placeRule(state.footer, width)), ...status],
    cursor: input.cursor ? { ...input.cursor, row: above.length + input.cursor.row } : null,
    list,
    entryAt: shown.map(({ item }) => item),
    textWidth,
  };
}
