import { isUtf8 } from "node:buffer";
import { readFileSync, type Stats } from "node:fs";
import { entryAt } from "../../base/files.ts";
import { byteSize } from "../../base/text.ts";
import { refusal } from "../arguments.ts";

/** A string with one character per byte, so that an edit in any encoding leaves the other bytes unchanged. */
export type Bytes = string;

export interface Content {
  bytes: Bytes;
  /** Undefined for a new file, which takes the usual mode. */
  mode?: number;
}

/** New contents by real path. Undefined deletes the file. */
export type Changes = Map<string, Content | undefined>;

export const bom: Bytes = "\xef\xbb\xbf";
const maxEditBytes = 32 * 1024 * 1024;

export function encode(text: string): Bytes {
  return Buffer.from(text).toString("latin1");
}

export function decode(bytes: Bytes): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** The regular file at a real path, or undefined if nothing is there. */
export function fileAt(path: string, name: string): Stats | undefined {
  const stats = entryAt(path);
  if (stats && !stats.isFile()) throw refusal(`${name} is not a regular file.`, "Name a file.");
  return stats;
}

export function contentAt(path: string, name: string): Content | undefined {
  const stats = fileAt(path, name);
  if (!stats) return undefined;
  if (stats.size > maxEditBytes) {
    throw refusal(`${name} is too large to edit (${byteSize(stats.size)}).`, "Change it with a command, such as sed.");
  }
  return { bytes: readFileSync(path, "latin1"), mode: stats.mode & 0o7777 };
}

/** Refuses to edit a file that has NUL bytes, or to put non-ASCII text into a file that is not UTF-8. */
export function checkEncoding(name: string, file: Bytes, inserted: Bytes): void {
  if (file.includes("\0")) {
    throw refusal(`${name} holds NUL bytes: it is binary or UTF-16.`, "Change it with a command, such as iconv.");
  }
  if (/[\x80-\xff]/.test(inserted) && !isUtf8(Buffer.from(file, "latin1"))) {
    const hint = "Keep the new text to ASCII, or write it in the file's encoding with a command, such as iconv.";
    throw refusal(`${name} is not UTF-8, and the new text is not ASCII.`, hint);
  }
}
