/** Draws the overlays. A question replaces the editor; a page fills the screen. */

import { type Action, type Bindings, keyFor } from "../input/bindings.ts";
import { choicesOf } from "../input/choices.ts";
import type { Overlay, PageRow } from "../state.ts";
import { diffRows } from "../text/diff.ts";
import { clip, type Line, padded, paragraph, span, spread, textWidth } from "../text/line.ts";
import { type Cursor, choiceRows, editorRows, rule } from "./panels.ts";
import { previewRows } from "./preview.ts";
import { inView, type Scrolled, scrolled } from "./scroll.ts";

type Of<Kind> = Extract<Overlay, { kind: Kind }>;

const maxChoiceRows = 12;

export function hints(bindings: Bindings, pairs: ReadonlyArray<readonly [Action | { key: string }, string]>): Line {
  return pairs.flatMap(([action, about]) => [
    span(typeof action === "string" ? keyFor(bindings, action) : action.key, "accent"),
    span(` ${about}  `, "muted"),
  ]);
}

export function questionRows(
  question: Of<"pick" | "ask" | "wait">,
  bindings: Bindings,
  width: number,
  height: number,
): { rows: Line[]; cursor?: Cursor } {
  if (question.kind === "wait")
    return { rows: [spread([span(question.title)], hints(bindings, [["close", "stop"]]), width)] };
  const keys =
    width < 60
      ? []
      : hints(bindings, [
          ["send", question.kind === "pick" ? "choose" : "accept"],
          ...(question.otherUse ? [["next", question.otherUse] as const] : []),
          ["close", "back"],
        ]);
  const words = [
    ...(question.problem ? paragraph(question.problem, "bad", width) : []),
    ...(question.about ? paragraph(question.about, "muted", width) : []),
    ...(question.diff ?? []).slice(0, height).flatMap((line) => diffRows(line, width)),
  ];
  const fitting = Math.max(0, height - 5);
  const cut = [span("… more than fits this window", "warning")];
  const said = words.length > fitting ? [...words.slice(0, Math.max(0, fitting - 1)), cut].slice(0, fitting) : words;
  const head = [spread([span(question.title, "heading")], keys, width), ...said];
  const typed = question.kind === "pick" ? question.filter : question.field;
  const editor = question.kind === "ask" && question.secret ? { ...typed, text: "•".repeat(typed.text.length) } : typed;
  const placeholder =
    question.kind === "ask" ? "" : question.open ? "Type to filter, or type a name" : "Type to filter";
  const field = editorRows(editor, question.placeholder ?? placeholder, width, 1);
  const rows = [...head, ...field.rows];
  if (question.kind === "pick") {
    const choices = choicesOf(question);
    const spare = Math.floor((height - rows.length) / 3);
    const preview = previewRows(question.choices, choices[question.index], width, spare);
    const room = Math.min(maxChoiceRows, height - rows.length - preview.length);
    rows.push(...choiceRows(choices, question.index, width, choices.length > room && room > 2 ? room - 1 : room));
    if (choices.length > room && room > 2) rows.push([span(`  ${question.index + 1} of ${choices.length}`, "muted")]);
    if (choices.length === 0 && !question.open) rows.push([span("  Nothing fits.", "muted")]);
    rows.push(...preview);
  }
  return { rows, cursor: { ...field.cursor, row: head.length } };
}

function pageList(rows: readonly PageRow[], width: number, height: number): Scrolled {
  const longest = rows.reduce(
    (most, row) => (typeof row === "string" || "sign" in row ? most : Math.max(most, textWidth(row[0]))),
    0,
  );
  const column = Math.min(longest, 24, Math.floor(width * 0.45));
  const rowsOf = (item: number): Line[] => {
    const row = rows[item] ?? "";
    if (typeof row === "string") return [...(item > 0 ? [[]] : []), ...paragraph(row, "strong", width)];
    if ("sign" in row) return diffRows(row, width);
    const [terms, meanings] = [paragraph(row[0], "accent", column), paragraph(row[1], "text", width - column - 2)];
    const length = Math.max(terms.length, meanings.length);
    return Array.from({ length }, (_, at) => [...padded(terms[at] ?? [], column + 2), ...(meanings[at] ?? [])]);
  };
  return { length: rows.length, height, rowsOf };
}

export function pageRows(
  page: Of<"page">,
  bindings: Bindings,
  width: number,
  height: number,
): { rows: Line[]; list: Scrolled } {
  const head = [clip([span(page.title, "heading")], width), rule(width)];
  const room = Math.max(1, height - head.length - 2);
  const list = pageList(page.rows, width, room);
  const body = inView(list, page.top).map(({ line }) => line);
  const keys = hints(bindings, [
    ["close", "close"],
    [{ key: "↑↓" }, "scroll"],
  ]);
  const more = scrolled(list, page.top, 0) ? [span("more ↓", "muted")] : [];
  return {
    rows: [...head, ...body, ...Array<Line>(room - body.length).fill([]), rule(width), spread(keys, more, width)],
    list,
  };
}
