import { together } from "../base/concurrency.ts";
import type { Env } from "../base/programs.ts";
import { textOf } from "../git/paths.ts";
import { openRepository } from "../git/repository.ts";
import { diffTrees } from "../git/trees.ts";
import { type Applied, type ApplyOptions, apply } from "../proposal/apply.ts";
import { commitToShow, patchOf, statOf } from "../proposal/diff.ts";
import { dropRuns } from "../proposal/drop.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import { describeProposals, type Listed } from "../proposal/listing.ts";
import { rawCommitOf } from "../proposal/message.ts";
import { allProposals, findProposal, pickProposal } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";

export type { Applied, Listed };

/** Any folder of a checkout. */
interface Place {
  cwd: string;
  env: Env;
}

export interface Shown extends Listed {
  message: string;
  stat: string;
  flags: Flag[];
  /** Null if it is longer than `maxPatchBytes`. */
  patch: Buffer | null;
}

const maxPatchBytes = 256 * 1024 * 1024;

export async function applyProposal(options: ApplyOptions & Place & { ref: string }): Promise<Applied> {
  const repository = await openRepository(options.cwd, options.env);
  const { git } = repository;
  return apply(repository, await readProposal(git, await findProposal(git, options.ref)), options);
}

export async function patchBytes(cwd: string, env: Env, commit: string): Promise<Buffer> {
  const { git } = await openRepository(cwd, env);
  return (await patchOf(git, commit)) ?? Buffer.alloc(0);
}

/** The newest comes first. */
export async function listProposals({ cwd, env }: Place): Promise<Listed[]> {
  const repository = await openRepository(cwd, env);
  return describeProposals(repository, await allProposals(repository.git));
}

export async function showProposal({ cwd, env, ref }: Place & { ref: string }): Promise<Shown> {
  const repository = await openRepository(cwd, env);
  const { git } = repository;
  const head = await findProposal(git, ref);
  const { commit, baseline, message, changes } = await readProposal(git, head);
  const stored = await diffTrees(git, baseline, commit);
  const shown = commitToShow(commit, stored, rawCommitOf(message));
  const [[listed], { stat }, flags, patch] = await together([
    describeProposals(repository, [head]),
    statOf(git, shown),
    flagChanges(git, changes),
    patchOf(git, shown, maxPatchBytes),
  ]);
  const inPatch = new Set((shown === commit ? stored : changes).map(({ path }) => path));
  for (const { path } of changes) {
    if (!inPatch.has(path)) flags.push({ path: textOf(path), reason: "apply changes it, but the patch lacks it" });
  }
  return { ...(listed as Listed), message, stat, flags, patch };
}

/** Drops the proposals that `refs` name, or all that are applied. If a name is wrong, none is dropped. */
export async function dropProposals(
  options: Place & { refs: readonly string[] | "applied" },
): Promise<Array<{ ref: string; commit: string }>> {
  const repository = await openRepository(options.cwd, options.env);
  const all = await allProposals(repository.git);
  const applied = async (): Promise<string[]> =>
    (await describeProposals(repository, all)).filter(({ state }) => state === "applied").map(({ ref }) => ref);
  const names = options.refs === "applied" ? await applied() : options.refs;
  const doomed = [...new Set(names.map((name) => pickProposal(all, name)))];
  await dropRuns(repository, new Set(doomed.map(({ runId }) => runId)));
  return doomed.map(({ ref, commit }) => ({ ref, commit }));
}
