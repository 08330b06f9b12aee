import { count, someOf } from "../../base/text.ts";
import { refusal, wrongCall } from "../arguments.ts";
import { type Bytes, checkEncoding, contentAt, encode } from "../edits/content.ts";
import { describeLanding, type Landed } from "../edits/landing.ts";
import { nearestText } from "../edits/nearest.ts";
import { saveEdit } from "../edits/save.ts";
import { editablePath } from "../paths.ts";
import type { Verb } from "../verb.ts";

interface Occurrence {
  start: number;
  end: number;
  line: number;
}

interface Edited {
  bytes: Bytes;
  landed: Landed[];
}

interface Pair {
  name: string;
  old: Bytes;
  replacement: Bytes;
  all: boolean;
  /** How a message begins that is about this OLD. */
  label: string;
}

export const replace: Verb = {
  name: "replace",
  usage: "replace FILE OLD NEW [OLD NEW…] [--all]",
  about: "each OLD is literal and must be unique",
  details: "The pairs are applied in order, and all or none. With --all, every occurrence is replaced.",
  effect: "edits",
  listed: true,
  run([name, ...texts], context) {
    const all = texts.length % 2 === 1 && texts.at(-1) === "--all";
    if (all) texts.pop();
    if (!name || texts.length === 0 || texts.length % 2 === 1 || texts[2] === "--all") {
      throw wrongCall("Expected FILE, pairs of OLD and NEW, and after them at most --all.");
    }
    const path = editablePath(name, context);
    const content = contentAt(path, name);
    if (!content) throw refusal(`${name} does not exist.`, "To create it, use write.");

    let edited: Edited = { bytes: content.bytes, landed: [] };
    for (let at = 0; at < texts.length; at += 2) {
      const [old = "", replacement = ""] = texts.slice(at, at + 2).map(encode);
      const label = texts.length > 2 ? `Nothing was changed: OLD ${at / 2 + 1}` : "OLD";
      edited = replaceIn(edited, { name, old, replacement, all, label });
    }
    const { bytes, landed } = edited;
    const report = `Replaced ${count(landed.length, "occurrence")} in ${name}, at ${describeLanding(name, bytes, landed)}.`;
    return saveEdit(new Map([[path, { ...content, bytes }]]), context, report);
  },
};

const lineFeedsIn = (text: Bytes): number => text.split("\n").length - 1;

function replaceIn({ bytes: file, landed }: Edited, { name, old, replacement, all, label }: Pair): Edited {
  if (old === "") throw wrongCall(`${label} is empty.`, "To create a file, use write.");
  if (old === replacement) throw wrongCall(`${label} and NEW are the same.`);
  checkEncoding(name, file, replacement);
  const spans = find(file, old, all ? old.length : 1);
  if (spans.length === 0) throw refusal(`${label} was not found in ${name}.`, nearestText(file, old));
  if (spans.length > 1 && !all) {
    const lines = someOf(spans.map(({ line }) => `${line}`));
    const hint = "Add the text around it to make it unique, or pass --all.";
    throw refusal(`${label} occurs ${spans.length} times in ${name}, at lines ${lines}.`, hint);
  }

  const literal = `${old}${replacement}`.includes("\r") || !file.includes("\r\n");
  const parts = spans.map(
    (span, index) =>
      file.slice(spans[index - 1]?.end ?? 0, span.start) +
      (literal ? replacement : withLineEnds(replacement, file, span)),
  );
  const growth = lineFeedsIn(replacement) - lineFeedsIn(old);
  const length = lineFeedsIn(replacement.replace(/\n$/, ""));
  const moved = (line: number): number =>
    growth === 0 ? line : line + growth * spans.filter((span) => span.line < line).length;
  const now = spans.map(({ line }, index) => ({ first: line + index * growth, last: line + index * growth + length }));
  const earlier = landed.map(({ first, last }) => ({ first: moved(first), last: moved(last) }));
  return {
    bytes: parts.join("") + file.slice(spans.at(-1)?.end),
    landed: [...earlier, ...now].sort((a, b) => a.first - b.first),
  };
}

/** Finds occurrences of `old` at least `step` apart. Unless it has a carriage return, its `\n` also matches `\r\n`. */
function find(file: Bytes, old: Bytes, step: number): Occurrence[] {
  const text = old.includes("\r") ? file : file.replaceAll("\r\n", "\n");
  let line = 1;
  let skipped = 0;
  let lineFeed = text.indexOf("\n");
  /** Converts an offset in `text` to the offset in `file`. It must be called with increasing offsets. */
  const locate = (at: number): number => {
    for (; lineFeed >= 0 && lineFeed < at; lineFeed = text.indexOf("\n", lineFeed + 1)) {
      line++;
      if (file[lineFeed + skipped] === "\r") skipped++;
    }
    return at + skipped;
  };

  const spans: Occurrence[] = [];
  for (let at = text.indexOf(old); at >= 0; at = text.indexOf(old, at + step)) {
    const start = locate(at);
    const firstLine = line;
    spans.push({ start, line: firstLine, end: locate(at + old.length) });
  }
  return spans;
}

/** Gives new text the line endings of the replaced text, or those of the surrounding line if that text has none. */
function withLineEnds(replacement: Bytes, file: Bytes, { start, end }: Occurrence): Bytes {
  if (!replacement.includes("\n")) return replacement;
  const replaced: string[] = file.slice(start, end).match(/\r?\n/g) ?? [];
  const next = file.indexOf("\n", end);
  const usual = replaced.at(-1) ?? (file[(next < 0 ? file.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n");
  return replacement.replace(/\n/g, () => replaced.shift() ?? usual);
}
