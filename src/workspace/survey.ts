import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { dirname, join } from "node:path";
import { together } from "../base/concurrency.ts";
import { bytesOf, canAccess, entryAt } from "../base/files.ts";
import type { Git } from "../git/git.ts";
import {
  copyIndex,
  ignoredAmong,
  isStorable,
  type Staging,
  staleEntries,
  untrackedPaths,
  updateIndex,
} from "../git/index-file.ts";
import { type GitPath, isIgnoreFile, onDisk } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { gitlinkMode, setEntries } from "../git/trees.ts";
import { isRealFolder } from "./folders.ts";
import { isAmong, type Withholding, withholdingIn } from "./hidden-files.ts";
import { installedAround, installedReason } from "./installed.ts";

const maxUntrackedBytes = 100 * 1024 * 1024;
/** With more paths than this, git checks every file faster than Node checks just those. */
const maxPathsToStat = 300;

export interface LeftOut {
  path: GitPath;
  reason: string;
}

/** A `.gitignore` that is itself ignored. It is not part of the baseline, but its rules apply. */
export interface IgnoredRules {
  path: GitPath;
  bytes: Buffer;
}

export interface CheckoutSurvey {
  /** The additions and removals that make the index match the checkout. */
  staging: Staging;
  /** The suspects and untracked files that are on disk and belong in a baseline. */
  files: Set<GitPath>;
  /** The gitlinks that have a folder, even an empty one. */
  submodules: GitPath[];
  /** The index's `.gitignore` files. */
  ignoreFiles: GitPath[];
  ignoredRules: IgnoredRules[];
  leftOut: LeftOut[];
  /** The hidden paths that the user's index has. The worktree gets none of them. */
  withheld: GitPath[];
}

function reasonToLeaveOut(root: string, path: GitPath): string | undefined {
  if (path.endsWith("/")) return "a nested repository";
  const file = onDisk(root, path);
  const entry = entryAt(file);
  if (!entry?.isFile()) return undefined;
  if (entry.size > maxUntrackedBytes) return "untracked and over 100 MB";
  return canAccess(file, constants.R_OK) ? undefined : "not readable";
}

/** The entries of an index that need more than a comparison of ids. */
interface SpecialEntries {
  /** Entries that are outside a sparse checkout, or hidden. The lists after `withheld` leave them out. */
  absent: Set<GitPath>;
  withheld: GitPath[];
  skipped: GitPath[];
  assumed: GitPath[];
  gitlinks: GitPath[];
  /** Unmerged entries, and empty ones, which may come from `git add --intent-to-add`. */
  unfinished: GitPath[];
  ignoreFiles: GitPath[];
}

async function specialEntries(
  git: Git,
  { root, objectFormat }: Repository,
  hidden: Withholding,
): Promise<SpecialEntries> {
  // "TAG MODE OID STAGE\tPATH": the tag is S for skip-worktree, and in lower case for assume-unchanged.
  const listing = `\0${(await git.bytes(["ls-files", "-z", "--stage", "-v"])).toString("latin1")}`;
  const emptyBlob = createHash(objectFormat).update("blob 0\0").digest("hex");
  // Nearly all entries are plain files, so a large index is searched only once for the others.
  const unusual =
    listing.match(new RegExp(`\0(?:[^H]|H ${gitlinkMode}|H \\d+ ${emptyBlob})[^\0]*`, "g"))?.join("") ?? "";
  const matching = (start: string, entries = unusual): GitPath[] =>
    [...entries.matchAll(new RegExp(`\0(?=${start})[^\t]*\t([^\0]*)`, "g"))].map(([, path]) => path as GitPath);
  const ignoreEntries = [...listing.matchAll(/\.gitignore(?=\0)/g)].map(({ index, 0: name }) =>
    listing.slice(listing.lastIndexOf("\0", index), index + name.length),
  );
  const skipped = matching("[Ss]");
  const withheld = hidden.isEmpty ? [] : [...new Set(matching("", listing).filter(hidden.has))];
  const absent = new Set([...skipped.filter((path) => !entryAt(onDisk(root, path))), ...withheld]);
  const present = (path: GitPath): boolean => !absent.has(path);
  return {
    absent,
    withheld,
    skipped: skipped.filter(present),
    assumed: matching("[a-z]").filter(present),
    gitlinks: matching(`. ${gitlinkMode}`).filter(present),
    unfinished: matching(`[Mm]|. \\d+ ${emptyBlob}`).filter(present),
    ignoreFiles: matching("", ignoreEntries.join("")).filter(isIgnoreFile).filter(present),
  };
}

/**
 * Gives the hidden entries of the index their content in HEAD, and marks them as outside a sparse checkout. A proposal
 * then neither deletes a committed store nor holds what the user has changed or staged in it.
 */
async function withhold(git: Git, { head }: Repository, paths: GitPath[]): Promise<void> {
  if (paths.length === 0) return;
  const inIndex = new Set(paths);
  const lines = head ? await git.records(["ls-tree", "-r", "-z", head]) : [];
  // "MODE TYPE OID\tPATH"
  const committed = lines.flatMap((line) => {
    const [mode = "", , oid = ""] = line.split(/[ \t]/, 3);
    const path = line.slice(line.indexOf("\t") + 1) as GitPath;
    return inIndex.has(path) ? [[path, { mode, oid }] as const] : [];
  });
  await updateIndex(git, ["--force-remove"], paths);
  await setEntries(git, committed);
  await updateIndex(
    git,
    ["--skip-worktree"],
    committed.map(([path]) => path),
  );
}

/** Works like `staleEntries`, for these paths only. It may list unchanged files, which `update-index` skips. */
function stagingFor(root: string, paths: readonly GitPath[]): Staging {
  const isThere = (path: GitPath): boolean => isRealFolder(root, dirname(path) as GitPath) && isStorable(root, path);
  const add = new Set(paths.filter(isThere));
  return { add: [...add], remove: paths.filter((path) => !add.has(path)) };
}

/** Lists untracked files and ignored `.gitignore`s in one walk. A command-line pattern overrides the user's rules. */
export async function otherFiles(
  git: Git,
  hidden: Withholding,
): Promise<{ untracked: GitPath[]; ignoredRules: IgnoredRules[] }> {
  const listed = await untrackedPaths(git, ["--exclude=!.gitignore"]);
  const ignored = await ignoredAmong(
    git,
    listed.filter((path) => path.includes(".gitignore")),
  );
  const ignoredRules = [...ignored]
    .filter((path) => isIgnoreFile(path) && !hidden.has(path))
    .filter((path) => entryAt(onDisk(git.cwd, path))?.isFile() && !reasonToLeaveOut(git.cwd, path))
    .map((path) => ({ path, bytes: bytesOf(onDisk(git.cwd, path)) }));
  return { untracked: listed.filter((path) => !ignored.has(path)), ignoredRules };
}

/** Copies the user's index to `indexFile`, and returns a git for the user's repository that uses the copy. */
export function throughIndexCopy({ git, root, gitDir }: Repository, indexFile: string): Git {
  copyIndex(join(gitDir, "index"), indexFile);
  return git.over(root, indexFile).with({ GIT_DIR: gitDir });
}

/**
 * Compares the checkout with an index copy from `throughIndexCopy`, which may run the user's clean filters. `suspects`
 * are the paths whose files may differ from their entries. The caller guarantees that all others match.
 */
export async function surveyCheckout(
  repository: Repository,
  git: Git,
  suspects: Promise<GitPath[]>,
  hidden = withholdingIn(repository),
): Promise<CheckoutSurvey> {
  const { root } = repository;
  const [special, { untracked, ignoredRules }, given] = await together([
    specialEntries(git, repository, hidden),
    otherFiles(git, hidden),
    suspects,
  ]);
  const { gitlinks, ignoreFiles, withheld } = special;
  await withhold(git, repository, withheld);
  // Either flag makes git ignore changes to the file.
  await updateIndex(git, ["--no-assume-unchanged"], special.assumed);
  await updateIndex(git, ["--no-skip-worktree"], special.skipped);
  const files = new Set([...given, ...special.unfinished]);
  for (const path of [...special.absent, ...gitlinks]) files.delete(path);
  const staging = files.size > maxPathsToStat ? await staleEntries(git) : stagingFor(root, [...files]);

  const leftOut: LeftOut[] = hidden.explain(withheld, true);
  const installed = await installedAround(git, untracked);
  leftOut.push(...installed.map((path) => ({ path, reason: installedReason })));
  const others = untracked.filter((path) => !isAmong(installed, path));
  const told = new Set(leftOut.map(({ path }) => path));
  leftOut.push(...hidden.explain(others.filter(hidden.has), false).filter(({ path }) => !told.has(path)));
  for (const path of others.filter((one) => !hidden.has(one))) {
    const reason = reasonToLeaveOut(root, path);
    if (reason) leftOut.push({ path, reason });
    else staging.add.push(path);
  }
  const submodules = gitlinks.filter((path) => isRealFolder(root, path));
  const replaced = stagingFor(
    root,
    gitlinks.filter((path) => !submodules.includes(path)),
  );
  staging.add.push(...replaced.add);
  staging.remove.push(...replaced.remove);
  for (const path of staging.remove) files.delete(path);
  for (const path of staging.add) files.add(path);
  return { staging, files, submodules, ignoreFiles, ignoredRules, leftOut, withheld };
}
