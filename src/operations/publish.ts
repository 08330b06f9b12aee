/** Pushes a proposal as a branch and opens its pull request. Any step can be run again without doing harm. */

import { ProfferError, toProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { oneLine, someOf } from "../base/text.ts";
import * as branches from "../forge/branch.ts";
import { refuseLosing } from "../forge/earlier-work.ts";
import type { PullRequest } from "../forge/forge.ts";
import { refuseAgentsHooks } from "../forge/hooks.ts";
import { lentFiles } from "../forge/lent.ts";
import { type Located, locateForge } from "../forge/locate.ts";
import { type Address, findRemote, Remote } from "../forge/remote.ts";
import { type Source, sourceIn, sourceText } from "../forge/source.ts";
import { openRequest, submit, whyClosedToPushes } from "../forge/submit.ts";
import { templateAt } from "../forge/template.ts";
import { transplant } from "../forge/transplant.ts";
import { showPath } from "../git/paths.ts";
import { readRefs } from "../git/refs.ts";
import { openRepository } from "../git/repository.ts";
import { diffTrees } from "../git/trees.ts";
import { flagChanges } from "../proposal/flags.ts";
import { trailerOf, verdictOf } from "../proposal/message.ts";
import { allProposals, pickProposal, takenRef } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import { Redactor } from "../sessions/redact.ts";

/** Where a proposal went. With `--push-only` the last four are null. */
export interface Published {
  ref: string;
  remote: string;
  branch: string;
  /** The commit that was pushed. It is not the proposal's own if the baseline had uncommitted work. */
  commit: string;
  outcome: "pushed" | "created" | "updated";
  target: string | null;
  url: string | null;
  number: number | null;
  draft: boolean | null;
}

interface PublishOptions {
  ref: string;
  /** The commit that the user reviewed. If the ref names another one now, nothing is pushed. */
  expectCommit?: string;
  cwd: string;
  env: Env;
  remote?: string;
  target?: string;
  branch?: string;
  draft?: boolean;
  pushOnly?: boolean;
  pushHistory?: boolean;
  signal?: AbortSignal;
  notify?(message: string): void;
}

const refusal = (message: string, hint: string): ProfferError => new ProfferError("refused", message, hint);

function forgeFor(address: Address, { env, signal, pushOnly }: PublishOptions): Partial<Located> {
  try {
    const located = locateForge(address, env, signal);
    return pushOnly ? { pushToken: located.pushToken } : located;
  } catch (error) {
    if (pushOnly) return {};
    throw error;
  }
}

/** The pull request that the task came from. Even `--push-only` needs the forge to learn its branch. */
async function pullRequestOf(
  { number }: Source,
  address: Address,
  { env, signal }: PublishOptions,
): Promise<PullRequest> {
  const request = await locateForge(address, env, signal).forge.pull(number);
  const obstacle = whyClosedToPushes(request);
  if (obstacle) throw refusal(obstacle, "Pick a --branch of your own.");
  return request;
}

async function publish(options: PublishOptions, progress: { next: string }): Promise<Published> {
  const { env, signal, notify } = options;
  const repository = await openRepository(options.cwd, env);
  const { git } = repository;
  for (const name of [options.branch, options.target])
    if (name !== undefined) await branches.checkBranchName(git, name);
  const proposal = await pickProposal(repository, await allProposals(git), options.ref, notify);
  const { ref, message, runId } = proposal;
  if (proposal.commit !== (options.expectCommit ?? proposal.commit))
    throw refusal(`Nothing was pushed: ${runId} has changed since you saw it.`, "Review it again.");
  const { baseline, changes } = await readProposal(git, proposal);
  const pinned = trailerOf(message, "Base")?.match(/^[0-9a-f]{40,64}$/)?.[0];
  if (!pinned)
    throw refusal(`${ref} starts from no commit.`, "Make a first commit and push it, then run the task again.");
  const session = trailerOf(message, "Session")?.match(/^\w+$/)?.[0] ?? runId;
  const owner = branches.ownerOf(message) ?? runId;
  // A subagent's records lie among its session's, and are removed with them.
  const records = owner === session ? session : `${session}/${owner}`;
  const title = oneLine(message.split("\n", 1).join(), 240);

  const address = await findRemote(repository, options.remote);
  const { forge, pushToken } = forgeFor(address, options);
  const [lastBranch, lastCommit] = (await branches.lastPush(git, records, address.name)) ?? [];
  const sessions = new Set([owner, ...(lastCommit ? await branches.sessionsIn(git, lastCommit) : [])]);
  const commit = await transplant(
    git,
    proposal,
    pinned,
    lastCommit ? sessions : new Set(),
    await lentFiles(repository),
  );

  const remote = await Remote.open(repository, address, { env, token: pushToken, signal });
  const tips = await remote.tips();
  const existingBranch = [...tips.branches.keys()].find(
    (name) => name.startsWith("proffer/") && name.endsWith(`-${owner}`),
  );
  const named = sourceIn(trailerOf(message, "Source"));
  const source = !forge || named?.project.toLowerCase() === forge.project.toLowerCase() ? named : undefined;
  const issue = source?.kind === "issue" ? source : undefined;
  const addsTo = source && !issue && !options.branch ? await pullRequestOf(source, address, options) : undefined;
  const branch =
    options.branch ??
    addsTo?.branch ??
    lastBranch ??
    existingBranch ??
    (issue ? `proffer/issue-${issue.number}` : branches.branchFor(title, owner));
  await branches.checkBranchName(git, branch);
  const pushedTo = { repository, remote, tips, branch, session };
  if (branch === tips.defaultBranch || branch === options.target) {
    throw refusal(`${branch} is a branch to merge into, and proffer does not push to it.`, "Pick another --branch.");
  }
  await remote.fetch([branch, options.target ?? ""], tips);
  const target = options.target ?? addsTo?.target ?? (await branches.targetFor(pushedTo, pinned));
  if (!options.pushHistory) await branches.refuseUnpushedHistory(pushedTo, pinned, owner);
  await branches.refuseOverwriting(pushedTo, commit, sessions, issue && sourceText(issue));
  await refuseLosing(pushedTo, { proposal, pinned, commit }, sessions);
  if (forge && !tips.branches.has(target ?? "")) {
    const hint = `Name one with --target: ${someOf([...tips.branches.keys()]) || "push a first branch"}.`;
    throw refusal(`${remote.name} has no branch ${target ? `${target} ` : ""}to merge into.`, hint);
  }

  // The forge is asked before the push, so that a token that does not work leaves no branch behind.
  const old = forge && (await openRequest(forge, branch, commit));
  if (tips.branches.get(branch) !== commit) {
    await refuseAgentsHooks(repository, await remote.hooksFolder());
    await remote.push(commit, branch, tips.branches.get(branch));
  }
  await branches.recordPush(git, records, remote.name, branch, commit);
  const stored = new Set((await diffTrees(git, baseline, proposal.commit)).map(({ path }) => path));
  const lacking = changes.flatMap(({ path }) => (stored.has(path) ? [] : showPath(path)));
  if (lacking.length > 0) notify?.(`Git stores no change to ${someOf(lacking)}, so the branch has none.`);
  if ((await readRefs(git, [takenRef(proposal)])).size > 0)
    notify?.("The branch has the whole proposal, also what you left out when you applied it.");
  const pushed = { ref, remote: remote.name, branch, commit };
  if (!forge || !target) return { ...pushed, outcome: "pushed", target: null, url: null, number: null, draft: null };

  progress.next = `The branch is pushed, and \`proffer pr ${runId}\` goes on from there.`;
  const ready = verdictOf(message) === "done" && (trailerOf(message, "Verify")?.startsWith("passed:") ?? true);
  const draft = options.draft === true || !ready;
  const sawMore = (await diffTrees(git, commit, proposal.commit)).length > 0;
  const submission = {
    ...{ title, message, flags: await flagChanges(git, changes), sawMore, branch, commit, target, draft },
    ...{ closes: issue?.number, adds: addsTo !== undefined, template: old ? undefined : await templateAt(git, pinned) },
  };
  const [request, created] = await submit(forge, old, submission, options);
  if (addsTo && !addsTo.draft && request.draft && !ready)
    notify?.("The pull request is a draft now, since this work is not finished and verified.");
  if (draft && !request.draft) notify?.("It should be a draft, but the forge did not make it one.");
  if (!draft && request.draft) notify?.("It is still a draft. Mark it as ready on its page.");
  const { url, number } = request;
  const outcome = created ? "created" : "updated";
  return { ...pushed, outcome, target: request.target ?? target, url, number, draft: request.draft };
}

/** Git and forges may echo a credential in what they answer, so errors are redacted here. */
export async function publishProposal(options: PublishOptions): Promise<Published> {
  const progress = { next: "" };
  try {
    return await publish(options, progress);
  } catch (cause) {
    if (options.signal?.aborted)
      throw new ProfferError("cancelled", "Cancelled while publishing.", "Run it again to finish.");
    const { message, hint, exitCode } = toProfferError(cause);
    const redactor = new Redactor(options.env);
    const kind = ({ 2: "usage", 64: "noProposal" } as const)[exitCode] ?? "refused";
    throw new ProfferError(kind, redactor.text(message), redactor.text(`${hint} ${progress.next}`.trim()));
  }
}

/** Returns a reason why `--pr` will fail, if one is known, so that the user hears it before the work starts. */
export async function obstacleToPublishing(cwd: string, env: Env): Promise<string | undefined> {
  try {
    locateForge(await findRemote(await openRepository(cwd, env)), env);
    return undefined;
  } catch (error) {
    return toProfferError(error).message;
  }
}
