/**
 * A person's review of their session's proposal. A rejection changes the agent's files and saves the proposal again, so
 * that the commit is always what the reviewer sees. The session's records say how to take it back.
 */

import { ProfferError } from "../../base/errors.ts";
import { someOf } from "../../base/text.ts";
import type { Git } from "../../git/git.ts";
import { type GitPath, showPath } from "../../git/paths.ts";
import type { Change } from "../../git/trees.ts";
import { type Diff, filesIn, maxDiffBytes, noDiff } from "../../operations/diffs.ts";
import { commitBetween } from "../../proposal/compare.ts";
import { digestOf } from "../../proposal/deliver.ts";
import { patchBetween } from "../../proposal/diff.ts";
import type { LineRange } from "../../proposal/file-diffs.ts";
import { netChanges, reversed } from "../../proposal/ledger.ts";
import { descriptionOf, exactCommitOf, withDescription } from "../../proposal/message.ts";
import { planRejection } from "../../proposal/rejection.ts";
import { readProposal, type StoredProposal } from "../../proposal/stored.ts";
import { nameOf } from "../../sessions/proposal-history.ts";
import type { Revision, SessionRecord } from "../../sessions/records.ts";
import { promptIn } from "../../sessions/rewind-points.ts";
import type { ProposalEdit } from "../backends/worktree.ts";
import type { InteractiveSession } from "../interactive-session.ts";
import { quotedLines } from "./comments.ts";

/** How much of the proposal a diff holds. */
export type Scope = "whole" | "last-prompt";

/** What the reviewer was looking at. */
export interface Seen {
  commit: string;
  scope: Scope;
}

type Rejected = Extract<Revision, { kind: "rejected" }>;

function splitAtLastPrompt({ session }: InteractiveSession): [before: SessionRecord[], after: SessionRecord[]] {
  const branch = session?.history.branch ?? [];
  const at = Math.max(
    0,
    branch.findLastIndex((record) => promptIn(record) !== undefined),
  );
  return [branch.slice(0, at), branch.slice(at)];
}

/** The proposal as it was when the last prompt began, unless it had been applied by then. */
async function proposalBeforeLastPrompt(interactive: InteractiveSession): Promise<StoredProposal | null> {
  const [before] = splitAtLastPrompt(interactive);
  const last = before.findLast((one) => one.type === "checkpoint" || (one.type === "run" && !one.carries));
  if (last?.type !== "checkpoint" || !last.commit) return null;
  return readProposal(interactive.repository.git, nameOf({ runId: last.run_id, commit: last.commit }));
}

/** A commit whose difference from its parent is that scope of the proposal, in the bytes that belong on disk. */
async function commitFor(interactive: InteractiveSession, proposal: StoredProposal, scope: Scope): Promise<string> {
  const earlier = scope === "last-prompt" && (await proposalBeforeLastPrompt(interactive));
  if (earlier) return commitBetween(interactive.repository.git, earlier, proposal);
  return exactCommitOf(proposal);
}

const filesOf = async (git: Git, commit: string): Promise<Diff["files"]> =>
  filesIn(await patchBetween(git, `${commit}^`, commit, maxDiffBytes), `git show ${commit}`);

export async function diffOfSession(interactive: InteractiveSession, scope: Scope): Promise<Diff> {
  if (!interactive.proposal) return noDiff;
  const { git } = interactive.repository;
  const { ref, runId, commit, size, applied, flags, verify } = interactive.proposal;
  const stored = await readProposal(git, { ref, runId, commit });
  const files = await filesOf(git, await commitFor(interactive, stored, scope));
  const proposal = { ref, commit, files: size.files, applied };
  return { proposal, description: descriptionOf(stored.message), verify, flags, files };
}

/** The agent's files as they are now, while a prompt runs. At any other time it gives null. */
export async function diffInProgress({ session }: InteractiveSession, scope: Scope): Promise<Diff | null> {
  const work = await session?.workInProgress();
  if (!work) return null;
  const patch = await (scope === "whole" ? work.patch(maxDiffBytes) : work.patchOfPrompt(maxDiffBytes));
  return { ...noDiff, files: filesIn(patch, "proffer show last, once the prompt has ended") };
}

/** What was rejected since the last prompt and not taken back, oldest first. */
export function rejectionsIn(interactive: InteractiveSession): Rejected[] {
  const standing: Rejected[] = [];
  for (const record of splitAtLastPrompt(interactive)[1]) {
    const revision = record.type === "checkpoint" ? record.revision : undefined;
    if (revision?.kind === "rejected") standing.push(revision);
    if (revision?.kind === "restored") standing.pop();
  }
  return standing;
}

async function unappliedProposal(interactive: InteractiveSession, commit: string): Promise<StoredProposal> {
  const found = await interactive.findProposal();
  if (found?.commit !== commit)
    throw new ProfferError("refused", "The proposal has changed since you saw it.", "Look at it again.");
  if (found.applied) throw new ProfferError("refused", "The proposal is applied already.", "Undo that first.");
  return readProposal(interactive.repository.git, { ref: found.ref, runId: found.runId, commit });
}

const conflict = (paths: readonly GitPath[]): ProfferError =>
  new ProfferError(
    "refused",
    `That conflicts with later edits to ${someOf(paths.map(showPath))}.`,
    "Ask the agent for it instead.",
  );

async function revise(interactive: InteractiveSession, edit: ProposalEdit, signal: AbortSignal): Promise<void> {
  const session = await interactive.open(signal);
  const conflicts = await session.revise(edit, signal).finally(() => interactive.findProposal());
  if (conflicts.length > 0) throw conflict(conflicts);
}

/** Takes a file's change out of the proposal, or only the changed lines that `range` touches. Says what it took. */
export async function reject(
  interactive: InteractiveSession,
  { commit, scope, path, range }: Seen & { path: string; range?: LineRange },
  signal: AbortSignal,
): Promise<string> {
  const { git } = interactive.repository;
  const proposal = await unappliedProposal(interactive, commit);
  const shown = await commitFor(interactive, proposal, scope);
  const file = (await filesOf(git, shown)).find((one) => one.path === path);
  if (!file) throw new ProfferError("usage", `The proposal does not change ${path}.`, "Look at it again.");
  const { what, changes, lines } = await planRejection(git, shown, file, range);
  const during = scope === "last-prompt" ? " from the last prompt" : "";
  const news = [
    `The user rejected ${what}${during}, so it is undone in your files. Do not make it again unless you are asked to.`,
    ...quotedLines(lines),
  ].join("\n");
  const revision = { kind: "rejected", what, run_id: proposal.runId, commit, changes } as const;
  await revise(interactive, { changes, messageOf: proposal, revision, news }, signal);
  return what;
}

/** Takes back the latest rejection, and says what it was of. */
export async function takeBackRejection(interactive: InteractiveSession, signal: AbortSignal): Promise<string> {
  const last = rejectionsIn(interactive).at(-1);
  if (!last) {
    const hint = "For an earlier one, go back to the prompt that followed it.";
    throw new ProfferError("usage", "Nothing was rejected since the last prompt.", hint);
  }
  const { git } = interactive.repository;
  const changes = reversed(last.changes as Change[]);
  const then = await readProposal(git, nameOf({ runId: last.run_id, commit: last.commit }));
  const standing = await interactive.findProposal();
  const now = standing && !standing.applied ? await readProposal(git, nameOf(standing)) : undefined;
  // The earlier verification counts again if the files are as they were, but a message that was edited since stays.
  const inOrder = (all: readonly Change[]): string => digestOf(all.toSorted((a, b) => (a.path < b.path ? -1 : 1)));
  const isAsThen = now && inOrder(netChanges([now.changes, changes])) === inOrder(then.changes);
  const messageOf = isAsThen ? { ...then, message: withDescription(then.message, descriptionOf(now.message)) } : now;
  const news = `The user wants ${last.what} after all, so it is in your files again.`;
  await revise(interactive, { changes, messageOf: messageOf ?? then, revision: { kind: "restored" }, news }, signal);
  return last.what;
}

/** Gives the proposal another subject and body. The model sees them with the next prompt. */
export async function reword(
  interactive: InteractiveSession,
  commit: string,
  description: string,
  signal: AbortSignal,
): Promise<void> {
  if (!description.trim()) throw new ProfferError("usage", "The message is empty.", "Its first line is the subject.");
  const proposal = await unappliedProposal(interactive, commit);
  const message = withDescription(proposal.message, interactive.redactor.text(description));
  await revise(interactive, { changes: [], messageOf: { ...proposal, message } }, signal);
}
