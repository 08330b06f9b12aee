import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { wasApplied } from "../proposal/applied.ts";
import { proposalOf } from "../proposal/deliver.ts";
import type { Size } from "../proposal/diff.ts";
import type { Flag } from "../proposal/flags.ts";
import { verificationIn } from "../proposal/message.ts";
import type { ProposalName } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import type { Verification } from "../proposal/verification.ts";

export interface StandingProposal extends ProposalName {
  size: Size;
  paths: string[];
  flags: Flag[];
  verify: Verification | null;
  applied: boolean;
}

/** Describes a proposal for a front end. The facts in `known` are reused if it has the same commit. */
export async function standingProposal(
  git: Git,
  name: ProposalName,
  known: StandingProposal | null,
): Promise<StandingProposal> {
  const applied = await wasApplied(git, name);
  if (known?.commit === name.commit) return { ...known, applied };
  const { size, flags, changes, message } = await proposalOf(git, await readProposal(git, name));
  const verify = verificationIn(message);
  return { ...name, size, flags, verify, applied, paths: changes.map(({ path }) => textOf(path)) };
}
