/** Draws the list of a diff's files, with the one at the cursor marked. */
import type { FileDiff } from "../../proposal/file-diffs.ts";
import { blanks, type Line, padded, type Span, span, widthOf } from "../text/line.ts";
import { sizeSpans } from "../view/changes.ts";
import { around, selectable } from "../view/panels.ts";
import type { Review } from "./model.ts";
import { pathSpans } from "./rows.ts";

function statusOf({ notes, oldPath }: FileDiff): Span {
  if (oldPath) return span("R ", "accent");
  if (notes.includes("deleted")) return span("D ", "removed");
  return notes.some((note) => note.startsWith("new ")) ? span("A ", "added") : span("M ", "muted");
}

/** Returns the rows, and the file on each. */
export function fileList(review: Review, width: number, height: number): { rows: Line[]; files: FileDiff[] } {
  const { diff, comments = [], item } = review;
  const { some: files } = around(diff.files, item.file ? diff.files.indexOf(item.file) : 0, height);
  const rows = files.map((file) => {
    const commented = comments.filter(({ path }) => path === file.path).length;
    const facts = [
      ...(diff.flags.some(({ path }) => path === file.path || path === file.oldPath) ? [span("⚑ ", "warning")] : []),
      ...(commented > 0 ? [span(`✎ ${commented} `, "warning")] : []),
      ...(file.lines.length > 0 ? sizeSpans(file) : [span(file.notes.at(-1)?.replace(/ from .*/s, "") ?? "", "muted")]),
    ];
    const room = width - 6 - widthOf(facts);
    const name = pathSpans(file.path, room, file === item.file ? "strong" : "text");
    return selectable([statusOf(file), ...padded(name, room), blanks(1), ...facts], file === item.file, width);
  });
  return { rows, files };
}
