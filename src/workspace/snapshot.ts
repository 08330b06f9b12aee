import { channel } from "node:diagnostics_channel";
import { writeFileSync } from "node:fs";
import { setImmediate as afterIo, setTimeout as sleep } from "node:timers/promises";
import { inBackground, together } from "../base/concurrency.ts";
import { isDiskFull, messageOf, ProfferError } from "../base/errors.ts";
import { bytesOf, removeTree } from "../base/files.ts";
import { editTree } from "../git/edit-tree.ts";
import { unlessInterrupted } from "../git/git.ts";
import { writeTree } from "../git/index-file.ts";
import { type GitPath, joinPaths, top } from "../git/paths.ts";
import { isPartialClone, type Repository, refuseUnfinishedOperation, resolveCommit } from "../git/repository.ts";
import { commitTree, type Entry, gitlinkMode, setEntries, treeMode } from "../git/trees.ts";
import { clearWorktree } from "./clear.ts";
import { fromCheckout } from "./from-checkout.ts";
import { fromCommit } from "./from-commit.ts";
import { rawGit, writeHostGitDirs } from "./private-git.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";
import type { Source } from "./source.ts";
import { openSubmodule } from "./submodules.ts";
import type { IgnoredRules, LeftOut } from "./survey.ts";
import type { Swept } from "./sweep.ts";

/** Objects pile up in a pooled slot, so it starts afresh after this many snapshots. */
const snapshotsPerStore = 32;
const longSnapshotMs = 100;
/** The wait for a request goes in steps, so that the time for putting its first message together counts as only one. */
const requestDue = { steps: 6, ms: 5 };

export const baselineMessage = "Uncommitted work at the start of a proffer run\n";

/** Starting a process holds up this thread, so what can wait lets the request that follows a snapshot go out. */
export async function afterFirstRequest(): Promise<void> {
  const requests = channel("http.client.request.start");
  let onRequest = (): void => {};
  const requested = new Promise<boolean>((resolve) => {
    onRequest = () => resolve(true);
  });
  requests.subscribe(onRequest);
  for (let step = 0; step < requestDue.steps; step++) if (await Promise.race([requested, sleep(requestDue.ms)])) break;
  requests.unsubscribe(onRequest);
  // A connection on loopback opens in one turn of the event loop, and takes the request in the next.
  await afterIo();
  await afterIo();
}

/** One repository of the checkout: the top one, or a submodule. */
export interface Part {
  at: GitPath;
  repository: Repository;
  pinned: string | null;
  commit: string;
  tree: string;
  /** Its own files as they are on disk, without those of submodules. */
  rawTree: string;
}

interface Captured {
  baseline: Baseline;
  /** The top repository comes first. */
  parts: Part[];
  ignoreFiles: GitPath[];
  ignoredRules: IgnoredRules[];
  leftOut: LeftOut[];
}

export interface Snapshot extends Captured {
  /** Settles when the slot's worktree, which was cleared meanwhile, can be filled. */
  cleared: Promise<Swept | null>;
}

export function resetStoreIfOverused(slot: Slot): void {
  const uses = Number(bytesOf(slot.path("uses")).toString());
  const worn = !(uses < snapshotsPerStore);
  if (worn) for (const name of ["objects", "checkout.index", "submodules"]) removeTree(slot.path(name));
  writeFileSync(slot.path("uses"), String(worn ? 1 : uses + 1));
}

/** Points the gitlinks at the submodules' baselines, and puts the submodules' files into the raw tree. */
async function graft(
  slot: Slot,
  source: Source,
  inner: ReadonlyArray<{ path: GitPath; snapshot: Captured }>,
): Promise<Pick<Source, "tree" | "rawTree">> {
  if (inner.length === 0) return source;
  const git = rawGit(slot);
  const links = inner.map(({ path, snapshot }): [GitPath, Entry] => [
    path,
    { mode: gitlinkMode, oid: snapshot.baseline.commit },
  ]);
  const folders = inner.map(({ path, snapshot }): [GitPath, Entry] => [
    path,
    { mode: treeMode, oid: snapshot.baseline.rawTree },
  ]);
  const [tree, rawTree] = await together([
    setEntries(source.git, links).then(() => writeTree(source.git)),
    editTree(git, source.rawTree, folders),
  ]);
  return { tree, rawTree };
}

/** The snapshot of the submodule at `path` in `parent`, or why there is none. */
async function snapshotInner(
  parent: Repository,
  slot: Slot,
  at: GitPath,
  { path, commit }: Source["gitlinks"][number],
): Promise<Captured | string> {
  const submodule = await openSubmodule(parent, path);
  if (!submodule) return "a submodule that is not checked out: run `git submodule update --init`";
  if (!commit) refuseUnfinishedOperation(submodule);
  else if ((await submodule.git.lookUp(["cat-file", "-e", commit])) === null) {
    return `a submodule that lacks the commit ${commit}: run \`git fetch\` in it`;
  }
  writeHostGitDirs(slot, submodule, joinPaths(at, path));
  return snapshotOf(submodule, slot, joinPaths(at, path), commit);
}

/** The paths in the result are from the top of the checkout. */
export async function snapshotOf(repository: Repository, slot: Slot, at: GitPath, base?: string): Promise<Captured> {
  const pinned = base ?? repository.head;
  const [source, pinnedTree] = await together([
    base ? fromCommit(repository, slot, at, base) : fromCheckout(repository, slot, at),
    pinned ? rawGit(slot).text(["rev-parse", `${pinned}^{tree}`]) : "",
  ]);
  const results = await together(
    source.gitlinks.map(async (link) => ({
      path: link.path,
      snapshot: await snapshotInner(repository, slot, at, link),
    })),
  );
  const inner = results.flatMap(({ path, snapshot }) => (typeof snapshot === "string" ? [] : [{ path, snapshot }]));
  const empty = results.flatMap(({ path, snapshot: reason }) => (typeof reason === "string" ? [{ path, reason }] : []));
  const { tree, rawTree } = await graft(slot, source, inner);
  const clean = tree === pinnedTree && pinned;
  const commit = clean || (await commitTree(rawGit(slot), tree, pinned, baselineMessage));

  const fromTop = (path: GitPath): GitPath => joinPaths(at, path);
  const all = <T>(own: T[], of: (snapshot: Captured) => T[]): T[] =>
    own.concat(inner.flatMap(({ snapshot }) => of(snapshot)));
  const { commonDir } = repository;
  const self =
    at && pinned ? [{ path: at, commonDir, partialClone: isPartialClone(repository), pinned, commit, tree }] : [];
  const emptyPaths = empty.map(({ path }) => fromTop(path));
  const leftOut = [...source.leftOut, ...empty].map(({ path, reason }) => ({ path: fromTop(path), reason }));
  const ignoredRules = source.ignoredRules.map(({ path, bytes }) => ({ path: fromTop(path), bytes }));
  return {
    baseline: {
      ...{ pinned, commit, tree, rawTree },
      submodules: all(self, ({ baseline }) => baseline.submodules),
      emptySubmodules: all(emptyPaths, ({ baseline }) => baseline.emptySubmodules),
    },
    parts: all([{ at, repository, pinned, commit, tree, rawTree: source.rawTree }], ({ parts }) => parts),
    ignoreFiles: all(source.ignoreFiles.map(fromTop), ({ ignoreFiles }) => ignoreFiles),
    ignoredRules: all(ignoredRules, (snapshot) => snapshot.ignoredRules),
    leftOut: all(leftOut, (snapshot) => snapshot.leftOut),
  };
}

/**
 * Captures HEAD and the files around it into the object folder of a slot that was just claimed, or with `base` that
 * revision alone. It writes nothing in the user's repository.
 */
export async function takeSnapshot(
  repository: Repository,
  slot: Slot,
  base?: string,
  { precedesRequest = true } = {},
): Promise<Snapshot> {
  let cleared: Snapshot["cleared"] = Promise.resolve(null);
  try {
    const commit = base === undefined ? base : await resolveCommit(repository, base);
    resetStoreIfOverused(slot);
    writeHostGitDirs(slot, repository, top);
    const capturing = snapshotOf(repository, slot, top, commit);
    // A long snapshot overlaps with the clearing. A short one, and the request that waits for it, go first.
    const turn = precedesRequest
      ? Promise.race([sleep(longSnapshotMs), Promise.allSettled([capturing]).then(afterFirstRequest)])
      : Promise.resolve();
    cleared = inBackground(turn.then(() => clearWorktree(slot, repository, commit ?? repository.head)));
    return { ...(await capturing), cleared };
  } catch (error) {
    await Promise.allSettled([cleared]);
    // Neither a git that was killed nor a full disk is a fault of the user's set-up.
    unlessInterrupted(error);
    if (isDiskFull(error)) throw error;
    const hint = /filter/.test(messageOf(error))
      ? "Install or fix that filter (see `git config --get-regexp ^filter`), then run proffer again."
      : "Check that `git status` and `git add --dry-run .` work here, then run proffer again.";
    const message = `Cannot take a snapshot of ${repository.root}: ${messageOf(error)}`;
    throw new ProfferError("usage", message, hint, { cause: error });
  }
}
