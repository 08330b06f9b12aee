/** The parts below the transcript: what is going on, the editor, the proposal and the footer. */

import { count, oneLine } from "../../base/text.ts";
import { duration } from "../../presentation/words.ts";
import { failureLabel } from "../../proposal/verification.ts";
import { keyFor } from "../input/bindings.ts";
import { anyLabel, type Editor, layOut } from "../input/editor.ts";
import type { Choice, State } from "../state.ts";
import { clip, dot, dotted, hanging, type Line, padded, span, spread, widthOf, withBackground } from "../text/line.ts";
import { sizeSpans } from "./changes.ts";

export interface Cursor {
  row: number;
  column: number;
}

export const spinnerMs = 100;
const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export const rule = (width: number): Line => [span("─".repeat(width), "border")];

/** Picks at most `height` consecutive items, which include the one at `index`. */
export function around<T>(items: readonly T[], index: number, height: number): { first: number; some: T[] } {
  const first = Math.max(0, Math.min(index - Math.floor(height / 2), items.length - height));
  return { first, some: items.slice(first, first + Math.max(0, height)) };
}

export function selectable(line: Line, selected: boolean, width: number): Line {
  const row = clip([span(selected ? "▸ " : "  ", "accent"), ...line], width);
  return selected ? withBackground(row, "selectedGround", width) : row;
}

export function choiceRows(choices: readonly Choice[], index: number, width: number, height: number): Line[] {
  const { first, some } = around(choices, index, height);
  const longest = Math.max(...choices.slice(0, 500).map(({ label }) => widthOf([span(label)])));
  const column = Math.min(longest, Math.floor(width * 0.6));
  return some.map(({ label, detail, row }, at) => {
    if (row) return selectable(spread(row.left, width < 60 ? [] : row.right, width - 3), first + at === index, width);
    const name = [span(label, first + at === index ? "strong" : "text")];
    const line = detail
      ? [...padded(clip(name, column), column + 2), span(detail, first + at === index ? "text" : "muted")]
      : name;
    return selectable(line, first + at === index, width);
  });
}

export function activityRows({ activity, cancelling, top, bindings }: State, width: number, now: number): Line[] {
  const follow = top && `${keyFor(bindings, "end")} follows the tail ↓`;
  if (!activity) return follow ? [spread([], [span(follow, "accent")], width)] : [];
  const { label, since, until = 0 } = activity;
  const time = until > now ? `again in ${duration(until - now + 999)}` : duration(now - since);
  const frame = span(`${spinner[Math.floor(now / spinnerMs) % spinner.length]} `, "accent");
  const what = span(cancelling ? "Stopping at a safe point" : label, cancelling || until ? "warning" : "text");
  const hint =
    follow ||
    (width < 60 ? "" : cancelling ? `${keyFor(bindings, "cancel")} leaves` : `${keyFor(bindings, "close")} interrupts`);
  const right = [span(hint, follow ? "accent" : "muted")];
  const clock = [dot, span(time, "muted")];
  return [spread([...clip([frame, what], width - widthOf([...clock, ...right]) - 2), ...clock], right, width)];
}

/** Lists the last few queued prompts, steering messages and subagents, after a count of the others. */
export function waitingRows({ queue, steering, subagents, bindings }: State, width: number, height: number): Line[] {
  const labelled = (label: string, text: string): Line =>
    clip([span(`  ${label} `, "accent"), span(oneLine(text.slice(0, 1000)), "muted")], width);
  const all = [
    ...[...subagents].map(([name, doing]) => [`↳ ${name}`, doing] as const),
    ...steering.map((text) => ["steering", text] as const),
    ...queue.map((text) => ["queued", text] as const),
  ];
  const some = all.length > height ? all.slice(0, Math.max(0, height - 1)) : all;
  const rest = some.length < all.length ? [labelled("queued", `${all.length - some.length} more`)] : [];
  const rows = [...some.map(([label, text]) => labelled(label, text)), ...rest].slice(0, height);
  const hint = subagents.size > 0 && width >= 60 && [span(`${keyFor(bindings, "jobs")} opens`, "muted")];
  return rows.map((row, at) => (hint && at === 0 ? spread(row, hint, width) : row));
}

export function taskRows({ tasks }: State, width: number, height: number): Line[] {
  const next = tasks.findIndex(({ status }) => status !== "done");
  if (next < 0) return [];
  const marks = { done: span("✓ ", "good"), active: span("▸ ", "accent"), pending: span("○ ", "muted") };
  const progress = [
    span(`${tasks.filter(({ status }) => status === "done").length} of ${count(tasks.length, "task")}`, "muted"),
  ];
  return around(tasks, next, height).some.map(({ text, status }, at) =>
    spread([marks[status], span(text, status === "active" ? "strong" : "muted")], at === 0 ? progress : [], width),
  );
}

/** The mark before the text takes two cells, and the cursor one after it. */
export const textWidthIn = (width: number): number => Math.max(2, width - 3);

const withLabels = (text: string): Line =>
  text.split(anyLabel).map((part, at) => span(part, at % 2 ? "accent" : "text"));

export function editorRows(
  editor: Editor,
  placeholder: string,
  width: number,
  height: number,
): { rows: Line[]; cursor: Cursor } {
  const { rows, row, column } = layOut(editor, textWidthIn(width));
  const { first, some } = around(rows, row, height);
  const lines = editor.text
    ? some.map(({ graphemes }) => withLabels(graphemes.join("")))
    : [[span(placeholder, "muted")]];
  const mark = span(first > 0 ? "↑ " : "› ", editor.text.startsWith("!") ? "warning" : "accent");
  return {
    rows: hanging(mark, lines).map((line) => clip(line, width)),
    cursor: { row: row - first, column: column + 2 },
  };
}

function workingRow({ size, paths }: NonNullable<State["working"]>, width: number): Line {
  if (size.files === 0) return clip([span("◇ No changes yet", "muted")], width);
  const facts = [span("◈ In progress ", "heading"), span(`${count(size.files, "file")} `), ...sizeSpans(size)];
  const room = width - widthOf(facts) - "  /diff".length;
  const names = room > 12 ? [dot, span(paths.join(", "), "muted")] : [];
  return spread([...facts, ...names], room >= 0 ? [span("/diff", "accent")] : [], width);
}

export function proposalRow({ proposal, working }: State, width: number): Line {
  if (working) return workingRow(working, width);
  if (!proposal) return clip([span("◇ No changes yet", "muted")], width);
  const { size, flags, verify, applied, paths } = proposal;
  const pass = verify?.undelivered ? span("passes with undelivered changes", "warning") : span("verified", "good");
  const facts = [
    applied ? span("✓ Applied ", "good") : span("◆ Proposal ", "heading"),
    span(`${count(size.files, "file")} `),
    ...sizeSpans(size),
    ...(flags.length > 0 ? [dot, span(`⚑ ${flags.length}`, "warning")] : []),
    ...(verify ? [dot, verify.passed ? pass : span(failureLabel(verify), "bad")] : []),
  ];
  const hints = applied ? [] : [span("/diff", "accent"), dot, span("/apply", "accent")];
  const room = width - widthOf([...facts, ...hints]) - 2;
  const names = room > 12 ? [dot, span(paths.slice(0, 20).join(", "), "muted")] : [];
  return spread([...facts, ...names], room >= 0 ? hints : [], width);
}

/** The status lines of all extensions share one row. */
export function statusLineRows({ statusLines }: State, width: number): Line[] {
  const lines = [...statusLines.values()].map((text) => span(oneLine(text), "accent"));
  return lines.length > 0 ? [clip(dotted(lines), width)] : [];
}
