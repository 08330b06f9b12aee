import { dirname, relative } from "node:path";
import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { parentRunOf } from "../base/ids.ts";
import { oneLine, someOf } from "../base/text.ts";
import { type Git, unlessInterrupted } from "../git/git.ts";
import { readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { trailerOf } from "./message.ts";

const proposalPrefix = "refs/proffer/agent/";
export const appliedPrefix = "refs/proffer/applied/";
export const takenPrefix = "refs/proffer/taken/";

export const proposalRef = (runId: string): string => proposalPrefix + runId;
/** Names a commit that, with its parent, holds the touched files' bytes on disk, if git stores them differently. */
export const rawRef = (runId: string): string => `refs/proffer/raw/${runId}`;
/** Keeps the pinned commit from being pruned while a run needs it. */
export const pinRef = (runId: string): string => `refs/proffer/pin/${runId}`;
/** Keeps the commit that the baseline's gitlink names, in a submodule that has uncommitted work but no proposal. */
export const baselineRef = (runId: string): string => `refs/proffer/baseline/${runId}`;
/** Marks a proposal that lost to another attempt at the same task. */
export const lostRef = (runId: string): string => `refs/proffer/lost/${runId}`;
/** Keeps the agent's own commit, with its history, from which a kept proposal was made. */
export const originalRef = (runId: string): string => `refs/proffer/original/${runId}`;
/** Names the proposal for a stash or a commit that a run left. It does not start with the id of the run itself. */
export const keptId = (runId: string, commit: string): string => `kept-${runId}-${commit.slice(0, 7)}`;
/** Returns the run that left a kept proposal, or undefined for any other proposal. */
export const keptBy = (runId: string): string | undefined => /^kept-(.+)-\w+$/.exec(runId)?.[1];
export const checkpointRef = (name: string): string => `refs/proffer/checkpoint/${name}`;
/** A run's proposal moves with each prompt, so each commit that was applied has a ref of its own. */
export const appliedRef = ({ runId, commit }: Omit<ProposalName, "ref">): string =>
  `${appliedPrefix}${runId}/${commit}`;
/** Names a commit that, with its parent, holds what the user took of a proposal, if that was only a part. */
export const takenRef = ({ runId, commit }: Omit<ProposalName, "ref">): string => `${takenPrefix}${runId}/${commit}`;

export interface ProposalName {
  ref: string;
  runId: string;
  commit: string;
}

export interface ProposalHead extends ProposalName {
  message: string;
  /** In epoch milliseconds. */
  time: number;
  /** Whether another attempt at its task was better. `last` skips such a proposal. */
  lost: boolean;
}

/** Reads the commits of the refs below `prefix`, the newest first. Each `runId` is the rest of the ref's name. */
export async function commitsBelow(git: Git, prefix: string): Promise<ProposalHead[]> {
  // Commit dates have whole seconds; ids break the tie, since they sort by time too.
  const sorted = ["--sort=-refname", "--sort=-committerdate"];
  const format = "--format=%(objecttype) %(objectname) %(refname) %(committerdate:unix) %(contents)%00";
  const list = (pattern: string): Promise<string | undefined> =>
    git.text(["for-each-ref", ...sorted, format, pattern]).catch(unlessInterrupted);
  let listing = await list(prefix);
  if (listing === undefined) {
    // Git lists nothing if one commit is missing or damaged. Such a ref gets no message, and can still be dropped.
    const entries: string[] = [];
    for (const [ref, oid] of await readRefs(git, [prefix]))
      entries.push((await list(ref)) ?? `commit ${oid} ${ref} 0 \0`);
    listing = entries.reverse().join("");
  }
  const heads = listing.split("\0").flatMap((entry) => {
    const [, commit, ref, time, message = ""] = /^\n?commit (\w+) ([^ ]+) (\d{0,12})\d* (.*)$/s.exec(entry) ?? [];
    if (!commit || !ref) return [];
    return [{ ref, runId: ref.slice(prefix.length), commit, message, time: Number(time) * 1000, lost: false }];
  });
  return heads.sort((one, other) => other.time - one.time);
}

/** Lists the repository's proposals, the newest first. */
export async function allProposals(git: Git): Promise<ProposalHead[]> {
  const [heads, losers] = await together([commitsBelow(git, proposalPrefix), readRefs(git, [lostRef("")])]);
  return heads.map((head) => ({ ...head, lost: losers.has(lostRef(head.runId)) }));
}

/** Lists each version of a proposal that was applied, under the ref that records this. */
export async function appliedProposals(git: Git): Promise<ProposalHead[]> {
  return (await commitsBelow(git, appliedPrefix)).map((head) => ({ ...head, runId: dirname(head.runId) }));
}

/**
 * Returns the value of the trailer `Proffer-Checkout`, which tells linked worktrees apart. It is a hash, because commit
 * messages get pushed. The main checkout has none.
 */
export function checkoutMark({ root, commonDir }: Pick<Repository, "root" | "commonDir">): string | null {
  const path = relative(commonDir, root);
  return path === ".." ? null : sha256(path).slice(0, 12);
}

const markOf = ({ message }: ProposalHead): string | null => trailerOf(message, "Checkout") ?? null;
const idIn = (name: string): string => name.trim().replace(/^(refs\/)?proffer\/agent\//, "");

/** Picks a proposal by its ref, its commit, its run id, or a unique prefix of that. */
function pickByName(all: readonly ProposalHead[], name: string): ProposalHead {
  const id = idIn(name);
  const exact = all.find(({ runId, commit }) => runId === id || commit === id);
  const matches = exact ? [exact] : all.filter(({ runId }) => id !== "" && runId.startsWith(id));
  const [only, second] = matches;
  if (only && !second) return only;
  if (only) {
    const message = `"${oneLine(name)}" fits several proposals: ${someOf(matches.map(({ runId }) => runId))}.`;
    throw new ProfferError("usage", message, "Give more of the run id.");
  }
  const hint = `List them with \`proffer proposals\`.`;
  throw new ProfferError("noProposal", `There is no proposal "${oneLine(name)}" in this repository.`, hint);
}

/** Says where a proposal of another checkout was made. */
async function originOf({ git, commonDir }: Repository, proposal: ProposalHead): Promise<string> {
  const mark = markOf(proposal);
  const roots = (await git.text(["worktree", "list", "--porcelain"])).match(/(?<=^worktree ).*/gm) ?? [];
  const root = roots.find((one) => checkoutMark({ root: one, commonDir }) === mark);
  const place = root ? `in another checkout, ${oneLine(root)}` : "in another checkout";
  return mark ? place : `${place}, or by proffer 0.1`;
}

/** Picks the proposal that the user named. `last` is this checkout's newest, or else another's, with a notice. */
export async function pickProposal(
  repository: Repository,
  all: readonly ProposalHead[],
  name: string,
  notify?: (message: string) => void,
): Promise<ProposalHead> {
  const isEligible = ({ lost, runId }: ProposalHead): boolean => {
    const owner = keptBy(runId);
    return !lost && !(owner && (parentRunOf(owner) || all.some((one) => one.runId === owner)));
  };
  const eligible = idIn(name) === "last" ? all.filter(isEligible) : [];
  const mark = checkoutMark(repository);
  const last = eligible.find((one) => markOf(one) === mark) ?? eligible[0];
  if (last && markOf(last) !== mark)
    notify?.(`\`last\` is ${last.ref}, which was made ${await originOf(repository, last)}.`);
  return last ?? pickByName(all, name);
}
