import { relative } from "node:path";
import { type Bytes, type Changes, contentAt, decode } from "./content.ts";

/** Describes what an edit would do to one file. Null means that the file does not exist. */
export interface Edit {
  /** The path relative to the root. */
  path: string;
  before: string | null;
  after: string | null;
  /** A note on what the two texts do not show, such as a change of mode. */
  remark?: string;
}

const maxWholeBytes = 128 * 1024;
const maxPreviewBytes = 768 * 1024;
const contextLines = 3;

/** The lines from the first difference to the last, with a few around them. */
function excerpt(before: Bytes, after: Bytes): { texts: Bytes[]; line: number } {
  const [old, now] = [before.split(/(?<=\n)/), after.split(/(?<=\n)/)];
  const shared = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shared && old[head] === now[head]) head++;
  while (head + tail < shared && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const start = Math.max(0, head - contextLines);
  const texts = [old, now].map((lines) => lines.slice(start, lines.length - tail + contextLines).join(""));
  return { texts, line: start + 1 };
}

export function previewOf(changes: Changes, root: string): { text: string; edits?: Edit[] } {
  const edits = [...changes].map(([file, content]): Edit => {
    const path = relative(root, file);
    const old = contentAt(file, path);
    const part = old && content && old.bytes.length > maxWholeBytes ? excerpt(old.bytes, content.bytes) : undefined;
    const [before = null, after = null] = (part?.texts ?? [old?.bytes, content?.bytes]).map(
      (one) => one && decode(one),
    );
    const remarks = [
      part && `shown from line ${part.line}`,
      !content && "deleted",
      content?.mode !== undefined && content.mode !== old?.mode && `mode ${content.mode.toString(8)}`,
    ];
    return { path, before, after, remark: remarks.filter(Boolean).join(", ") || undefined };
  });
  const size = edits.reduce((sum, { before, after }) => sum + (before?.length ?? 0) + (after?.length ?? 0), 0);
  return size > maxPreviewBytes ? { text: "The change is too large to show as a diff." } : { text: "", edits };
}
