import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { bytesOf, namesIn, removeTree } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { pushRecordsOf } from "../forge/branch.ts";
import type { Git } from "../git/git.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import { storeOf } from "../git/repository.ts";
import { appliedPrefix, checkpointRef, proposalRef } from "../proposal/refs.ts";
import { agentStoresFolder } from "../sandbox/hidden.ts";
import { prunePrompts } from "../sessions/prompt-history.ts";
import { listSessions, type SessionInfo } from "../sessions/store.ts";
import type { Context } from "../settings/context.ts";

/** Finds the commits that a session names. It searches the raw text, so that a damaged session keeps its files too. */
function checkpointsIn({ path }: SessionInfo): Set<string> {
  return new Set(
    bytesOf(path)
      .toString("latin1")
      .match(/(?<="commit":")\w+/g),
  );
}

/** Deletes a session's refs. A checkpoint that a fork started with becomes that fork's. */
async function dropRefs(git: Git, id: string, forks: ReadonlyMap<string, Set<string>>): Promise<void> {
  const refs = await readRefs(git, [checkpointRef(id), pushRecordsOf(id)]);
  const updates = new Map<string, string | null>([...refs.keys()].map((ref) => [ref, null]));
  for (const [ref, commit] of refs) {
    const [fork] = (ref.startsWith(checkpointRef(id)) && [...forks].find(([, named]) => named.has(commit))) || [];
    if (!fork) continue;
    const [name, raw] = [checkpointRef(`${fork}/${commit}`), refs.get(`${ref}.raw`)];
    updates.set(name, commit);
    if (raw) updates.set(`${name}.raw`, raw);
  }
  // Once its proposal is dropped, the mark of an apply is kept only for a checkpoint.
  const kept = new Set(updates.values());
  const gone = new Set([...refs.values()].filter((commit) => !kept.has(commit)));
  const others = await readRefs(git, [appliedPrefix, proposalRef("")]);
  for (const [ref, commit] of others) {
    const runId = ref.startsWith(appliedPrefix) && ref.split("/").at(-2);
    if (runId && gone.has(commit) && !others.has(proposalRef(runId))) updates.set(ref, null);
  }
  await updateRefs(git, updates);
}

/** Removes sessions older than `sessionDays`, their checkpoints, their packages and old prompts, but no proposal. Returns the ids. */
export async function pruneSessions({ env, folders, settings: { sessionDays } }: Context): Promise<string[]> {
  if (!sessionDays) return [];
  const before = Date.now() - sessionDays * 86_400_000;
  prunePrompts(folders, before);
  const all = listSessions(folders.data);
  const old = all.filter(({ updated }) => Date.parse(updated) < before);
  if (old.length === 0) return [];
  const forks = new Map(all.flatMap((one) => (one.forked_from ? [[one.id, checkpointsIn(one)]] : [])));
  const pruned: string[] = [];
  for (const { id, path, common_dir } of old) {
    const lock = await Lock.take(path, env);
    if (!lock) continue;
    try {
      forks.delete(id);
      if (common_dir && existsSync(common_dir)) await dropRefs(storeOf(common_dir, env), id, forks);
      // The session's title, exported page and subagents' conversations are files beside it.
      const beside = namesIn(dirname(path)).filter((name) => name.startsWith(`${id}.`) && name !== basename(path));
      for (const name of [...beside, basename(path)]) removeTree(join(dirname(path), name));
      for (const folder of [join(folders.data, "caches"), agentStoresFolder(folders.data)])
        for (const name of namesIn(folder).filter((one) => one.endsWith(`-${id}`))) removeTree(join(folder, name));
      pruned.push(id);
    } finally {
      lock.release();
    }
  }
  return pruned;
}
