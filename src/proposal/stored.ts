import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { type Git, gitFailure, unlessInterrupted } from "../git/git.ts";
import { type Change, changesOfEach, diffTrees } from "../git/trees.ts";
import { proposalFormat, rawCommitOf, trailerOf } from "./message.ts";
import type { ProposalHead, ProposalName } from "./refs.ts";

export interface StoredProposal extends ProposalName {
  baseline: string;
  message: string;
  /** The changes hold the bytes that belong on disk, without git's conversions. */
  changes: Change[];
}

async function readCommit(git: Git, oid: string): Promise<{ parent: string; message: string } | null> {
  const isMissing = async (object: string): Promise<boolean> => (await git.lookUp(["cat-file", "-e", object])) === null;
  const read = await git.attempt(["cat-file", "commit", oid]);
  // This command exits with 128 for any failure, so a second one has to tell whether the commit is missing.
  if (read.status !== 0 && !(await isMissing(oid))) throw gitFailure(["cat-file"], read);
  const text = read.stdout.toString();
  const end = text.indexOf("\n\n");
  const parent = /^parent (\w+)$/m.exec(text.slice(0, end))?.[1];
  if (!parent || (await isMissing(parent))) return null;
  return { parent, message: text.slice(end + 2) };
}

/** Reads a proposal from the repository alone; nothing in the data folder is needed. */
export async function readProposal(git: Git, name: ProposalName): Promise<StoredProposal> {
  const incomplete = (what: string): ProfferError =>
    new ProfferError(
      "refused",
      `${name.ref} lacks ${what} in this repository.`,
      "Fetch all of it, without --depth: git fetch REMOTE 'refs/proffer/*:refs/proffer/*'",
    );
  const commit = await readCommit(git, name.commit);
  if (!commit) throw incomplete("its baseline, the parent commit,");
  const { parent: baseline, message } = commit;
  if (Number(trailerOf(message, "Format") ?? 1) > proposalFormat) {
    throw new ProfferError("refused", `${name.ref} was made by a newer proffer.`, "Upgrade proffer, then try again.");
  }
  const raw = rawCommitOf(message);
  if (!raw) return { ...name, baseline, message, changes: await diffTrees(git, baseline, name.commit) };
  const exact = await readCommit(git, raw);
  if (!exact) throw incomplete("the commit with its exact bytes (refs/proffer/raw)");
  return { ...name, baseline, message, changes: await diffTrees(git, exact.parent, raw) };
}

/** Reads any number of proposals with a few git processes. One that is unusual in any way is read on its own. */
export async function readProposals(git: Git, heads: readonly ProposalHead[]): Promise<StoredProposal[]> {
  const isPlain = ({ message }: ProposalHead): boolean =>
    trailerOf(message, "Format") === String(proposalFormat) && !rawCommitOf(message);
  const commits = heads.length > 1 ? heads.filter(isPlain).map(({ commit }) => commit) : [];
  const read = (): Promise<[string, Map<string, Change[]>]> =>
    together([
      git.text(["rev-list", "--no-walk", "--parents", "--stdin"], commits.join("\n")),
      changesOfEach(git, commits),
    ]);
  const [listing = "", changesOf] = (commits.length > 0 && (await read().catch(unlessInterrupted))) || [];
  const parents = new Map([...listing.matchAll(/^(\w+) (\w+)$/gm)].map(([, commit, parent]) => [commit, parent]));
  const proposals: StoredProposal[] = [];
  for (const head of heads) {
    const { ref, runId, commit, message } = head;
    const [baseline, changes] = [parents.get(commit), changesOf?.get(commit)];
    proposals.push(
      baseline && changes ? { ref, runId, commit, message, baseline, changes } : await readProposal(git, head),
    );
  }
  return proposals;
}
