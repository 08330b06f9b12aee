/** The diff of what a command has changed, below its output. */
import { count } from "../../base/text.ts";
import type { DiffLine } from "../../presentation/short-diff.ts";
import { type FileDiff, splitPatch } from "../../proposal/file-diffs.ts";
import type { CallEntry } from "../state.ts";
import { diffRows } from "../text/diff.ts";
import { asBlock, clip, type Line, type Span, span } from "../text/line.ts";

const folded = { files: 3, lines: 12 };

export function sizeSpans({ added, removed }: { added: number; removed: number }): Span[] {
  return [span(`+${added}`, "added"), span(` −${removed}`, "removed")];
}

export const more = (amount: number, what: string): Line[] =>
  amount > 0 ? [[span(`… ${count(amount, what)}`, "muted")]] : [];

/** Keeps the changed lines, each with its neighbours, and marks each gap between them. */
function closeUp(lines: readonly DiffLine[]): DiffLine[] {
  const isChange = (at: number): boolean => lines[at]?.sign === "+" || lines[at]?.sign === "-";
  const kept = lines.flatMap(({ sign, text }, at) =>
    isChange(at) || (sign === " " && text.trim() && (isChange(at - 1) || isChange(at + 1))) ? at : [],
  );
  return kept.flatMap((at, index): DiffLine[] => [
    ...(index > 0 && kept[index - 1] !== at - 1 ? [{ sign: "@" as const, text: "⋮" }] : []),
    lines[at] as DiffLine,
  ]);
}

/** The lines that an edit of one file has changed, unless something else changed files at the same time. */
export function editedLines({ diff }: NonNullable<CallEntry["changes"]>): DiffLine[] | undefined {
  const [file, ...others] = splitPatch(diff ?? "");
  return file && others.length === 0 ? closeUp(file.lines) : undefined;
}

function heading({ path, notes, ...size }: FileDiff, width: number): Line {
  const facts = [
    ...(size.added + size.removed > 0 ? [span(" "), ...sizeSpans(size)] : []),
    ...notes.map((note) => span(` · ${note}`, "muted")),
  ];
  return clip([span("± ", "accent"), span(path), ...facts], width);
}

export function changeRows(
  { size, diff }: NonNullable<CallEntry["changes"]>,
  unfolded: boolean,
  width: number,
): Line[] {
  if (diff === null) {
    const facts = [span(`${count(size.files, "file")} `), ...sizeSpans(size), span(" · /diff shows them", "muted")];
    return [clip([span("± ", "accent"), ...facts], width)];
  }
  const files = splitPatch(diff);
  const some = unfolded ? files : files.slice(0, folded.files);
  let room = folded.lines;
  const rows = some.flatMap((file, at) => {
    const lines = unfolded ? file.lines : closeUp(file.lines);
    const first = unfolded ? lines : lines.slice(0, Math.floor(room / (some.length - at)));
    room -= first.length;
    const body = first.flatMap((line) => diffRows(line, width).slice(0, unfolded ? undefined : 2));
    return [heading(file, width), ...asBlock([...body, ...more(lines.length - first.length, "more line")], width)];
  });
  return [...rows, ...more(files.length - some.length, "more file")];
}
