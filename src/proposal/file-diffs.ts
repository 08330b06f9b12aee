/** A patch as data: its files, their lines, and the hunks that those form. */
import { quotedName } from "../git/paths.ts";

export interface PatchLine {
  /** `@` marks a hunk's header, and git's remark on a missing line end. */
  sign: "+" | "-" | " " | "@";
  text: string;
  /** The line's number in the new file, or in the old file if the line was removed. */
  number?: number;
  /** How far each side has got. On a side that lacks this line, it is the number of the next one. */
  oldNumber: number;
  newNumber: number;
}

export interface FileDiff {
  path: string;
  /** Only if it was renamed. */
  oldPath?: string;
  /** Notes from the file's header, such as `new file` or `binary`. */
  notes: string[];
  added: number;
  removed: number;
  lines: PatchLine[];
}

/** The indexes of a first and a last line in a file's `lines`. */
export type LineRange = readonly [first: number, last: number];

const unquoted = (name: string): string => quotedName(name) ?? name;

function readHeader(file: FileDiff, line: string): void {
  const [, what, value = ""] =
    /^(new file mode|deleted file|new mode|rename from|rename to|GIT binary|Binary) (.*)/s.exec(line) ?? [];
  const kinds: Record<string, string> = { 120000: "new symlink", 100755: "new executable" };
  if (what === "new file mode") file.notes.push(kinds[value] ?? "new file");
  else if (what === "deleted file") file.notes.push("deleted");
  else if (what === "new mode") file.notes.push(`mode ${value.slice(-3)}`);
  else if (what === "rename from") {
    file.oldPath = unquoted(value);
    file.notes.push(`renamed from ${file.oldPath}`);
  } else if (what === "rename to") file.path = unquoted(value);
  else if (what) file.notes.push("binary");
}

/** Splits what git prints. Lines of a file's content start with a sign, so none can pass for a header. */
export function splitPatch(patch: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [oldNumber, newNumber] = [0, 0];
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    const [sign, text] = [line[0], line.slice(1)];
    const hunk = sign === "@" && /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (line.startsWith("diff --git ")) {
      // Both names are the same unless the file was renamed, and a rename has a header of its own.
      const names = line.slice("diff --git ".length);
      files.push({
        path: unquoted(names.slice(0, (names.length - 1) / 2)).slice(2),
        notes: [],
        added: 0,
        removed: 0,
        lines: [],
      });
    } else if (!file) continue;
    else if (hunk) {
      [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[2])];
      file.lines.push({ sign: "@", text: line, oldNumber, newNumber });
    } else if (file.lines.length === 0) readHeader(file, line);
    else if (sign === "\\") file.lines.push({ sign: "@", text: line, oldNumber, newNumber });
    else if (sign === "+" || sign === "-" || sign === " ") {
      file.lines.push({ sign, text, number: sign === "-" ? oldNumber : newNumber, oldNumber, newNumber });
      if (sign !== "+") oldNumber++;
      if (sign !== "-") newNumber++;
      if (sign !== " ") file[sign === "+" ? "added" : "removed"]++;
    }
  }
  return files;
}

export const isHunkHeader = (line: PatchLine | undefined): boolean => line?.sign === "@" && line.text.startsWith("@@");

function widened(
  lines: readonly PatchLine[],
  [first, last]: LineRange,
  joins: (line: PatchLine) => boolean,
): LineRange {
  const holds = (at: number): boolean => lines[at] !== undefined && joins(lines[at]);
  let [from, to] = [first, last];
  while (holds(from) && holds(from - 1)) from--;
  while (holds(to) && holds(to + 1)) to++;
  return [from, to];
}

/** The lines of the hunk that the line at `index` heads or lies in. */
export function hunkAround({ lines }: FileDiff, index: number): LineRange {
  const at = isHunkHeader(lines[index]) ? index + 1 : index;
  return widened(lines, [at, at], (line) => !isHunkHeader(line));
}

/** Widens a range so that it cuts no run of changed lines in two. */
export const wholeRuns = ({ lines }: FileDiff, range: LineRange): LineRange =>
  widened(lines, range, (line) => line.sign !== " " && !isHunkHeader(line));

export const linesIn = ({ lines }: FileDiff, [first, last]: LineRange): PatchLine[] =>
  lines.slice(first, last + 1).filter(({ sign }) => sign !== "@");
