/** Divides a proposal into files and hunks that can be taken one by one. It works on the bytes that belong on disk. */

import { sha256 } from "../base/hash.ts";
import { isBinary } from "../git/blobs.ts";
import { textOf } from "../git/paths.ts";
import { type Change, isRegular } from "../git/trees.ts";
import type { Contents } from "./contents.ts";
import { linesOf } from "./merge-text.ts";
import { exactCommitOf } from "./message.ts";
import type { StoredProposal } from "./stored.ts";

export interface Hunk {
  /** It depends only on the file's path and its two versions, and on which lines these are. */
  id: string;
  /** `@@ -1,4 +1,5 @@`, or `mode 100644 => 100755`. */
  header: string;
  /** For showing only: each line has its sign, and lacks its line end. */
  lines: string[];
  /** The smaller hunks that it can be split into. It is empty if there are none. */
  parts: Hunk[];
}

export interface ChangedFile {
  id: string;
  /** From the root of the repository. */
  path: string;
  status: "added" | "deleted" | "modified";
  binary: boolean;
  /** The id of a file that is added, deleted or not text is also that of its only hunk. */
  hunks: Hunk[];
}

/** A run of changed lines. Each side is a range of line numbers from 0, without its end. */
interface Edit {
  before: [number, number];
  after: [number, number];
}

/** A changed file, with a function that turns the chosen ids into a change. */
export interface DividedFile {
  file: ChangedFile;
  /** Returns null if none of the ids is this file's. */
  take(ids: ReadonlySet<string>): Change | null;
}

const contextLines = 3;
const idOf = (...facts: unknown[]): string => sha256(JSON.stringify(facts)).slice(0, 12);

/** Maps "old blob..new blob" to the edits between the two, for each text file that the proposal modifies. */
async function editsIn({ git }: Contents, proposal: StoredProposal): Promise<Map<string, Edit[]>> {
  const flags = ["-r", "-p", "-U0", "--diff-filter=M", "--full-index", "--indent-heuristic", "--no-renames"];
  const patch = await git.bytes(["diff-tree", ...flags, exactCommitOf(proposal)]);
  const range = (start = "", length = "1"): [number, number] => {
    // An empty range is named after the line before it.
    const from = Number(start) - (length === "0" ? 0 : 1);
    return [from, from + Number(length)];
  };
  const edits = new Map<string, Edit[]>();
  let current: Edit[] = [];
  const headers = /\n(?:index (\w+\.\.\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)/g;
  for (const [, blobs, oldStart, oldLength, newStart, newLength] of patch.toString("latin1").matchAll(headers)) {
    if (blobs) {
      current = [];
      edits.set(blobs, current);
    } else current.push({ before: range(oldStart, oldLength), after: range(newStart, newLength) });
  }
  return edits;
}

const signed = (sign: string, lines: readonly string[]): string[] =>
  lines.flatMap((line) => [
    sign + Buffer.from(line.replace(/\r?\n$/, ""), "latin1").toString(),
    ...(line.endsWith("\n") ? [] : ["\\ No newline at end of file"]),
  ]);

function divideText(change: Change, id: string, edits: Edit[], [old, now]: string[][], contents: Contents) {
  if (!change.before || !change.after || !old || !now) throw new Error("Only a modified text file has hunks.");
  const { before, after } = change;

  /** Describes the edits from `first` to `last`, with the unchanged lines around them. */
  const hunkOf = (first: number, last: number): Hunk => {
    const [start, end] = [edits[first] as Edit, edits[last] as Edit];
    const above = Math.min(contextLines, start.before[0] - (edits[first - 1]?.before[1] ?? 0));
    const below = Math.min(contextLines, (edits[last + 1]?.before[0] ?? old.length) - end.before[1]);
    const own = edits.slice(first, last + 1);
    const lines = own.flatMap((edit, at) => [
      ...signed(" ", old.slice(own[at - 1]?.before[1] ?? edit.before[0] - above, edit.before[0])),
      ...signed("-", old.slice(...edit.before)),
      ...signed("+", now.slice(...edit.after)),
    ]);
    const span = (side: keyof Edit): string => {
      const length = end[side][1] - start[side][0] + above + below;
      return `${start[side][0] - above + Math.min(1, length)},${length}`;
    };
    return {
      id: idOf(id, start, end),
      header: `@@ -${span("before")} +${span("after")} @@`,
      lines: [...lines, ...signed(" ", old.slice(end.before[1], end.before[1] + below))],
      parts: first < last ? own.map((_, at) => hunkOf(first + at, first + at)) : [],
    };
  };
  const isFar = (at: number): boolean =>
    (edits[at]?.before[0] ?? 0) - (edits[at - 1]?.before[1] ?? Number.NEGATIVE_INFINITY) > 2 * contextLines;
  const starts = edits.flatMap((_, at) => (isFar(at) ? at : []));
  const hunks = starts.map((first, at) => hunkOf(first, (starts[at + 1] ?? edits.length) - 1));
  const mode: Hunk = { id: idOf(id, "mode"), header: `mode ${before.mode} => ${after.mode}`, lines: [], parts: [] };

  const take = (ids: ReadonlySet<string>): Change | null => {
    const isTaken = hunks.flatMap((hunk) =>
      (hunk.parts.length > 0 ? hunk.parts : [hunk]).map((part) => ids.has(part.id) || ids.has(hunk.id)),
    );
    if (!isTaken.includes(true) && !ids.has(mode.id)) return null;
    const pieces = edits.map((edit, at) => {
      const unchanged = old.slice(edits[at - 1]?.before[1] ?? 0, edit.before[0]);
      return unchanged.concat(isTaken[at] ? now.slice(...edit.after) : old.slice(...edit.before)).join("");
    });
    const text = pieces.join("") + old.slice(edits.at(-1)?.before[1]).join("");
    const oid = contents.add(Buffer.from(text, "latin1"), after.oid);
    return { ...change, after: { mode: ids.has(mode.id) ? after.mode : before.mode, oid } };
  };
  return { hunks: before.mode === after.mode ? hunks : [mode, ...hunks], take };
}

/** Divides `changes`, which are some of the proposal's. */
export async function divide(
  contents: Contents,
  proposal: StoredProposal,
  changes: readonly Change[],
): Promise<DividedFile[]> {
  const editsOf = await editsIn(contents, proposal);
  await contents.load(changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()));
  const divided: DividedFile[] = [];
  for (const change of changes) {
    const { path, before, after } = change;
    const id = idOf(path, before, after);
    const blobs: Array<Buffer | undefined> = [];
    for (const entry of [before, after]) blobs.push(entry ? (await contents.load([entry]))[0] : Buffer.alloc(0));
    const binary = blobs.some((blob) => !blob || isBinary(blob));
    const sides = blobs.map((blob) => (binary ? [] : linesOf(blob?.toString("latin1") ?? "")));
    const status = !before ? "added" : after ? "modified" : "deleted";
    const edits =
      (!binary && isRegular(before) && isRegular(after) && editsOf.get(`${before.oid}..${after.oid}`)) || [];
    const text = edits.length > 0 ? divideText(change, id, edits, sides, contents) : undefined;
    const onlyMode = before?.oid === after?.oid;
    const hunks = text?.hunks ?? [
      {
        id,
        header: onlyMode ? `mode ${before?.mode} => ${after?.mode}` : `${status} ${binary ? "binary file" : "file"}`,
        lines: onlyMode ? [] : [...signed("-", sides[0] ?? []), ...signed("+", sides[1] ?? [])],
        parts: [],
      },
    ];
    const take = (ids: ReadonlySet<string>): Change | null => (ids.has(id) ? change : (text?.take(ids) ?? null));
    divided.push({ file: { id, path: textOf(path), status, binary, hunks }, take });
  }
  return divided;
}
