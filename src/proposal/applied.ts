import type { Git } from "../git/git.ts";
import { readRefs } from "../git/refs.ts";
import { type Change, diffTrees } from "../git/trees.ts";
import type { Version } from "./ledger.ts";
import { appliedRef, takenRef } from "./refs.ts";

/** Whether this version of a proposal was applied, even if the files have changed since. */
export async function wasApplied(git: Git, proposal: Version): Promise<boolean> {
  return (await readRefs(git, [appliedRef(proposal)])).size > 0;
}

/** What the user took of a proposal that has a `takenRef`. */
export function takenPart(git: Git, proposal: Version): Promise<Change[]> {
  return diffTrees(git, `${takenRef(proposal)}^`, takenRef(proposal));
}
