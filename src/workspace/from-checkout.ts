import { rmSync, writeFileSync } from "node:fs";
import { inBackground, together } from "../base/concurrency.ts";
import { bytesOf, entryAt } from "../base/files.ts";
import type { Git } from "../git/git.ts";
import { coarseTimeMs, indexPaths, removeIndex, stageTree, staleChanges } from "../git/index-file.ts";
import { type GitPath, isIgnoreFile, joinRecords, onDisk, splitRecords } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { diffIndex } from "../git/trees.ts";
import { withholdingIn } from "./hidden-files.ts";
import { rawGit, stateOf, writingToSlot } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import type { Source } from "./source.ts";
import { surveyCheckout, throughIndexCopy } from "./survey.ts";

/** The result of comparing the last snapshot's raw index with the current checkout and the user's index. */
interface KnownFiles {
  /** Paths in the user's index whose files may differ from their entries. */
  suspects: GitPath[];
  /** Maps the suspects, and the paths that only the raw index has, to whether its entry matches the file on disk. */
  current: Map<GitPath, boolean>;
}

async function compareWithLastSnapshot(
  raw: Git,
  user: Git,
  tree: string,
  recent: readonly GitPath[],
): Promise<KnownFiles> {
  // Git only warns about a file that it has no permission to look at, and then treats it as unchanged.
  const [stale, differing] = await together([staleChanges(raw.failingOnWarnings()), diffIndex(user, tree)]);
  const current = new Map(differing.flatMap(({ path, before }) => (before ? [[path, true]] : [])));
  const suspects = new Set(differing.flatMap(({ path, after }) => (after ? [path] : [])));
  for (const path of [...stale.map(({ path }) => path), ...recent]) {
    if (!current.has(path)) suspects.add(path);
    current.set(path, false);
  }
  return { suspects: [...suspects], current };
}

/**
 * Captures the staged, unstaged and untracked files of the repository `at`. The slot keeps a raw index with the object
 * id of each file's exact bytes. Files that have the same id in the user's index are not checked again.
 */
export async function fromCheckout(repository: Repository, slot: Slot, at: GitPath): Promise<Source> {
  const { root } = repository;
  const [rawIndex, notes] = [stateOf(slot, at, "checkout.index"), stateOf(slot, at, "checkout.notes")];
  const git = writingToSlot(throughIndexCopy(repository, stateOf(slot, at, "baseline.index")), slot, at);
  // For a file above this threshold, git writes a copy before it notices that it already has the blob.
  const raw = rawGit(slot).over(root, rawIndex).setting("core.bigFileThreshold", "1024g");
  const startedAt = Date.now();

  // The notes hold the raw index's tree, and the files that had changed just before they were indexed.
  let [lastTree, ...lastRecent] = entryAt(rawIndex) ? splitRecords(bytesOf(notes)) : [];
  rmSync(notes, { force: true });
  const startOver = async (): Promise<KnownFiles> => {
    lastTree = undefined;
    removeIndex(rawIndex);
    return { suspects: await indexPaths(git), current: new Map() };
  };
  // The last tree may refer to objects that the user has pruned since.
  const comparing = inBackground(
    lastTree ? compareWithLastSnapshot(raw, git, lastTree, lastRecent).catch(startOver) : startOver(),
  );
  const suspects = comparing.then(({ suspects }) => suspects);
  const { staging, files, submodules, ignoreFiles, withheld, ...rest } = await surveyCheckout(
    repository,
    git,
    suspects,
    withholdingIn(repository, slot, at),
  );

  const { current } = await comparing;
  const add = [...files].filter((path) => !current.get(path));
  // Git can miss a second change to a file that had just changed, so its entry is removed and added again.
  const remove = [...current.keys()].filter((path) => !files.has(path)).concat(lastTree ? lastRecent : [], withheld);
  const [tree, rawTree] = await together([
    stageTree(git, staging),
    lastTree && add.length + remove.length === 0 ? lastTree : stageTree(raw, { add, remove }),
  ]);
  const listObjects = ["rev-list", "--objects", "--quiet", rawTree, `^${tree}`];
  if (lastTree && rawTree !== tree && (await raw.attempt(listObjects)).status !== 0) {
    return fromCheckout(repository, slot, at);
  }
  const isRecent = (path: GitPath): boolean => (entryAt(onDisk(root, path))?.ctimeMs ?? 0) > startedAt - coarseTimeMs;
  writeFileSync(notes, joinRecords([rawTree, ...staging.add.filter(isRecent)]));

  const gone = new Set(staging.remove);
  const rules = [...ignoreFiles.filter((path) => !gone.has(path)), ...staging.add.filter(isIgnoreFile)];
  return {
    git,
    tree,
    rawTree,
    ignoreFiles: [...new Set(rules)],
    gitlinks: submodules.map((path) => ({ path })),
    ...rest,
  };
}
