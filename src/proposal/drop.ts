import { readRefs, updateRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { gitlinkMode, indexEntries } from "../git/trees.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { checkpointRef } from "./refs.ts";

/** Deletes the runs' refs, in submodules too. Their sessions keep their checkpoints. */
export async function dropRuns(repository: Repository, runIds: ReadonlySet<string>): Promise<void> {
  const { git } = repository;
  const refs = [...(await readRefs(git, ["refs/proffer/"]))];
  const checkpoints = new Set(refs.filter(([ref]) => ref.startsWith(checkpointRef(""))).map(([, commit]) => commit));
  const toDelete = refs.filter(([ref, commit]) => {
    const applied = /^refs\/proffer\/applied\/(.+)\/\w+$/.exec(ref)?.[1];
    // A session that goes on from a checkpoint has to know that it was applied.
    if (applied) return runIds.has(applied) && !checkpoints.has(commit);
    return runIds.has(/^refs\/proffer\/(?:agent|raw|baseline|lost)\/(.+)$/.exec(ref)?.[1] ?? "");
  });
  await updateRefs(git, new Map(toDelete.map(([ref]) => [ref, null])));
  for (const [path, { mode }] of await indexEntries(git)) {
    const submodule = mode === gitlinkMode && (await openSubmodule(repository, path));
    if (submodule) await dropRuns(submodule, runIds);
  }
}
