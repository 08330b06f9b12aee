/** Draws the overlays. A question replaces the editor; a page or the review fills the screen. */

import { type Action, type Bindings, keyFor } from "../input/bindings.ts";
import { choicesOf } from "../input/completion.ts";
import type { Overlay, PageRow } from "../state.ts";
import { diffRows } from "../text/diff.ts";
import { clip, hanging, type Line, padded, paragraph, span, spread, textWidth } from "../text/line.ts";
import { around, type Cursor, choiceRows, editorRows, rule, selectable, sizeSpans } from "./panels.ts";
import { inView, type Scrolled, scrolled } from "./scroll.ts";

type Of<Kind> = Extract<Overlay, { kind: Kind }>;

const maxChoiceRows = 12;

function hints(bindings: Bindings, pairs: ReadonlyArray<readonly [Action | { key: string }, string]>): Line {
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
          ["close", "back"],
        ]);
  const words = [
    ...(question.problem ? paragraph(question.problem, "bad", width) : []),
    ...(question.about ? paragraph(question.about, "muted", width) : []),
  ];
  const fitting = Math.max(0, height - 5);
  const cut = [span("… more than fits this window", "warning")];
  const said = words.length > fitting ? [...words.slice(0, Math.max(0, fitting - 1)), cut].slice(0, fitting) : words;
  const head = [spread([span(question.title, "heading")], keys, width), ...said];
  const typed = question.kind === "pick" ? question.filter : question.field;
  const editor = question.kind === "ask" && question.secret ? { ...typed, text: "•".repeat(typed.text.length) } : typed;
  const placeholder =
    question.kind === "ask" ? "" : question.open ? "Type to filter, or type a name" : "Type to filter";
  const field = editorRows(editor, placeholder, width, 1);
  const rows = [...head, ...field.rows];
  if (question.kind === "pick") {
    const choices = choicesOf(question);
    const room = Math.min(maxChoiceRows, height - rows.length);
    rows.push(...choiceRows(choices, question.index, width, choices.length > room && room > 2 ? room - 1 : room));
    if (choices.length > room && room > 2) rows.push([span(`  ${question.index + 1} of ${choices.length}`, "muted")]);
    if (choices.length === 0 && !question.open) rows.push([span("  Nothing fits.", "muted")]);
  }
  return { rows, cursor: { ...field.cursor, row: head.length } };
}

function pageList(rows: readonly PageRow[], width: number, height: number): Scrolled {
  const longest = rows.reduce((most, row) => (typeof row === "string" ? most : Math.max(most, textWidth(row[0]))), 0);
  const column = Math.min(longest, 24, Math.floor(width * 0.45));
  const rowsOf = (item: number): Line[] => {
    const row = rows[item] ?? "";
    if (typeof row === "string") return [...(item > 0 ? [[]] : []), ...paragraph(row, "strong", width)];
    const [terms, meanings] = [paragraph(row[0], "accent", column), paragraph(row[1], "text", width - column - 2)];
    const length = Math.max(terms.length, meanings.length);
    return Array.from({ length }, (_, at) => [...padded(terms[at] ?? [], column + 2), ...(meanings[at] ?? [])]);
  };
  return { length: rows.length, height, rowsOf };
}

function reviewHead({ files, flags, index }: Of<"review">, width: number, height: number): Line[] {
  const { first, some } = around(files, index, Math.max(1, Math.min(8, Math.floor(height / 4) - 1)));
  const list = some.map((file, at) => {
    const flagged = flags.some(({ path }) => path === file.path) ? [span(" ⚑", "warning")] : [];
    const notes = span(file.notes.length > 0 ? `  ${file.notes.join(", ")}` : "", "muted");
    const name = span(file.path, first + at === index ? "strong" : "text");
    return selectable(spread([name, ...flagged, notes], sizeSpans(file), width - 2), first + at === index, width);
  });
  return [...list, rule(width)];
}

function reviewList({ files, flags, index }: Of<"review">, width: number, height: number): Scrolled {
  const { path = "", lines = [], notes = [] } = files[index] ?? {};
  // A flag on a path that the patch lacks is shown with every file, so that it cannot be missed.
  const warnings = flags.filter((flag) => flag.path === path || !files.some((file) => file.path === flag.path));
  const preface = [
    ...warnings.flatMap((flag) =>
      hanging(span("⚑ ", "warning"), paragraph(`${flag.path}: ${flag.reason}`, "warning", width - 2)),
    ),
    ...(lines.length === 0 ? paragraph(`No lines to show: ${notes.join(", ") || "empty"}.`, "muted", width) : []),
  ];
  const gutter = String(lines.findLast(({ number }) => number)?.number ?? 0).length + 1;
  const rowsOf = (item: number): Line[] => {
    const line = lines[item - 1];
    return line ? diffRows(line, width, gutter) : preface;
  };
  return { length: lines.length + 1, height, rowsOf };
}

export function screenRows(
  overlay: Of<"page" | "review">,
  bindings: Bindings,
  width: number,
  height: number,
): { rows: Line[]; list: Scrolled } {
  const review = overlay.kind === "review" ? overlay : undefined;
  const flagged = review?.flags.length ? [span(`⚑ ${review.flags.length}  `, "warning")] : [];
  const place = review ? [...flagged, span(`file ${review.index + 1} of ${review.files.length}`, "muted")] : [];
  const head = [
    spread([span(overlay.title, "heading")], place, width),
    rule(width),
    ...(review ? reviewHead(review, width, height) : []),
  ];
  const room = Math.max(1, height - head.length - 2);
  const list = overlay.kind === "page" ? pageList(overlay.rows, width, room) : reviewList(overlay, width, room);
  const body = inView(list, overlay.top).map(({ line }) => line);
  const keys = hints(bindings, [
    ["close", "close"],
    ...(review
      ? ([
          ["next", "next file"],
          [{ key: "a" }, "apply"],
        ] as const)
      : []),
    [{ key: "↑↓" }, "scroll"],
  ]);
  const more = scrolled(list, overlay.top, 0) ? [span("more ↓", "muted")] : [];
  const question = [span("Apply it all? ", "warning"), ...hints(bindings, [["send", "applies"]])];
  const foot = review?.confirming ? clip(question, width) : spread(keys, more, width);
  return { rows: [...head, ...body, ...Array<Line>(room - body.length).fill([]), rule(width), foot], list };
}
