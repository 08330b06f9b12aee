/** Reads stored sessions for the commands. */
import { existsSync } from "node:fs";
import { openRepository, storeOf } from "../git/repository.ts";
import { patchOf } from "../proposal/diff.ts";
import { sessionPage } from "../sessions/page.ts";
import { lastProposal } from "../sessions/proposal-history.ts";
import { branchTo, readRecords } from "../sessions/reader.ts";
import type { SessionRecord } from "../sessions/records.ts";
import { listSessions, type SessionInfo } from "../sessions/store.ts";
import type { Context } from "../settings/context.ts";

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
