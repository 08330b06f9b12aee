import { join } from "node:path";
import { namesIn } from "../../base/files.ts";
import { newId } from "../../base/ids.ts";
import { openRepository, refuseUnfinishedOperation } from "../../git/repository.ts";
import { type Context, tierFor } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { poolOf } from "../../workspace/slot.ts";
import { Workspace } from "./workspace.ts";

/** Builds the launcher if needed. In a repository, it also proves the sandbox and leaves a worktree in the pool. */
export async function setUp(context: Context): Promise<{ sandbox: string; worktree: string | null }> {
  const tier = await tierFor(context);
  const repository = await openRepository(context.cwd, context.env).catch(() => null);
  if (!repository) return { sandbox: tier.name, worktree: null };
  refuseUnfinishedOperation(repository);
  const identity = { runId: newId(), sessionId: "", model: "", task: "" };
  const { signal } = new AbortController();
  const workspace = await Workspace.open({ context, repository, tier, identity, signal, notify: () => {} });
  try {
    await workspace.ready;
  } finally {
    await workspace.release(false);
  }
  const pool = poolOf(ensureDataFolder(context.folders), repository);
  return { sandbox: tier.name, worktree: join(pool, namesIn(pool).at(-1) ?? identity.runId, "tree") };
}
