/** Paths as people type them, and as terminals write a file that is dragged in. */
import { fileURLToPath } from "node:url";
import { attempt } from "../../base/files.ts";

export const withBackslashes = (path: string): string => path.replace(/[ "'`\\$&|;<>()[\]{}*?#!]/g, "\\$&");
export const withoutBackslashes = (word: string): string => word.replace(/\\(.)/g, "$1");

// A macOS screenshot has a narrow no-break space in its name, so only plain white space divides words.
const shellWord = /(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^ \t\n])+/g;
const quoting = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/g;

const unquoted = (word: string): string =>
  word.replace(quoting, (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\$`])/g, "$1"));

const fromUrl = (word: string): string => (word.startsWith("file://") && attempt(() => fileURLToPath(word))) || word;

/** The ways to read a paste as a list of paths: a bare path on each line, or the words of a shell. */
export function readingsOf(text: string): string[][] {
  const lines = text.trim().split(/ *\n */);
  return [lines, (text.match(shellWord) ?? []).map(unquoted)].map((words) => words.map(fromUrl));
}
