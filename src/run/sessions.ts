/** What the commands do with stored sessions. Only pruning writes. */
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { namesIn, removeTree } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { recordsOf } from "../forge/branch.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import { openRepository, storeOf } from "../git/repository.ts";
import { patchOf } from "../proposal/diff.ts";
import { checkpointRef } from "../proposal/refs.ts";
import { sessionPage } from "../sessions/page.ts";
import { branchTo, readRecords } from "../sessions/reader.ts";
import type { SessionRecord } from "../sessions/records.ts";
import { listSessions, type SessionInfo } from "../sessions/store.ts";
import type { Context } from "./context.ts";
import { lastProposal } from "./inheritance.ts";
import { prunePrompts } from "./prompt-history.ts";

const maxPageDiffBytes = 8 * 1024 * 1024;

export async function projectSessions({
  cwd,
  env,
  folders,
}: Context): Promise<{ project: string; sessions: SessionInfo[] }> {
  const repository = await openRepository(cwd, env);
  return { project: repository.project, sessions: listSessions(folders.data, repository) };
}

async function diffOf(
  { common_dir }: SessionInfo,
  branch: readonly SessionRecord[],
  { env }: Context,
): Promise<string> {
  if (!common_dir || !existsSync(common_dir)) return "The repository is no longer where it was.";
  const git = storeOf(common_dir, env);
  const proposal = await lastProposal(git, branch);
  if (!proposal) return "The session has no proposal.";
  const patch = await patchOf(git, proposal.commit, maxPageDiffBytes);
  return patch?.toString() ?? `The diff is over 8 MB. Read it with: git show ${proposal.ref}`;
}

export async function exportSession(info: SessionInfo, context: Context): Promise<string> {
  const branch = branchTo(await readRecords(info.path));
  return sessionPage(info, branch, await diffOf(info, branch, context));
}

/** Removes sessions older than `sessionDays`, their checkpoints and old typed prompts. Their proposals stay. Returns their ids. */
export async function pruneSessions({ env, folders, settings: { sessionDays } }: Context): Promise<string[]> {
  if (!sessionDays) return [];
  const before = Date.now() - sessionDays * 86_400_000;
  prunePrompts(folders, before);
  const pruned: string[] = [];
  for (const { id, path, updated, common_dir } of listSessions(folders.data)) {
    const lock = Date.parse(updated) < before && (await Lock.take(path, env));
    if (!lock) continue;
    try {
      if (common_dir && existsSync(common_dir)) {
        const git = storeOf(common_dir, env);
        const refs = await readRefs(git, [checkpointRef(id), recordsOf(id)]);
        await updateRefs(git, new Map([...refs.keys()].map((ref) => [ref, null])));
      }
      // Its name, its exported page and its subagents' conversations lie beside it.
      const beside = namesIn(dirname(path)).filter((name) => name.startsWith(`${id}.`) && name !== basename(path));
      for (const name of [...beside, basename(path)]) removeTree(join(dirname(path), name));
      pruned.push(id);
    } finally {
      lock.release();
    }
  }
  return pruned;
}
