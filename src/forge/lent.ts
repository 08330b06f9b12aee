/** Lists the ignored files that `.worktreeinclude` lends to a run. They are in no baseline, and must stay private. */

import { constants, readdirSync, statSync } from "node:fs";
import { basename } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { canAccess, entryAt } from "../base/files.ts";
import { type GitPath, joinPaths, onDisk } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { chooseLent } from "../lending/choose.ts";
import { dependencyFolderOf, isConventional } from "../lending/conventions.ts";

export interface LentFile {
  path: GitPath;
  file: Buffer;
  size: number;
}

const isDependency = (root: string, path: GitPath): boolean =>
  isConventional(root, path) || (dependencyFolderOf(root, path) !== undefined && !basename(path).startsWith(".env"));

function filesAt(root: string, path: GitPath): LentFile[] {
  if (isDependency(root, path)) return [];
  const file = onDisk(root, path);
  // A run could not read it either.
  if (!canAccess(file, constants.R_OK)) return [];
  if (entryAt(file)?.isDirectory())
    return readdirSync(file, "latin1").flatMap((name) => filesAt(root, joinPaths(path, name)));
  const stats = statSync(file);
  return stats.isFile() && stats.size > 0 ? [{ path, file, size: stats.size }] : [];
}

/** Lists them as they are in the checkout now, without installed dependencies, which are not the user's work. */
export async function lentFiles(repository: Repository): Promise<LentFile[]> {
  try {
    const { paths } = await chooseLent(repository);
    return paths.flatMap((path) => filesAt(repository.root, path));
  } catch (error) {
    if (!(error instanceof ProfferError)) throw error;
    throw new ProfferError("refused", error.message, "Fix it, so that proffer can tell which files to keep private.");
  }
}
