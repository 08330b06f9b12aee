import { rmSync } from "node:fs";
import { entryAt } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { byteSize, count } from "../../base/text.ts";
import { grep, showMatch } from "./grep.ts";
import { type Line, LineFile } from "./line-file.ts";
import { fitting, type PageView, showLine } from "./page.ts";
import { lastRedraw, plainText } from "./plain.ts";
import type { StoredOutput } from "./store.ts";
import { testReport } from "./test-report.ts";

/** Output is whole up to `bytes`, however many lines it has. More than `rawBytes` is not read into memory. */
const whole = { bytes: 14_000, rawBytes: 4 * 1024 * 1024 };
/** What is shown of longer output. The limits on lines only keep a flood of very short ones from filling the room. */
const shares = {
  passed: { start: { lines: 200, bytes: 5000 }, end: { lines: 200, bytes: 4000 } },
  failed: { start: { lines: 60, bytes: 3000 }, end: { lines: 120, bytes: 6000 } },
};
const errors = { lines: 30, bytes: 4000 };
const lineBytes = 400;

const looksLikeError =
  "(?i-u)(error|exception|warning)s?\\b|(\\b|\\dm)(fail(s|ed|ure|ures|ing)?|fatal|panic(ked)?|traceback|not ok|segmentation fault)\\b|ERR!|✗|✖";

interface Folding {
  /** Whether the command failed. Only then is the folded part searched for errors. */
  failed: boolean;
  dropsPasses: boolean;
}

/** Returns short output whole. Long output is cut to its start, likely errors, its end, and how to see the rest. */
export async function fold(output: StoredOutput, env: Env, { failed, dropsPasses }: Folding): Promise<string> {
  if (!entryAt(output.path)) return "The command removed its own stored output.";
  return LineFile.with(output.path, async (file) => {
    const plain = file.size > whole.rawBytes ? undefined : plainText(file.bytes(0, file.size)).replace(/\n$/, "");
    const report = plain && dropsPasses ? testReport(plain, output.id, failed) : undefined;
    const isWhole = report === undefined && plain !== undefined && Buffer.byteLength(plain) <= whole.bytes;
    if (isWhole) rmSync(output.path, { force: true });
    const text = isWhole ? plain : (report ?? (await foldLong(file, output, env, failed)));
    return [text, output.loss].filter(Boolean).join("\n");
  });
}

async function foldLong(file: LineFile, { id, path }: StoredOutput, env: Env, failed: boolean): Promise<string> {
  const { start, end } = shares[failed ? "failed" : "passed"];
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
  const query = { pattern: looksLikeError, first, last, limit: errors.lines };
  const found = failed ? await grep(file, path, query, env).catch(() => []) : [];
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
