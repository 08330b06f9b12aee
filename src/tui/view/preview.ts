/** Shows the start of what the selected choice stands for, below a list. */
import type { Choice } from "../state.ts";
import { clip, type Line, span } from "../text/line.ts";

const maxRows = 4;

/** Drops the marks of headings and of bold text, which are noise in a list. */
export const withoutMarks = (text: string): string => text.replace(/^#+ |\*\*/gm, "");

const linesOf = ({ preview = "" }: Choice): string[] =>
  preview
    .slice(0, 2000)
    .split("\n")
    .filter((line) => line.trim());

/** Every choice gets the same number of rows, so that the list stays where it is as the selection moves. */
export function previewRows(all: readonly Choice[], selected: Choice | undefined, width: number, most: number): Line[] {
  if (most < 2 || !all[0]?.preview) return [];
  const height = all.slice(0, 500).reduce((tallest, one) => Math.max(tallest, linesOf(one).length), 0);
  const lines = selected ? linesOf(selected) : [];
  const rows = Array.from({ length: Math.min(height, most - 1, maxRows) }, (_, at) =>
    lines[at] ? clip([span("  "), span(lines[at], "muted")], width) : [],
  );
  return [[span(`  ${"┄".repeat(width - 3)}`, "border")], ...rows];
}
