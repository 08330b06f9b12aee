import type { Git } from "../git/git.ts";
import { readRefs } from "../git/refs.ts";
import { type Change, diffTrees } from "../git/trees.ts";
import type { Version } from "./ledger.ts";
import { appliedPrefix, appliedRef, type ProposalName, proposalRef, takenRef } from "./refs.ts";

/** Whether apply has taken this commit of the run's proposal, whatever became of the files afterwards. */
export async function wasApplied(git: Git, proposal: Version): Promise<boolean> {
  return (await readRefs(git, [appliedRef(proposal)])).size > 0;
}

/** What the user took of a proposal that has a `takenRef`. */
export function takenPart(git: Git, proposal: Version): Promise<Change[]> {
  return diffTrees(git, `${takenRef(proposal)}^`, takenRef(proposal));
}

/** The commits of a run's proposal that apply has taken, the newest first. */
export async function appliedVersions(git: Git, runId: string): Promise<ProposalName[]> {
  const listing = ["for-each-ref", "--sort=-committerdate", "--format=%(objectname)", `${appliedPrefix}${runId}/`];
  const commits = (await git.text(listing)).split("\n").filter(Boolean);
  return commits.map((commit) => ({ ref: proposalRef(runId), runId, commit }));
}
