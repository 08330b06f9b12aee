/** Finds a dead run's repository, which may have been moved, and clears what the run left half-written in it. */

import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { updateRefs } from "../../git/refs.ts";
import { mainCheckoutOf, openRepository, type Repository, storeOf } from "../../git/repository.ts";
import { pinRef, proposalRef, rawRef } from "../../proposal/refs.ts";
import type { RunRecord } from "../../workspace/record.ts";

export const repositoryAround = (cwd: string, env: Env): Promise<Repository | undefined> =>
  openRepository(cwd, env).catch(() => undefined);

/** A clone shares the history of the run's repository, but has neither the run's pin nor the same inode. */
async function isRepositoryOf(record: RunRecord, commonDir: string, env: Env): Promise<boolean> {
  if (!existsSync(commonDir)) return false;
  const [store, pin] = [storeOf(commonDir, env), pinRef(record.runId)];
  const has = async (name: string): Promise<boolean> => (await store.attempt(["cat-file", "-e", name])).status === 0;
  if (existsSync(join(commonDir, pin)) || (await has(pin))) return true;
  const { repositoryInode, baseline } = record;
  const isSame = repositoryInode ? statSync(commonDir).ino === repositoryInode : commonDir === record.commonDir;
  // The inode of a deleted repository is soon used again.
  return isSame && (!baseline?.pinned || has(baseline.pinned));
}

/** Returns the record with the paths that its repository has now: the recorded ones, or those of the one `here`. */
export async function locate(record: RunRecord, here: Repository | undefined, env: Env): Promise<RunRecord | null> {
  if (await isRepositoryOf(record, record.commonDir, env)) return record;
  if (!here || !(await isRepositoryOf(record, here.commonDir, env))) return null;
  const checkoutOf = (commonDir: string): string => mainCheckoutOf(commonDir) ?? commonDir;
  const [from, to] = [checkoutOf(record.commonDir), checkoutOf(here.commonDir)];
  const moved = (path: string): string => (isWithin(path, from) ? join(to, relative(from, path)) : path);
  const baseline = record.baseline && {
    ...record.baseline,
    submodules: record.baseline.submodules.map((one) => ({ ...one, commonDir: moved(one.commonDir) })),
  };
  return { ...record, commonDir: here.commonDir, root: moved(record.root), baseline };
}

/** Deletes the run's proposal if a power cut took some of its objects, so that it is made again. */
export async function removeTornProposal({ commonDir, runId, baseline }: RunRecord, env: Env): Promise<boolean> {
  const store = storeOf(commonDir, env);
  const ref = proposalRef(runId);
  const commit = await store.lookUp(["rev-parse", "--quiet", "--verify", ref]);
  const known = baseline?.pinned ? [`^${baseline.pinned}`] : [];
  if (!commit || (await store.attempt(["rev-list", "--objects", "--quiet", commit, ...known])).status === 0) {
    return false;
  }
  await updateRefs(store, new Map([ref, rawRef(runId)].map((name) => [name, null])));
  return true;
}
