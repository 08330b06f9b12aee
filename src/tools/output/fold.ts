import { rmSync } from "node:fs";
import { entryAt } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { byteSize, count } from "../../base/text.ts";
import { grep, showMatch } from "./grep.ts";
import { type Line, LineFile } from "./line-file.ts";
import { type PageView, showLine } from "./page.ts";
import { lastRedraw, plainText } from "./plain.ts";
import type { StoredOutput } from "./store.ts";

const whole = { lines: 200, bytes: 12_000, rawBytes: 256 * 1024 };
const start = { lines: 30, bytes: 3000 };
const errors = { lines: 30, bytes: 4000 };
const end = { lines: 60, bytes: 6000 };
const lineBytes = 400;

const looksLikeError =
  "(?i-u)(error|exception|warning)s?\\b|(\\b|\\dm)(fail(s|ed|ure|ures|ing)?|fatal|panic(ked)?|traceback|not ok|segmentation fault)\\b|ERR!|✗|✖";

/** The first rows that fit in `bytes`. */
export function fitting(rows: string[], bytes: number): string[] {
  let room = bytes;
  return rows.filter((row) => {
    room -= Buffer.byteLength(row) + 1;
    return room >= 0;
  });
}

/** Returns short output whole. Long output is cut to its start, likely errors, its end, and how to see the rest. */
export async function fold(output: StoredOutput, env: Env): Promise<string> {
  if (!entryAt(output.path)) return "The command removed its own stored output.";
  return LineFile.with(output.path, async (file) => {
    const text = shortText(file);
    if (text !== undefined) rmSync(output.path, { force: true });
    return [text ?? (await foldLong(file, output, env)), output.loss].filter(Boolean).join("\n");
  });
}

function shortText(file: LineFile): string | undefined {
  if (file.size > whole.rawBytes || file.skipLines(whole.lines + 1).skipped > whole.lines) return undefined;
  const text = plainText(file.bytes(0, file.size)).replace(/\n$/, "");
  return Buffer.byteLength(text) <= whole.bytes ? text : undefined;
}

async function foldLong(file: LineFile, { id, path }: StoredOutput, env: Env): Promise<string> {
  const view: PageView = { call: `expand ${id}`, kind: "output", numbered: false };
  const show = (line: Line): string => showLine(file, line, view, 1, lineBytes) + endOfLongLine(file, line);
  const rowsOf = (first: number, last: number): string[] => {
    const rows: string[] = [];
    for (const line of file.linesFrom(first)) if (line.number > last || rows.push(show(line)) > last - first) break;
    return rows;
  };

  const total = file.skipLines(Number.POSITIVE_INFINITY).skipped;
  const head = fitting(rowsOf(1, start.lines), start.bytes);
  const first = head.length + 1;
  const tail = fitting(rowsOf(Math.max(first, total - end.lines + 1), total).reverse(), end.bytes).reverse();
  const last = total - tail.length;
  if (last < first) return [...head, ...tail].join("\n");

  // If ripgrep cannot run, the output is folded without the error lines.
  const found = await grep(file, path, { pattern: looksLikeError, first, last, limit: errors.lines }, env).catch(
    () => [],
  );
  const notable = fitting(
    found.map((match) => showMatch(file, match, view, lineBytes)),
    errors.bytes,
  );
  const size = `${count(last - first + 1, "line")} of ${total} (${byteSize(file.size)} in all)`;
  const note = `[folded ${size}: expand ${id} --lines ${first}:${last}]`;
  const middle = notable.length > 0 ? ["[the first of them that look like errors:]", ...notable, "[the end:]"] : [];
  return [...head, note, ...middle, ...tail].join("\n");
}

function endOfLongLine(file: LineFile, line: Line): string {
  const shownTo = lastRedraw(file, line).start + lineBytes;
  return shownTo < line.end ? ` …${plainText(file.bytes(Math.max(shownTo, line.end - lineBytes / 2), line.end))}` : "";
}
