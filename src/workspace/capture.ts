import { chmodSync, constants } from "node:fs";
import { together } from "../base/concurrency.ts";
import { canAccess, entryAt } from "../base/files.ts";
import type { Git } from "../git/git.ts";
import {
  copyIndex,
  ignoredAmong,
  indexPaths,
  isStorable,
  staleChanges,
  storeFiles,
  untrackedPaths,
} from "../git/index-file.ts";
import { ancestorsOf, type GitPath, joinPaths, liesBelow, onDisk, pathFrom, textOf, top } from "../git/paths.ts";
import { type Change, diffTrees, fileMode, sameEntry, setEntries } from "../git/trees.ts";
import { deniedReason } from "../permissions/rules.ts";
import { deniedTest } from "./denied-files.ts";
import { isRealFolder } from "./folders.ts";
import { hiddenReason, hiddenTest } from "./hidden-files.ts";
import { normalGit, rawGit, withScratchIndex, worktreeGit } from "./private-git.ts";
import { isSafeToList, longestPath, makeReadable } from "./readable.ts";
import type { Baseline } from "./record.ts";
import { removeGitLeftovers, withRoom } from "./room.ts";
import type { Slot } from "./slot.ts";
import { ownerOf } from "./submodules.ts";
import type { LeftOut } from "./survey.ts";

export interface Capture {
  /** The files that differ from the baseline, compared as the bytes that are on disk. */
  changes: Change[];
  leftOut: LeftOut[];
}

/**
 * Lists untracked files, including those in repositories that the agent created (`nested` are the ones found so far).
 * Git enters a nested repository only when the index has an entry in it, so each gets a placeholder.
 */
async function newFiles(git: Git, anyOid: string, nested: readonly string[] = []): Promise<GitPath[]> {
  const entered = new Set(nested);
  const placeholder = { mode: fileMode, oid: anyOid };
  await setEntries(
    git,
    nested.map((folder) => [`${folder}.proffer-placeholder` as GitPath, placeholder]),
  );
  const paths = await untrackedPaths(git);
  const found = paths.filter((path) => path.endsWith("/"));
  return found.every((folder) => entered.has(folder)) ? paths : newFiles(git, anyOid, [...nested, ...found]);
}

export async function withoutIgnoredAtStart(slot: Slot, at: GitPath, paths: GitPath[]): Promise<GitPath[]> {
  const git = (at === top ? rawGit(slot) : normalGit(slot, at)).over(
    slot.path("rules", textOf(at)),
    slot.path("none.index"),
  );
  const ignored = await ignoredAmong(
    git,
    paths.map((path) => pathFrom(at, path)),
  );
  return paths.filter((path) => !ignored.has(pathFrom(at, path)));
}

/** Lists the new files in submodules. Only the submodule's own ignore rules apply, not those of its parent. */
async function newInSubmodules(slot: Slot, baseline: Baseline, git: Git): Promise<GitPath[]> {
  const present = baseline.submodules.filter(({ path }) => isRealFolder(slot.tree, path));
  if (present.length === 0) return [];
  const known = new Set(await indexPaths(git));
  const lists = present.map(async ({ path: at }) => {
    const inside = withScratchIndex(normalGit(slot, at), slot, at);
    const paths = (await newFiles(inside, baseline.rawTree)).map((path) => joinPaths(at, path));
    const own = paths.filter(
      (path) => !known.has(path) && path.length <= longestPath(slot) && ownerOf(baseline, path) === at,
    );
    return withoutIgnoredAtStart(slot, at, own);
  });
  return (await together(lists)).flat();
}

/** The baseline's files that may have changed, and the new ones that no rule ignores. */
async function listChanges(slot: Slot, baseline: Baseline): Promise<{ stale: Change[]; found: GitPath[] }> {
  const fits = (path: GitPath): boolean => path.length <= longestPath(slot);
  copyIndex(slot.path("tree.index"), slot.path("capture.index"));
  const filled = worktreeGit(slot);
  const git = rawGit(slot).over(slot.tree, slot.path("capture.index"));
  const inTop = async (nested?: string[]): Promise<GitPath[]> => {
    const paths = await newFiles(git, baseline.rawTree, nested);
    return withoutIgnoredAtStart(
      slot,
      top,
      paths.filter((path) => fits(path) && ownerOf(baseline, path) === top),
    );
  };
  const [stale, own, inner] = await together([staleChanges(filled), inTop(), newInSubmodules(slot, baseline, filled)]);
  // Git does not list a repository that stands where the index has a file.
  const hidden = stale.filter(({ path, after }) => !after && entryAt(onDisk(slot.tree, `${path}/.git`)));
  return { stale, found: (hidden.length > 0 ? await inTop(hidden.map(({ path }) => `${path}/`)) : own).concat(inner) };
}

/** Takes out the changes that a permission rule denies, and new files that would replace a folder with a denied file. */
async function withoutDenied(
  slot: Slot,
  { tree, rawTree }: Baseline,
  { stale, found }: { stale: Change[]; found: GitPath[] },
): Promise<{ stale: Change[]; found: GitPath[]; denied: GitPath[] }> {
  const isDenied = deniedTest(slot, "edit");
  if (!isDenied) return { stale, found, denied: [] };
  const git = rawGit(slot);
  const kept = stale.filter(({ path }) => isDenied(path));
  // Only the normalised tree has the files that were withheld.
  const differing = found.length > 0 && tree !== rawTree ? await diffTrees(git, rawTree, tree) : [];
  const withheld = differing.filter(({ path, before }) => !before && isDenied(path));
  const folders = new Set([...kept, ...withheld].flatMap(({ path }) => ancestorsOf(path)));
  const refused = new Set(found.filter((path) => folders.has(path) || isDenied(path)));
  return {
    stale: stale.filter(({ path }) => !isDenied(path)),
    found: found.filter((path) => !refused.has(path)),
    denied: [...(await reallyChanged(slot, kept)), ...refused],
  };
}

/** Git also lists a file that was only touched. */
async function reallyChanged(slot: Slot, stale: readonly Change[]): Promise<GitPath[]> {
  const readable = stale.filter(({ path, after }) => after && canAccess(onDisk(slot.tree, path), constants.R_OK));
  const paths = readable.map(({ path }) => path);
  const stored = await storeFiles(withScratchIndex(rawGit(slot), slot, top), paths);
  return stale.filter(({ path, before }) => !sameEntry(before, stored.get(path) ?? null)).map(({ path }) => path);
}

/** Finds the worktree's changes. Nothing may be running in it. Files in `written` are reported if they are left out. */
export function captureChanges(slot: Slot, baseline: Baseline, written: Iterable<GitPath>): Promise<Capture> {
  return withRoom(slot, [], () => capture(slot, baseline, written));
}

/** Each peek stores the changed files again, which would hold up the work and fill the disk if they were many or large. */
const maxPeek = { files: 5000, bytes: 32 * 1024 * 1024 };

/** Like `captureChanges` for work that goes on, so it deletes no socket and fixes no mode. It fails where it would have to. */
export async function peekAtChanges(slot: Slot, baseline: Baseline): Promise<Change[]> {
  if (!(await isSafeToList(slot))) throw new Error("The worktree cannot be listed as it is.");
  return (await capture(slot, baseline, [], true)).changes;
}

async function capture(slot: Slot, baseline: Baseline, written: Iterable<GitPath>, isPeek = false): Promise<Capture> {
  removeGitLeftovers(slot);
  const tooLong = isPeek ? [] : await makeReadable(slot);
  const { stale, found, denied } = await withoutDenied(slot, baseline, await listChanges(slot, baseline));
  const filledIn = baseline.emptySubmodules.filter((folder) => found.some((path) => liesBelow(path, folder)));
  const hasRepository = (path: GitPath): boolean => !filledIn.some((folder) => liesBelow(path, folder));
  const isHidden = hiddenTest(slot);
  const added = found.filter((path) => hasRepository(path) && !isHidden(path));

  const present = [
    ...stale.filter(({ after }) => after).map(({ path }) => path),
    ...added.filter((path) => !path.endsWith("/")),
  ];
  let bytes = 0;
  for (const file of present.map((path) => onDisk(slot.tree, path))) {
    const entry = entryAt(file);
    bytes += entry?.size ?? 0;
    if (isPeek && (bytes > maxPeek.bytes || present.length > maxPeek.files)) throw new Error("Too much has changed.");
    if (!isPeek && entry?.isFile() && !(entry.mode & 0o400)) chmodSync(file, entry.mode | 0o400);
  }
  // Git skips other names that it refuses, but it aborts on a `.gitmodules` that is not a regular file.
  const storable = present.filter(
    (path) => !/(^|\/)\.gitmodules(\/|$)/i.test(path) || entryAt(onDisk(slot.tree, path))?.isFile(),
  );
  const stored = await storeFiles(withScratchIndex(rawGit(slot), slot, top), storable);
  const changes = [...stale, ...added.map((path) => ({ path, before: null }))]
    .map(({ path, before }) => ({ path, before, after: stored.get(path) ?? null }))
    .filter(({ before, after }) => !sameEntry(before, after))
    .sort((one, other) => (one.path < other.path ? -1 : 1));

  const listed = new Set([...present, ...found, ...denied]);
  const unseen = [...written].filter(
    (path) =>
      !listed.has(path) && path.length <= longestPath(slot) && hasRepository(path) && isStorable(slot.tree, path),
  );
  const filled = worktreeGit(slot);
  const tracked = new Set(unseen.length > 0 ? await indexPaths(filled) : []);
  const leftOut = [
    ...tooLong.map((path) => ({
      path: `${path.slice(0, 100)}...${path.slice(-40)}` as GitPath,
      reason: "its path is too long",
    })),
    ...added.filter((path) => !stored.has(path)).map((path) => ({ path, reason: "git cannot store this name" })),
    ...denied.map((path) => ({ path, reason: deniedReason })),
    ...found.filter(isHidden).map((path) => ({ path, reason: hiddenReason })),
    ...unseen.filter((path) => !tracked.has(path)).map((path) => ({ path, reason: "ignored" })),
    ...filledIn.map((path) => ({ path, reason: "files in a submodule that you have not checked out" })),
  ];
  return { changes, leftOut };
}
