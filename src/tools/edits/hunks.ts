import { someOf } from "../../base/text.ts";
import { refusal } from "../arguments.ts";
import { type Bytes, bom, checkEncoding } from "./content.ts";
import type { Hunk, HunkLine } from "./diff.ts";
import type { Landed } from "./landing.ts";
import { nearestText } from "./nearest.ts";

interface TextLine {
  text: Bytes;
  end: "\n" | "\r\n";
}

function lineOf(text: Bytes): TextLine {
  return text.endsWith("\r") ? { text: text.slice(0, -1), end: "\r\n" } : { text, end: "\n" };
}

function lineOfHunk({ text, unterminated }: HunkLine): TextLine {
  return unterminated ? { text, end: "\n" } : lineOf(text);
}

/** An unterminated last line takes the previous line's ending, in case lines are added after it. */
function linesOf(file: Bytes): TextLine[] {
  const texts = file.split("\n");
  const last = texts.pop();
  const lines = texts.map(lineOf);
  return last ? [...lines, { text: last, end: lines.at(-1)?.end ?? "\n" }] : lines;
}

/** Finds a hunk's old lines in the file. The header's line number is used only to choose among several matches. */
function place(lines: TextLine[], hunk: Hunk, drift: number, label: string): number {
  const old = hunk.lines.filter(({ kind }) => kind !== "+").map((line) => lineOfHunk(line).text);
  if (old.length === 0) {
    if (lines.length === 0) return 0;
    if (hunk.oldStart !== undefined && hunk.oldStart + drift <= lines.length) return Math.max(0, hunk.oldStart + drift);
    throw refusal(`${label} has no context to place it by.`, "Add the unchanged lines around it.");
  }
  const endsFile = hunk.lines.some(({ unterminated }) => unterminated);
  const places = [...lines.keys()].filter(
    (at) => (!endsFile || at + old.length === lines.length) && old.every((text, i) => lines[at + i]?.text === text),
  );
  const expected = hunk.oldStart === undefined ? undefined : hunk.oldStart - 1 + drift;
  const distance = (at: number): number => (expected === undefined ? 0 : Math.abs(at - expected));
  const [best, second] = places.toSorted((a, b) => distance(a) - distance(b));
  if (best === undefined) {
    const file = lines.map(({ text }) => text).join("\n");
    throw refusal(`${label} does not match; nothing was changed.`, nearestText(file, old.join("\n")));
  }
  if (second !== undefined && distance(second) === distance(best)) {
    const where = someOf(places.map((at) => `${at + 1}`));
    throw refusal(`${label} matches at lines ${where}; nothing was changed.`, "Add more context.");
  }
  return best;
}

/** Applies hunks in any order, matching each against the original file. Unchanged lines keep their bytes. */
export function applyHunks(name: string, file: Bytes, hunks: Hunk[]): { bytes: Bytes; landed: Landed[] } {
  if (hunks.length === 0) return { bytes: file, landed: [] };
  const all = hunks.flatMap(({ lines }) => lines);
  checkEncoding(name, file, all.map(({ kind, text }) => (kind === "+" ? text : "")).join(""));
  const namesBom = all.some(({ kind, text }) => kind !== "+" && text.startsWith(bom));
  const prefix = file.startsWith(bom) && !namesBom ? bom : "";
  const lines = linesOf(file.slice(prefix.length));
  // If the diff has carriage returns, its line endings are used. Otherwise new lines copy their neighbours'.
  const literalEnds = all.some((line) => lineOfHunk(line).end === "\r\n");

  const removed = new Set<number>();
  const added = new Map<number, TextLine[]>();
  let drift = 0;
  for (const [index, hunk] of hunks.entries()) {
    const label = `Hunk ${index + 1} of ${name}`;
    const start = place(lines, hunk, drift, label);
    const hasOldLines = hunk.lines.some(({ kind }) => kind !== "+");
    if (hunk.oldStart !== undefined && hasOldLines) drift = start - (hunk.oldStart - 1);
    let at = start;
    for (const line of hunk.lines) {
      if (line.kind === "-" && removed.has(at)) throw refusal(`${label} overlaps another.`, "Join them into one hunk.");
      if (line.kind === "-") removed.add(at);
      if (line.kind === "+") {
        const neighbour = lines[at > start ? at - 1 : at] ?? lines.at(-1);
        const { text, end } = lineOfHunk(line);
        if (!added.has(at)) added.set(at, []);
        added.get(at)?.push({ text, end: literalEnds ? end : (neighbour?.end ?? end) });
      } else at++;
    }
  }

  const result = [
    ...lines.flatMap((line, at) => [...(added.get(at) ?? []), ...(removed.has(at) ? [] : [line])]),
    ...(added.get(lines.length) ?? []),
  ];
  const marked = all.filter(({ unterminated }) => unterminated);
  const wasUnterminated = lines.length > 0 && !file.endsWith("\n");
  const unterminated = marked.length > 0 ? marked.some(({ kind }) => kind !== "-") : wasUnterminated;
  const bare = unterminated ? result.length - 1 : -1;
  const bytes = prefix + result.map(({ text, end }, at) => (at === bare ? text : text + end)).join("");
  return { bytes, landed: landingOf(added, removed) };
}

/** Where the changes are in the new file. A removal counts as the line after it, and near changes count as one. */
function landingOf(added: ReadonlyMap<number, TextLine[]>, removed: ReadonlySet<number>): Landed[] {
  const landed: Landed[] = [];
  let shift = 0;
  for (const at of [...new Set([...added.keys(), ...removed])].sort((a, b) => a - b)) {
    const amount = added.get(at)?.length ?? 0;
    const span = { first: at + shift + 1, last: at + shift + Math.max(amount, 1) };
    const previous = landed.at(-1);
    if (!previous || span.first > previous.last + 3) landed.push(span);
    else if (amount > 0) previous.last = span.last;
    shift += amount - Number(removed.has(at));
  }
  return landed;
}
