import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { wasApplied } from "../proposal/applied.ts";
import { type Size, statOf } from "../proposal/diff.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import type { ProposalName } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import { lastProposal } from "./inheritance.ts";
import type { Session } from "./session.ts";

export interface StandingProposal extends ProposalName {
  size: Size;
  paths: string[];
  flags: Flag[];
  applied: boolean;
}

/** That of the session's present run, or else what an earlier run of it left. */
export async function standingProposal(git: Git, { history, proposal }: Session): Promise<StandingProposal | null> {
  const name = await lastProposal(git, history.branch);
  if (!name) return null;
  const [{ changes }, applied] = await Promise.all([readProposal(git, name), wasApplied(git, name)]);
  const { size, flags } =
    proposal?.commit === name.commit
      ? proposal
      : { ...(await statOf(git, name.commit)), flags: await flagChanges(git, changes) };
  return { ...name, size, flags, applied, paths: changes.map(({ path }) => textOf(path)) };
}
