import { existsSync } from "node:fs";
import type { Env } from "../base/programs.ts";
import { updateRefs } from "../git/refs.ts";
import { type Repository, resolveCommit, storeOf } from "../git/repository.ts";
import type { RunRecord } from "../workspace/record.ts";
import { pinRef } from "./refs.ts";

/**
 * Keeps the objects of HEAD, or of the revision `base`, safe from an amend and a prune during the run. A run goes on
 * without the pin if it must.
 */
export async function pin(repository: Repository, runId: string, base?: string): Promise<void> {
  const commit = base === undefined ? repository.head : await resolveCommit(repository, base);
  if (commit) await updateRefs(repository.git, new Map([[pinRef(runId), commit]]), []).catch(() => {});
}

/** A pin that cannot be removed only keeps some objects for longer, so that is no reason to fail a run. */
export async function unpin({ commonDir, runId }: RunRecord, env: Env): Promise<void> {
  const store = storeOf(commonDir, env);
  if (existsSync(commonDir)) await updateRefs(store, new Map([[pinRef(runId), null]]), []).catch(() => {});
}
