import { count, someOf } from "../../base/text.ts";
import { refusal, wrongCall } from "../arguments.ts";
import { type Bytes, checkEncoding, contentAt, encode } from "../edits/content.ts";
import { nearestText } from "../edits/nearest.ts";
import { saveEdit } from "../edits/save.ts";
import { editablePath } from "../paths.ts";
import type { Verb } from "../verb.ts";

interface Occurrence {
  start: number;
  end: number;
  line: number;
}

export const replace: Verb = {
  name: "replace",
  usage: "replace FILE OLD NEW [--all]",
  about: "OLD is literal and must be unique",
  effect: "edits",
  run(args, context) {
    const [name, oldText, newText, flag, ...extra] = args;
    const all = flag === "--all";
    if (!name || oldText === undefined || newText === undefined || extra.length > 0 || (flag !== undefined && !all)) {
      throw wrongCall("Expected FILE, OLD and NEW, and after them at most --all.");
    }
    if (oldText === "") throw wrongCall("OLD is empty.", "To create a file, use write.");
    if (oldText === newText) throw wrongCall("OLD and NEW are the same.");
    const path = editablePath(name, context);
    const content = contentAt(path, name);
    if (!content) throw refusal(`${name} does not exist.`, "To create it, use write.");

    const file = content.bytes;
    const [old, replacement] = [encode(oldText), encode(newText)];
    checkEncoding(name, file, replacement);
    const spans = find(file, old, all ? old.length : 1);
    const lines = `line${spans.length > 1 ? "s" : ""} ${someOf(spans.map(({ line }) => `${line}`))}`;
    if (spans.length === 0) throw refusal(`OLD was not found in ${name}.`, nearestText(file, old));
    if (spans.length > 1 && !all) {
      const hint = "Add the text around it to make it unique, or pass --all.";
      throw refusal(`OLD occurs ${spans.length} times in ${name}, at ${lines}.`, hint);
    }

    const literal = `${old}${replacement}`.includes("\r") || !file.includes("\r\n");
    const parts = spans.map(
      (span, index) =>
        file.slice(spans[index - 1]?.end ?? 0, span.start) +
        (literal ? replacement : withLineEnds(replacement, file, span)),
    );
    const bytes = parts.join("") + file.slice(spans.at(-1)?.end);
    const report = `Replaced ${count(spans.length, "occurrence")} in ${name}, at ${lines}.`;
    return saveEdit(new Map([[path, { ...content, bytes }]]), context, report);
  },
};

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
