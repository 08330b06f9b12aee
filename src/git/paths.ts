import { oneLine } from "../base/text.ts";

/** A path from a repository's root, one character for each byte, since a file's name need not be UTF-8. */
export type GitPath = string & { readonly bytes: unique symbol };

export function toGitPath(text: string): GitPath {
  return Buffer.from(text).toString("latin1") as GitPath;
}

export function textOf(path: GitPath): string {
  return Buffer.from(path, "latin1").toString();
}

/** Formats a path for a message, with quotes if it has characters that would not show. */
export function showPath(path: GitPath): string {
  const text = textOf(path);
  return oneLine(text) === text ? text : oneLine(JSON.stringify(text));
}

const escapes: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Decodes the name at the start of `field`, if git has quoted it like a C string. */
export function quotedName(field: string): string | undefined {
  const meaning = (_: string, code: string): string =>
    code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (escapes[code] ?? code);
  return /^"((?:[^"\\]|\\.)*)"/.exec(field)?.[1]?.replace(/\\([0-7]{3}|.)/g, meaning);
}

/** Returns the absolute path as bytes, for file system calls. */
export function onDisk(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, "latin1")]);
}

/** Returns `a` and `a/b` for `a/b/c`. */
export function ancestorsOf(path: GitPath): GitPath[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index) as GitPath);
}

export function joinRecords(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");
}

export function splitRecords(bytes: Buffer): GitPath[] {
  return bytes.toString("latin1").split("\0").slice(0, -1) as GitPath[];
}

export function isIgnoreFile(path: GitPath): boolean {
  return path === ".gitignore" || path.endsWith("/.gitignore");
}

/** The root of a repository, as a path. */
export const top = "" as GitPath;

export function joinPaths(folder: GitPath, path: string): GitPath {
  return (folder ? `${folder}/${path}` : path) as GitPath;
}

/** Returns `path` relative to `folder`, which must contain it. */
export function pathFrom(folder: GitPath, path: GitPath): GitPath {
  return folder ? (path.slice(folder.length + 1) as GitPath) : path;
}

export function liesBelow(path: GitPath, folder: GitPath): boolean {
  return folder === top || path.startsWith(`${folder}/`);
}
