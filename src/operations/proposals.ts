import { together } from "../base/concurrency.ts";
import { attempt } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { textOf } from "../git/paths.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { diffTrees } from "../git/trees.ts";
import { commitToShow, patchOf, statOf } from "../proposal/diff.ts";
import { droppedCheckpoints, dropRuns } from "../proposal/drop.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import { describeProposals, type Listed } from "../proposal/listing.ts";
import { rawCommitOf } from "../proposal/message.ts";
import { allProposals, type ProposalHead, pickProposal } from "../proposal/refs.ts";
import { readProposal, type StoredProposal } from "../proposal/stored.ts";
import type { Forks } from "../proposal/superseded.ts";
import { forkLacks, inheritedRuns } from "../sessions/store.ts";
import { findFolders } from "../settings/folders.ts";

export type { Listed };

export interface Place {
  /** Any folder of a checkout. */
  cwd: string;
  env: Env;
  /** Receives the notice that `last` is another checkout's proposal. */
  notify?(message: string): void;
}

export interface Shown extends Omit<Listed, "overlaps"> {
  message: string;
  stat: string;
  flags: Flag[];
  /** Null if it is longer than `maxPatchBytes`, or was not asked for. */
  patch: Buffer | null;
}

const maxPatchBytes = 256 * 1024 * 1024;

/** Proposals can be listed and dropped whatever state the data folder is in. */
function forksIn({ git, project }: Repository): Forks {
  const data = (): string => findFolders(git.env).data;
  return {
    inheritedRuns: (sessionId) => attempt(() => inheritedRuns(data(), project, sessionId)) ?? new Set(),
    lacks: (sessionId, version) => attempt(() => forkLacks(data(), project, sessionId, version)) ?? false,
  };
}

export function describe(repository: Repository, heads: readonly ProposalHead[], all = heads): Promise<Listed[]> {
  return describeProposals(repository, heads, all, forksIn(repository));
}

export async function patchBytes(cwd: string, env: Env, commit: string): Promise<Buffer> {
  const { git } = await openRepository(cwd, env);
  return (await patchOf(git, commit)) ?? Buffer.alloc(0);
}

/** Lists the proposals, the newest first. */
export async function listProposals({ cwd, env }: Place): Promise<Listed[]> {
  const repository = await openRepository(cwd, env);
  return describe(repository, await allProposals(repository.git));
}

export async function showProposal(
  { cwd, env, ref, notify }: Place & { ref: string },
  withPatch = true,
): Promise<Shown> {
  const repository = await openRepository(cwd, env);
  const { git } = repository;
  const all = await allProposals(git);
  const head = await pickProposal(repository, all, ref, notify);
  const { commit, baseline, message, changes } = await readProposal(git, head);
  const stored = await diffTrees(git, baseline, commit);
  const shown = commitToShow(commit, stored, rawCommitOf(message));
  const [[listed], { stat }, flags, patch] = await together([
    describe(repository, [head], all),
    statOf(git, shown),
    flagChanges(git, changes),
    withPatch ? patchOf(git, shown, maxPatchBytes) : null,
  ]);
  const inPatch = new Set((shown === commit ? stored : changes).map(({ path }) => path));
  for (const { path } of changes) {
    if (!inPatch.has(path)) flags.push({ path: textOf(path), reason: "apply changes it, but the patch lacks it" });
  }
  const { overlaps: _, ...facts } = listed as Listed;
  return { ...facts, message, stat, flags, patch };
}

/** The difference between what two proposals make of the files that either touches. */
export async function compareProposals(
  { cwd, env, notify }: Place,
  names: readonly [string, string],
  withPatch = true,
): Promise<{ from: string; to: string; stat: string; patch: Buffer | null }> {
  const repository = await openRepository(cwd, env);
  const { git } = repository;
  const all = await allProposals(git);
  const read = async (name: string): Promise<StoredProposal> =>
    readProposal(git, await pickProposal(repository, all, name, notify));
  const [one, other] = await together([read(names[0]), read(names[1])]);
  const commit = await (await import("../proposal/compare.ts")).commitBetween(git, one, other);
  const [{ stat }, patch] = await together([
    statOf(git, commit),
    withPatch ? patchOf(git, commit, maxPatchBytes) : null,
  ]);
  return { from: one.ref, to: other.ref, stat, patch };
}

/** Drops the proposals that `refs` name, or all that are applied. If a name is wrong, none is dropped. */
export async function dropProposals(
  options: Place & { refs: readonly string[] | "applied" },
): Promise<Array<{ ref: string; commit: string }>> {
  const repository = await openRepository(options.cwd, options.env);
  const all = await allProposals(repository.git);
  const applied = async (): Promise<string[]> =>
    (await describe(repository, all)).filter(({ state }) => state === "applied").map(({ ref }) => ref);
  const names = options.refs === "applied" ? await applied() : options.refs;
  const chosen = [...new Set(await together(names.map((name) => pickProposal(repository, all, name, options.notify))))];
  const checkpoints = await droppedCheckpoints(repository, chosen, all, forksIn(repository).inheritedRuns);
  await dropRuns(repository, new Set(chosen.map(({ runId }) => runId)), checkpoints);
  return chosen.map(({ ref, commit }) => ({ ref, commit }));
}
