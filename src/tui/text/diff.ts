/** Unified diffs: split by file, and drawn in colour. */
import { quotedName } from "../../git/paths.ts";
import { blanks, hanging, type Line, span, withBackground, wrap } from "./line.ts";

export interface DiffLine {
  sign: "+" | "-" | " " | "@";
  text: string;
  /** The line's number in the new file, or in the old file if the line was removed. */
  number?: number;
}

export interface FileDiff {
  path: string;
  /** Notes from the file's header, such as `new file` or `binary`. */
  notes: string[];
  added: number;
  removed: number;
  lines: DiffLine[];
}

const maxShownLength = 4000;

const unquoted = (name: string): string => quotedName(name) ?? name;

function readHeader(file: FileDiff, line: string): void {
  const [, what, value = ""] =
    /^(new file mode|deleted file|new mode|rename from|rename to|GIT binary|Binary) (.*)/s.exec(line) ?? [];
  const kinds: Record<string, string> = { 120000: "new symlink", 100755: "new executable" };
  if (what === "new file mode") file.notes.push(kinds[value] ?? "new file");
  else if (what === "deleted file") file.notes.push("deleted");
  else if (what === "new mode") file.notes.push(`mode ${value.slice(-3)}`);
  else if (what === "rename from") file.notes.push(`renamed from ${unquoted(value)}`);
  else if (what === "rename to") file.path = unquoted(value);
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
      file.lines.push({ sign: "@", text: line });
    } else if (file.lines.length === 0) readHeader(file, line);
    else if (sign === "\\") file.lines.push({ sign: "@", text: line });
    else if (sign === "+" || sign === "-" || sign === " ") {
      file.lines.push({ sign, text, number: sign === "-" ? oldNumber : newNumber });
      if (sign !== "+") oldNumber++;
      if (sign !== "-") newNumber++;
      if (sign !== " ") file[sign === "+" ? "added" : "removed"]++;
    }
  }
  return files;
}

/** Parses a diff that a model wrote, whose headers and line counts may be wrong. */
export function looseDiff(text: string): DiffLine[] {
  return text
    .replace(/\n$/, "")
    .split(/\r?\n/)
    .map((line): DiffLine => {
      const sign = line[0] ?? " ";
      const content = (sign === "+" || sign === "-" || sign === " ") && !/^(---|\+\+\+) /.test(line);
      return content ? { sign, text: line.slice(1) } : { sign: "@", text: line };
    });
}

/** Shows one replacement as a diff. The lines that both texts start and end with become context. */
export function replacement(oldText: string, newText: string): DiffLine[] {
  const [was = [], is = []] = [oldText, newText].map((text) => (text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : []));
  const shorter = Math.min(was.length, is.length);
  let [start, end] = [0, 0];
  while (start < shorter && was[start] === is[start]) start++;
  while (start + end < shorter && was.at(-1 - end) === is.at(-1 - end)) end++;
  const signed = (sign: DiffLine["sign"], lines: string[]): DiffLine[] => lines.map((text) => ({ sign, text }));
  return [
    ...signed(" ", was.slice(Math.max(0, start - 2), start)),
    ...signed("-", was.slice(start, was.length - end)),
    ...signed("+", is.slice(start, is.length - end)),
    ...signed(" ", is.slice(is.length - end).slice(0, 2)),
  ];
}

/** `gutter` is the width of the line numbers, if they are wanted. */
export function diffRows({ sign, text, number }: DiffLine, width: number, gutter = 0): Line[] {
  const margin = gutter > 0 ? span(`${number ?? ""} `.padStart(gutter + 1), "muted") : blanks(0);
  const room = width - margin.text.length;
  // A carriage return is shown, so that a change of line ends alone can be seen.
  const content = text.slice(0, maxShownLength).replace(/\r$/, "␍");
  const rest =
    text.length > maxShownLength ? [span(` … ${text.length - maxShownLength} more characters`, "warning")] : [];
  if (sign === "@") return hanging(margin, wrap([span(content, "muted")], room, true));
  const role = sign === "+" ? "added" : sign === "-" ? "removed" : "text";
  const rows = hanging(span(`${sign} `, role), wrap([span(content, role), ...rest], room - 2, true));
  return hanging(margin, role === "text" ? rows : rows.map((row) => withBackground(row, `${role}Ground`, room)));
}
