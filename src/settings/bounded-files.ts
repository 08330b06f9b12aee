/** Reads settings and customisation files. The host has no sandbox, so links in a repository must stay inside it. */
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { messageOf, ProfferError } from "../base/errors.ts";
import { ifPresent, isWithin, namesIn } from "../base/files.ts";
import { byteSize } from "../base/text.ts";

/** The real path of the folder that links must stay in. The user's own folders have none. */
export type Boundary = string | undefined;

const maxTextBytes = 256 * 1024;
const maxTree = { files: 2000, bytes: 32 * 1024 * 1024 };
const maxEntries = 5000;

export function badFile(place: string, problem: string, hint = "Fix or remove it."): ProfferError {
  return new ProfferError("usage", `${place}: ${problem}.`, hint);
}

/** Whether a relative path is in `.git` or is a `.env` file, which worktrees do not get. */
export const isPrivate = (path: string): boolean => /(^|\/)\.(git(\/|$)|env(\.[^/]*)?$)/i.test(path);

/** Resolves `path`, and throws if it leaves the boundary. Returns undefined if it does not exist. */
export function realPathWithin(path: string, boundary: Boundary): string | undefined {
  const real = ifPresent(() => realpathSync.native(path));
  if (real === undefined || boundary === undefined) return real;
  if (!isWithin(real, boundary)) throw badFile(path, `it leads outside ${boundary}`);
  if (real !== path && isPrivate(relative(boundary, real))) {
    throw badFile(path, "it is a link into .git or to a .env file");
  }
  return real;
}

export function bytesWithin(path: string, boundary: Boundary, limit = maxTextBytes): Buffer | undefined {
  // Most of the files that are looked for do not exist, and this finds that out without the cost of an exception.
  const stats = ifPresent(() => statSync(path, { throwIfNoEntry: false }));
  const real = stats && (boundary === undefined ? path : realPathWithin(path, boundary));
  if (!stats || real === undefined) return undefined;
  if (!stats.isFile()) throw badFile(path, "it is not a regular file");
  if (stats.size > limit) throw badFile(path, `it is over the limit of ${byteSize(limit)}`);
  return readFileSync(real);
}

/** Decodes UTF-8, drops a BOM and turns all line endings into line feeds. */
export function decodeText(path: string, bytes: Buffer): string {
  if (bytes.includes(0)) throw badFile(path, "it is not UTF-8 text", "Save it as UTF-8.");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

export function textWithin(path: string, boundary: Boundary): string | undefined {
  const bytes = bytesWithin(path, boundary);
  return bytes && decodeText(path, bytes);
}

/** Every file below `folder`, by its path from there and in a fixed order. */
export function treeWithin(folder: string, boundary: Boundary, skipped: RegExp): Map<string, Buffer> {
  const files = new Map<string, Buffer>();
  let entries = 0;
  let size = 0;
  const visit = (path: string): void => {
    const real = realPathWithin(join(folder, path), boundary);
    if (real === undefined) return;
    if (statSync(real).isDirectory()) {
      for (const name of namesIn(real)) if (!skipped.test(join(path, name))) visit(join(path, name));
    } else {
      const bytes = bytesWithin(join(folder, path), boundary, maxTree.bytes) ?? Buffer.alloc(0);
      files.set(path, bytes);
      size += bytes.length;
    }
    if (++entries > maxTree.files || size > maxTree.bytes) {
      throw badFile(folder, `it holds over ${maxTree.files} files or ${byteSize(maxTree.bytes)}`);
    }
  };
  visit("");
  return files;
}

/** The files with this ending at any depth below `folder`, in a fixed order, without hidden ones and READMEs. */
export function filesBelow(
  folder: string,
  ending: string,
  boundary: Boundary,
  refuse: (path: string, error: unknown) => void,
): string[] {
  const found: string[] = [];
  const seen = new Set<string>();
  let entries = 0;
  const visit = (path: string): void => {
    try {
      const real = realPathWithin(path, boundary);
      if (real === undefined || seen.has(real) || !statSync(real).isDirectory()) return;
      seen.add(real);
      for (const name of namesIn(real)) {
        if (++entries > maxEntries) return;
        if (/^(\.|node_modules$|readme\.md$)/i.test(name)) continue;
        if (name.endsWith(ending)) found.push(join(path, name));
        else visit(join(path, name));
      }
    } catch (error) {
      refuse(path, error);
    }
  };
  if (existsSync(folder)) visit(folder);
  if (entries > maxEntries) refuse(folder, badFile(folder, `only its first ${maxEntries} entries are read`));
  return found;
}

/** Runs `action` and turns an error into a notice, so that one bad file never stops a run. */
export function orNotice<T>(notices: string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    notices.push(`Not read: ${messageOf(error)}`);
    return undefined;
  }
}
