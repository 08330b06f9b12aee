/** Reads a unified diff as models write them: counts and line numbers may be wrong or missing. */

import { attempt } from "../../base/files.ts";
import { quotedName } from "../../git/paths.ts";
import { refusal, wrongCall } from "../arguments.ts";
import { type Bytes, decode, encode } from "./content.ts";

export interface HunkLine {
  kind: " " | "-" | "+";
  /** The text includes the carriage return, if the diff has one. */
  text: Bytes;
  /** Marked "No newline at end of file". */
  unterminated?: boolean;
}

export interface Hunk {
  /** The line that the header names, if it names one. */
  oldStart: number | undefined;
  lines: HunkLine[];
}

export interface FileDiff {
  /** Null for a new file. */
  from: string | null;
  /** Null for a deleted file. */
  to: string | null;
  move?: "rename" | "copy";
  executable?: boolean;
  hunks: Hunk[];
}

/** Undoes git's quoting, or drops the date that `diff` puts after a tab. */
function nameIn(field: Bytes): string {
  return decode(quotedName(field) ?? field.replace(/\t.*| +$/, ""));
}

function namesOf(oldField: Bytes, newField: Bytes): Pick<FileDiff, "from" | "to"> {
  const [from = null, to = null] = [oldField, newField].map(nameIn).map((name) => (name === "/dev/null" ? null : name));
  const prefixed = (from?.startsWith("a/") ?? true) && (to?.startsWith("b/") ?? true);
  return prefixed ? { from: from?.slice(2) ?? null, to: to?.slice(2) ?? null } : { from, to };
}

/** The two names of a `diff --git` line may hold spaces. They are equal unless later lines give them again. */
function gitNames(fields: Bytes): Pick<FileDiff, "from" | "to"> {
  const middle = fields.length >> 1;
  return namesOf(fields.slice(0, middle), fields.slice(middle + 1));
}

function startsFile(lines: Bytes[], at: number): boolean {
  return Boolean(lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ") && lines[at + 2]?.startsWith("@@"));
}

/** A hunk that ends by removing `-- x` and adding `++ y` looks like a file header. Only the names tell them apart. */
function namesAFile(lines: Bytes[], at: number): boolean {
  const { from, to } = namesOf(lines[at]?.slice(4) ?? "", lines[at + 1]?.slice(4) ?? "");
  return from === null || to === null || from === to || /^--- "?a\//.test(lines[at] ?? "");
}

function readHunk(lines: Bytes[], header: number): { hunk: Hunk; next: number } {
  const numbers = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))?/.exec(lines[header] ?? "");
  let oldLeft = numbers ? Number(numbers[2] ?? 1) : Number.NaN;
  let newLeft = numbers ? Number(numbers[3] ?? 1) : Number.NaN;
  const body: HunkLine[] = [];
  let written = 0;
  let at = header + 1;
  for (let line = lines[at]; line !== undefined; line = lines[++at]) {
    if (startsFile(lines, at) && (oldLeft !== 1 || newLeft !== 1 || namesAFile(lines, at))) break;
    // The signature of a mailed patch.
    if (line === "-- " && oldLeft === 0 && newLeft === 0) break;
    const kind = line[0] ?? " ";
    const previous = body.at(-1);
    if (kind === "\\" && previous) {
      previous.unterminated = true;
      continue;
    }
    if (kind !== " " && kind !== "-" && kind !== "+") break;
    body.push({ kind, text: line.slice(1) });
    if (line !== "") written = body.length;
    if (kind !== "+") oldLeft--;
    if (kind !== "-") newLeft--;
  }
  // An empty line inside a hunk is context that lost its space. Empty lines at the end are dropped.
  return { hunk: { oldStart: numbers ? Number(numbers[1]) : undefined, lines: body.slice(0, written) }, next: at };
}

function readGitHeader(line: Bytes, file: FileDiff): void {
  const [, move, side, name = ""] = /^(rename|copy) (from|to) (.*)/.exec(line) ?? [];
  if (move) {
    file.move = move === "copy" ? "copy" : "rename";
    file[side === "from" ? "from" : "to"] = nameIn(name);
  }
  const [, what, mode] = /^(new file|deleted file|new|old) mode (\d+)/.exec(line) ?? [];
  if (/^(120|160)000$/.test(mode ?? "") || /^index .* (120|160)000$|^GIT binary patch|^Binary files /.test(line)) {
    throw refusal("patch changes text files, not links, submodules or binary files.", "Use a command for those.");
  }
  if (what === "new file") file.from = null;
  if (what === "deleted file") file.to = null;
  if (what?.startsWith("new")) file.executable = mode === "100755";
}

export function parseDiff(diff: string): FileDiff[] {
  const savedWithCrlf = /^(\+\+\+ |diff --git ).*\r\n/m.test(diff) && !/(?<!\r)\n/.test(diff);
  const lines = encode(diff.replace(/^\ufeff/, "")).split(savedWithCrlf ? "\r\n" : "\n");
  const files: FileDiff[] = [];
  let inGitHeader = false;
  for (let at = 0; at < lines.length; ) {
    const line = lines[at] ?? "";
    const file = files.at(-1);
    if (line.startsWith("@@")) {
      if (!file) throw wrongCall("A hunk comes before any file is named.", "Start with --- a/FILE and +++ b/FILE.");
      const { hunk, next } = readHunk(lines, at);
      file.hunks.push(hunk);
      inGitHeader = false;
      at = next;
      continue;
    }
    if (line.startsWith("diff --git ")) {
      files.push({ ...gitNames(line.slice("diff --git ".length)), hunks: [] });
      inGitHeader = true;
    } else if (line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      const names = namesOf(line.slice(4), lines[++at]?.slice(4) ?? "");
      if (file && inGitHeader && continuesHeader(file, names)) Object.assign(file, names);
      else files.push({ ...names, hunks: [] });
      inGitHeader = false;
    } else if (file && /^[-+]/.test(line) && line !== "-- ") {
      const hint = "Every line of a hunk starts with a space, - or +, and a hunk starts with @@.";
      throw wrongCall(`Line ${at + 1} of the diff is a change outside any hunk.`, hint);
    } else if (file && (inGitHeader || line.startsWith("Binary files "))) {
      readGitHeader(line, file);
    }
    at++;
  }
  if (files.length === 0)
    throw wrongCall("DIFF names no file.", "Write --- a/FILE, +++ b/FILE, then @@ and the lines.");
  return files;
}

/** A rename or a mode change needs no hunks, so a `---` line after one may start the next file. */
function continuesHeader(file: FileDiff, names: Pick<FileDiff, "from" | "to">): boolean {
  const complete = file.move !== undefined || file.executable !== undefined || file.to === null;
  return !complete || (names.to ?? names.from) === (file.to ?? file.from);
}

/** Returns the files that a diff names, or none if it cannot be parsed. */
export function filesNamedIn(diff: string): string[] {
  return attempt(() => parseDiff(diff))?.map(({ from, to }) => to ?? from ?? "") ?? [];
}
