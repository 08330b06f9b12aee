import { execFileSync } from "node:child_process";
import {
  accessSync,
  chmodSync,
  lstatSync,
  mkdirSync,
  type PathLike,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "./errors.ts";

/** The result of `action`, or undefined when the path that it needs does not exist. */
export function ifPresent<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The result of `action`, or undefined when it fails for any reason. */
export function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Whether this process may use the path in that way. `mode` is one such as `constants.R_OK`. */
export function canAccess(path: PathLike, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

export function entryAt(path: PathLike): Stats | undefined {
  return ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => readdirSync(folder).sort()) ?? [];
}

export function entriesIn(folder: string): string[] {
  return namesIn(folder).map((name) => join(folder, name));
}

/** Returns the real paths of the paths that exist, without duplicates. */
export function existing(paths: ReadonlyArray<string | undefined>): string[] {
  const real = paths.flatMap((path) => (path && attempt(() => realpathSync.native(path))) || []);
  return [...new Set(real)];
}

export function bytesOf(path: PathLike): Buffer {
  return ifPresent(() => readFileSync(path)) ?? Buffer.alloc(0);
}

export function writeWithFolders(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Replaces a file so that readers see either the old content or the new, never a partial write. */
export function writeAtomically(path: string, content: string): void {
  try {
    writeFileSync(`${path}.new`, content, { mode: 0o600, flush: true });
    renameSync(`${path}.new`, path);
  } catch (error) {
    ifPresent(() => rmSync(`${path}.new`, { force: true }));
    throw error;
  }
}

/** `rm -rf` that also copes with folders whose owner has no access, which tools and module caches leave behind. */
export function removeTree(path: string | Buffer): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    try {
      unlockFolders(Buffer.from(path));
      ifPresent(() => rmSync(path, { recursive: true, force: true }));
    } catch (error) {
      if (codeOf(error) !== "ENAMETOOLONG") throw error;
      // Node uses whole paths, so it cannot reach below PATH_MAX. The name goes through stdin, as it may not be UTF-8.
      const script = 'chmod -R u+rwX "$0"; rm -rf "$0"';
      execFileSync("xargs", ["-0", "sh", "-c", script], { input: path, env: { PATH: "/usr/bin:/bin" }, stdio: "pipe" });
    }
  }
}

function unlockFolders(path: Buffer): void {
  if (!entryAt(path)?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path, "buffer")) unlockFolders(Buffer.concat([path, Buffer.from("/"), name]));
}

/** Whether `path` is `folder` or lies below it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Expands a leading `~/`. */
export const withHome = (path: string, home: string): string => path.replace(/^~(?=\/)/, () => home);
