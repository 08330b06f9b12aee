/** Finds the earlier state of a proposal's work that is in the checkout already, so that a merge can start from it. */
import { ProfferError } from "../base/errors.ts";
import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import { type Change, diffTrees } from "../git/trees.ts";
import { takenPart } from "./applied.ts";
import { trailerOf } from "./message.ts";
import { appliedPrefix, appliedProposals, takenRef } from "./refs.ts";
import { readProposal, type StoredProposal } from "./stored.ts";
import { successorAmong } from "./superseded.ts";

export interface Landed {
  proposal: StoredProposal;
  /** The part that was taken, unless that is the whole. */
  taken: readonly Change[] | null;
}

export interface EarlierVersion {
  changes: readonly Change[];
  taken: readonly Change[];
  /** The paths that differ between the two baselines. The earlier version is no basis for a merge in those. */
  moved: ReadonlySet<GitPath>;
}

/** `queued` are the proposals that land before this one and are in no ref yet. */
export async function earlierVersionOf(
  git: Git,
  proposal: StoredProposal,
  refs: ReadonlyMap<string, string>,
  queued: readonly Landed[],
): Promise<EarlierVersion | undefined> {
  const { runId, commit, message } = proposal;
  const hasVersions = [...refs].some(([ref, oid]) => ref.startsWith(`${appliedPrefix}${runId}/`) && oid !== commit);
  if (!hasVersions && !trailerOf(message, "Carries")) return undefined;
  const carrierOf = successorAmong([{ ...proposal, lost: false }], () => new Set());
  const leadsHere = (one: { runId: string; commit: string; message: string }): boolean =>
    one.runId === runId || carrierOf({ ...one, lost: false }) !== undefined;
  let landed = queued.findLast((one) => leadsHere(one.proposal));
  const latest = landed ? undefined : (await appliedProposals(git)).find(leadsHere);
  if (latest && latest.commit !== commit) {
    // An incomplete version is refused, and the merge does without it. A failure of git is an error.
    const read = await readProposal(git, latest).catch((error) => {
      if (!(error instanceof ProfferError)) throw error;
    });
    if (read) landed = { proposal: read, taken: refs.has(takenRef(latest)) ? await takenPart(git, latest) : null };
  }
  if (!landed) return undefined;
  const { changes, baseline } = landed.proposal;
  const moved = new Set((await diffTrees(git, baseline, proposal.baseline)).map(({ path }) => path));
  return { changes, taken: landed.taken ?? changes, moved };
}
