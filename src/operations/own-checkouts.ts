/** Judges proposals by the checkouts that they were made in, for a front end that applies each of them there. */
import { openRepository, type Repository } from "../git/repository.ts";
import { trailerOf } from "../proposal/message.ts";
import { allProposals, checkoutMark, type ProposalHead } from "../proposal/refs.ts";
import { describe, type Listed, type Place } from "./proposals.ts";

const markOf = ({ message }: ProposalHead): string | null => trailerOf(message, "Checkout") ?? null;

/** The checkout that a proposal was made in, or `repository` if that one is gone. */
export async function ownCheckout(repository: Repository, head: ProposalHead): Promise<Repository> {
  const { git, commonDir } = repository;
  const isItsOwn = (root: string): boolean => checkoutMark({ root, commonDir }) === markOf(head);
  if (isItsOwn(repository.root)) return repository;
  const listing = await git.text(["worktree", "list", "--porcelain"]);
  const present = listing.split("\n\n").filter((entry) => !/^(prunable|bare)/m.test(entry));
  const root = present.flatMap((entry) => /^worktree (.*)/.exec(entry)?.[1] ?? []).find(isItsOwn);
  return root ? openRepository(root, git.env) : repository;
}

/** Lists the proposals, the newest first. */
export async function listInOwnCheckouts({ cwd, env }: Place): Promise<Listed[]> {
  const repository = await openRepository(cwd, env);
  const all = await allProposals(repository.git);
  const listed = new Map<string, Listed>();
  for (const head of all) {
    if (listed.has(head.ref)) continue;
    const ofOneCheckout = all.filter((other) => markOf(other) === markOf(head));
    // A locked worktree is still listed when its disk is absent, and must not hide the other proposals.
    const checkout = await ownCheckout(repository, head).catch(() => repository);
    for (const one of await describe(checkout, ofOneCheckout, all)) listed.set(one.ref, one);
  }
  return all.flatMap(({ ref }) => listed.get(ref) ?? []);
}
