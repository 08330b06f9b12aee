/** Notices changes to files that git does not look at: those that were lent, and those that the setup command made. */

import { createHash } from "node:crypto";
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { type GitPath, onDisk, splitRecords } from "../git/paths.ts";
import { hasRealParents } from "../workspace/folders.ts";
import { worktreeGit } from "../workspace/private-git.ts";
import type { Slot } from "../workspace/slot.ts";
import { differences, type Listing, list, pathOf } from "./listing.ts";
import { mayContainPaths, replacer, yarnMap } from "./repoint.ts";

/** Returns the watched files that have changed or are gone. Nothing may be running in the worktree. */
export type Watch = () => Promise<GitPath[]>;

/** Matches the caches that tools rewrite as a side effect. */
export const toolCache =
  /(^|\/)(\.(cache|vite(-temp|st)?|tmp|turbo|gradle|git|\w+_cache)|__pycache__)\/|^target\/|\.tsbuildinfo$|\/\.(package-lock\.json|modules\.yaml|yarn-integrity|pnpm-workspace-state[^/]*)$/;
/**
 * Matches what a Python installer records about a package. `uv run` rewrites it whenever it builds the project again,
 * and a real change to a package shows in the package's own files.
 */
const installerRecord = /\.(dist|egg)-info\/(?!entry_points\.txt$)/;
const maxDigestBytes = 32 * 1024 * 1024;

const filesIn = (records: readonly string[]): GitPath[] =>
  records
    .filter((record) => !record.startsWith("d"))
    .map(pathOf)
    .filter((path) => !toolCache.test(path) && !installerRecord.test(path));

/** With `rewrite`, it is the digest that a file would have after that change to its text. */
export function digestOf(root: string, path: GitPath, rewrite?: (text: string) => string): string | undefined {
  const file = onDisk(root, path);
  try {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(file, "latin1")}`;
    if (!stats.isFile() || stats.size > maxDigestBytes) return undefined;
    const bytes = rewrite ? rewrite(readFileSync(file, "utf8")) : readFileSync(file);
    return `${stats.mode & 0o100} ${createHash("sha256").update(bytes).digest("base64")}`;
  } catch {
    return undefined;
  }
}

export function listInWorktree({ tree, env }: Slot, paths: readonly GitPath[]): Promise<Listing> {
  const reachable = paths.filter((path) => hasRealParents(tree, path));
  return reachable.length > 0 ? list(tree, reachable, env) : Promise.resolve(Buffer.alloc(0));
}

/** The outermost paths of the worktree that the baseline lacks, ignored or not. */
export async function outsideBaseline(slot: Slot): Promise<GitPath[]> {
  const git = worktreeGit(slot);
  const paths = await git.records(["ls-files", "-z", "--others", "--directory"]);
  return paths.map((path) => path.replace(/\/$/, "") as GitPath);
}

/**
 * Starts to watch the files at and below `paths`. A file that is rewritten with the same bytes counts as unchanged.
 * Files that still match `lent.listing` are not read now, since the checkout has their bytes.
 */
export async function watchFiles(
  slot: Slot,
  paths: readonly GitPath[],
  lent?: { checkout: string; listing?: Listing },
): Promise<Watch> {
  const start = await listInWorktree(slot, paths);
  const made = filesIn(differences(lent ? (lent.listing ?? start) : Buffer.alloc(0), start).gained);
  const digests = new Map(made.map((path) => [path, digestOf(slot.tree, path)]));
  return async () => {
    const { lost, gained } = differences(start, await listInWorktree(slot, paths));
    const rewritten = new Set(filesIn(gained));
    const isSame = (path: GitPath): boolean => {
      const now = rewritten.has(path) && digestOf(slot.tree, path);
      if (!now || digests.has(path) || !lent) return !!now && now === digests.get(path);
      if (now === digestOf(lent.checkout, path)) return true;
      // Where the worktree has a path of its own, an installer writes that one in place of the checkout's.
      const moved = replacer([[lent.checkout, slot.tree]]);
      return mayContainPaths.test(`/${path}`) && now === digestOf(lent.checkout, path, moved);
    };
    return filesIn(lost)
      .filter((path) => !isSame(path))
      .sort();
  };
}

/** The files at and below `paths` that were written after `time`, and that the user has with other bytes. */
export async function editedSince(
  slot: Slot,
  checkout: string,
  paths: readonly GitPath[],
  time: number,
): Promise<GitPath[]> {
  const isRepointed = (path: GitPath): boolean => mayContainPaths.test(`/${path}`) || yarnMap.test(`/${path}`);
  return filesIn(splitRecords(await listInWorktree(slot, paths))).filter((path) => {
    const stats = lstatSync(onDisk(slot.tree, path), { throwIfNoEntry: false });
    const users = stats?.isFile() && stats.mtimeMs > time && !isRepointed(path) && digestOf(checkout, path);
    return users && users !== digestOf(slot.tree, path);
  });
}
