import { stripVTControlCharacters } from "node:util";
import type { Line, LineFile } from "./line-file.ts";

/** Returns the text as a terminal would show it: without escapes, and with only the last state of a redrawn line. */
export function plainText(raw: Buffer): string {
  return stripVTControlCharacters(raw.toString())
    .split("\n")
    .map((line) => line.split("\r").findLast((state) => state !== "") ?? "")
    .join("\n")
    .replace(/[^\P{Cc}\t\n]/gu, "\ufffd");
}

/** Narrows a line of output to its last redraw, so that a long progress bar is not mistaken for a long line. */
export function lastRedraw(file: LineFile, line: Line): Line {
  const from = Math.max(line.start, line.end - 4096);
  const bytes = file.bytes(from, line.end);
  for (let at = bytes.lastIndexOf(13); at >= 0; at = bytes.subarray(0, at).lastIndexOf(13)) {
    if (plainText(bytes.subarray(at)) !== "") return { ...line, start: from + at + 1 };
  }
  return line;
}
