import { byteSize, count } from "../../base/text.ts";
import { parseRange, type Range, refusal } from "../arguments.ts";
import { type Line, LineFile } from "./line-file.ts";
import { lastRedraw, plainText } from "./plain.ts";
import { OutputWriter } from "./store.ts";

/** Leaves room, within a result, for the note that names the next page. */
export const pageBytes = 15_000;
const lineBytes = 2000;
/** The limit for a line that is requested alone. An invalid byte takes three bytes to show. */
const loneLineBytes = 4500;
/** A page stops rather than search further than this for the end of a line. */
const maxScanBytes = 64 * 1024 * 1024;

/** The first rows that fit in `bytes`. */
export function fitting(rows: string[], bytes: number): string[] {
  let room = bytes;
  return rows.filter((row) => {
    room -= Buffer.byteLength(row) + 1;
    return room >= 0;
  });
}

export interface PageView {
  /** The call that shows this file, such as `read a.txt`. */
  call: string;
  /** A command's output is shown as it would look in a terminal. A file is shown unchanged. */
  kind: "file" | "output";
  numbered: boolean;
  /** The most that a page takes, if that is less than usual. */
  bytes?: number;
}

/** Shows at most `width` bytes of a line from `column` on, and names the call that shows the rest. */
export function showLine(file: LineFile, line: Line, view: PageView, column: number, width: number): string {
  const isOutput = view.kind === "output";
  const start = isOutput && column === 1 ? lastRedraw(file, line).start : Math.min(line.start + column - 1, line.end);
  let bytes = file.bytes(start, Math.min(line.end, start + width + 1));
  let note = "";
  if (bytes.length > width) {
    let cut = width;
    while (cut > width - 3 && (bytes.readUInt8(cut) & 0xc0) === 0x80) cut--;
    bytes = bytes.subarray(0, cut);
    note = ` [line continues: ${view.call} --lines ${line.number} --column ${start + cut - line.start + 1}]`;
  }
  const text = isOutput ? plainText(bytes) : new TextDecoder().decode(bytes).replace(/\r$/, "");
  return `${view.numbered ? `${line.number}\t` : ""}${text}${note}`;
}

/** Shows as much of the range as fits in one result, and names the call that shows the next page. */
export function page(file: LineFile, view: PageView, { first, last, column }: Range): string {
  const { skipped, position } = file.skipLines(first - 1);
  if (file.size === 0) return "(empty)";
  if (position >= file.size) throw refusal(`There is no line ${first}.`, `It has ${count(skipped, "line")}.`);

  const rows: string[] = [];
  let room = view.bytes ?? pageBytes;
  let start = position;
  let number = first;
  while (start < file.size && number <= last && start - position < maxScanBytes) {
    const end = file.lineEnd(start, maxScanBytes + column) ?? file.size;
    const row = showLine(file, { number, start, end }, view, column, first === last ? loneLineBytes : lineBytes);
    room -= Buffer.byteLength(row) + 1;
    if (room < 0 && rows.length > 0) break;
    rows.push(row);
    start = end + 1;
    number++;
  }
  if (start < file.size && number <= last) {
    const total = file.size <= maxScanBytes ? file.skipLines(Number.POSITIVE_INFINITY).skipped : undefined;
    const size = total === undefined ? byteSize(file.size) : count(total, "line");
    rows.push(
      `[${size} in all; next page: ${view.call} --lines ${number}:${Number.isFinite(last) ? last : (total ?? "")}]`,
    );
  }
  return rows.join("\n");
}

/** The first page of a stored output. `expand` shows the rest. */
export function firstPage(file: LineFile, id: string): string {
  return page(file, { call: `expand ${id}`, kind: "output", numbered: false }, parseRange({}));
}

/** Stores `text` as the output of a call, and gives its first page. */
export function storedPage(text: string, { outputs, number }: { outputs: string; number: number }): Promise<string> {
  const writer = new OutputWriter(outputs, number);
  writer.write(Buffer.from(text));
  const { id, path, loss } = writer.close();
  return LineFile.with(path, (file) => [firstPage(file, id), loss].filter(Boolean).join("\n"));
}
