/** A reviewer's comments on a diff: where each belongs as the diff changes, and the prompt that they make. */
import { type FileDiff, type LineRange, linesIn, type PatchLine } from "../../proposal/file-diffs.ts";
import type { Finding } from "./findings.ts";

export interface Comment {
  /** It is empty for a comment on the proposal as a whole. */
  path: string;
  /** The lines that it is about, as they were when it was written. A comment on a whole file has none. */
  lines: PatchLine[];
  text: string;
}

const maxQuotedLines = 12;
const maxQuotedLength = 300;

export function newComment(file?: FileDiff, range?: LineRange): Comment {
  return { path: file?.path ?? "", lines: file && range ? linesIn(file, range) : [], text: "" };
}

export function commentFrom({ file: path, line, severity, message }: Finding, files: readonly FileDiff[]): Comment {
  const lines = files.find((file) => file.path === path)?.lines ?? [];
  const found = lines.filter(({ sign, number }) => sign !== "-" && number === line);
  return { path, lines: found, text: `[${severity}] ${line && found.length === 0 ? `Line ${line}: ` : ""}${message}` };
}

/** Finds the line of `file` that the comment ends at: the nearest with the same text. It gives -1 if there is none. */
export function lineOf({ lines }: Comment, file: FileDiff): number {
  const last = lines.at(-1);
  let [best, least] = [-1, Number.POSITIVE_INFINITY];
  file.lines.forEach(({ sign, text, number = 0 }, at) => {
    const distance = Math.abs(number - (last?.number ?? 0));
    if (text === last?.text && (sign === "-") === (last.sign === "-") && distance < least)
      [best, least] = [at, distance];
  });
  return best;
}

/** Such as `a.js:3-5`. */
export function placeOf({ path, lines }: Comment): string {
  const kept = lines.filter(({ sign }) => sign !== "-");
  const [first, last] = [0, -1].map((at) => (kept.length > 0 ? kept : lines).at(at)?.number);
  if (first === undefined) return path || "The proposal as a whole";
  const numbers = first === last ? `${first}` : `${first}-${last}`;
  return kept.length > 0 ? `${path}:${numbers}` : `${path}, removed from line ${numbers}`;
}

/** Quotes lines of a diff for the model. Of a long stretch it keeps the start and the end. */
export function quotedLines(lines: readonly PatchLine[]): string[] {
  const all = lines.map(({ sign, text }) => `> ${sign}${text.slice(0, maxQuotedLength).trimEnd()}`);
  const left = all.length - maxQuotedLines;
  return left > 1 ? all.toSpliced(maxQuotedLines / 2, left, `> (${left} more lines)`) : all;
}

export function promptFrom(comments: readonly Comment[]): string {
  const ordered = comments.toSorted(
    (one, other) =>
      one.path.localeCompare(other.path) || (one.lines[0]?.newNumber ?? 0) - (other.lines[0]?.newNumber ?? 0),
  );
  return [
    "Address these review comments. Where you disagree, or one is a question, answer it and leave the code.",
    ...ordered.map((comment) => [placeOf(comment), ...quotedLines(comment.lines), comment.text.trim()].join("\n")),
  ].join("\n\n");
}
