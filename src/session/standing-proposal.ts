import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { wasApplied } from "../proposal/applied.ts";
import type { Proposal } from "../proposal/deliver.ts";
import { type Size, statOf } from "../proposal/diff.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import type { ProposalName } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";

export interface StandingProposal extends ProposalName {
  size: Size;
  paths: string[];
  flags: Flag[];
  applied: boolean;
}

/** What a person needs to know of a proposal, as things are now. `saved` spares working out the same again. */
export async function standingProposal(
  git: Git,
  name: ProposalName,
  saved?: Proposal | null,
): Promise<StandingProposal> {
  const [{ changes }, applied] = await Promise.all([readProposal(git, name), wasApplied(git, name)]);
  const { size, flags } =
    saved?.commit === name.commit
      ? saved
      : { ...(await statOf(git, name.commit)), flags: await flagChanges(git, changes) };
  return { ...name, size, flags, applied, paths: changes.map(({ path }) => textOf(path)) };
}
