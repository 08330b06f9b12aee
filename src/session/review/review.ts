/** `proffer review`: a read-only run that is given a diff, and reports findings. */

import { ProfferError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { top } from "../../git/paths.ts";
import { openRepository, type Repository, resolveCommit } from "../../git/repository.ts";
import { diffTrees, emptyTree } from "../../git/trees.ts";
import { commitToShow } from "../../proposal/diff.ts";
import { descriptionOf, rawCommitOf, trailerOf } from "../../proposal/message.ts";
import { otherChanges } from "../../proposal/other-changes.ts";
import { allProposals, type ProposalHead, pickProposal } from "../../proposal/refs.ts";
import { readProposal } from "../../proposal/stored.ts";
import { sessionFile } from "../../sessions/store.ts";
import { markAsLatest } from "../../sessions/writer.ts";
import { hiddenIn } from "../../workspace/hidden-files.ts";
import { normalGit } from "../../workspace/private-git.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { RunResult } from "../events.ts";
import { type RunOptions, run } from "../one-shot.ts";
import { commitsIn } from "../resolve/commits.ts";
import type { SessionOptions } from "../session.ts";
import { diffToReview, ruledChanges } from "./diff-to-review.ts";
import { findingsIn, reviewRequest } from "./findings.ts";

export interface ReviewOptions extends Omit<RunOptions, "origin">, Pick<SessionOptions, "budget"> {
  /** A proposal, or the revision that the branch is compared with. Without it, the uncommitted work is reviewed. */
  target?: string;
}

interface Subject {
  title: string;
  /** What its author says of it. */
  about?: string;
  /** The commit whose files the reviewer reads. Without it, they are the checkout's. */
  base?: string;
  from: string;
  /** Without it, the diff ends at the files that the reviewer reads. */
  to?: string;
  /** The session that made it. */
  sessionId?: string;
}

const nothingToReview = (why: string, hint: string): ProfferError =>
  new ProfferError("usage", `There is nothing to review: ${why}.`, hint);

async function uncommittedWork(repository: Repository): Promise<Subject> {
  const from = repository.head ?? (await emptyTree(repository.git));
  const none = { ref: "", runId: "", commit: from, baseline: from, message: "", changes: [] };
  if ((await otherChanges(repository, none)).length > 0) return { title: "the uncommitted work", from };
  throw nothingToReview(
    "no work is uncommitted",
    "For a branch, run `proffer review main`. For a proposal, `proffer review last`.",
  );
}

async function branchAgainst(repository: Repository, name: string, commit: string): Promise<Subject> {
  const { git, head } = repository;
  const from = head && (await git.lookUp(["merge-base", commit, head]));
  if (!from || !head) {
    throw nothingToReview(
      `HEAD shares no history with ${oneLine(name, 100)}`,
      "In a shallow clone, run `git fetch --unshallow` first.",
    );
  }
  if ((await diffTrees(git, from, head)).length === 0) {
    throw nothingToReview(
      `HEAD changes nothing that ${oneLine(name, 100)} lacks`,
      "Name the branch that yours will be merged into. Plain `proffer review` takes the uncommitted work.",
    );
  }
  const about = `Its commits:\n${await commitsIn(git, [head, `^${from}`], [])}`;
  return { title: `the branch against ${oneLine(name, 100)}`, about, base: head, from };
}

async function proposalSubject({ git }: Repository, head: ProposalHead): Promise<Subject> {
  const { commit, baseline, message, runId } = await readProposal(git, head);
  const to = commitToShow(commit, await diffTrees(git, baseline, commit), rawCommitOf(message));
  const about = `Its author says:\n${descriptionOf(message)}`;
  return {
    title: `the proposal ${runId}`,
    about,
    base: commit,
    from: `${to}^`,
    to,
    sessionId: trailerOf(message, "Session"),
  };
}

/** `last` and a whole run id mean a proposal. Any other name is tried as a revision first, and then as part of a run id. */
async function subjectOf(repository: Repository, { target, settings }: ReviewOptions): Promise<Subject> {
  if (target === undefined) return uncommittedWork(repository);
  const name = target.trim();
  const all = await allProposals(repository.git);
  const pick = async (ref: string): Promise<Subject> =>
    proposalSubject(repository, await pickProposal(repository, all, ref, (message) => settings.notices.push(message)));
  if (name === "last" || /^(refs\/)?proffer\/agent\//.test(name) || all.some(({ runId }) => runId === name))
    return pick(name);
  let commit: string;
  try {
    commit = await resolveCommit(repository, name);
  } catch (error) {
    if (name && all.some(({ runId }) => runId.startsWith(name))) return pick(name);
    throw error;
  }
  const isProposal = commit !== repository.head && /^[0-9a-f]+$/.test(name) && all.some((one) => one.commit === commit);
  return isProposal ? pick(commit) : branchAgainst(repository, name, commit);
}

/** Like `run`, it never rejects. The task, which may be empty, says what to look at most. The result has `findings`. */
export function review(given: ReviewOptions): Promise<RunResult> {
  const only = { readOnly: true, noVerify: true, apply: false, pr: false, review: false, attempts: 1 };
  const options = { ...given, settings: { ...given.settings, ...only }, origin: { kind: "new" } } as const;
  return run(options, async () => {
    const repository = await openRepository(options.cwd, options.env);
    const { title, about, base, from, to, sessionId } = await subjectOf(repository, options);
    return {
      task: [`Review ${title}.`, options.task.trim()].filter(Boolean).join("\n\n"),
      settings: { ...options.settings, base },
      async attach(session) {
        const { slot, snapshot, plan } = session.workspace() as Workspace;
        const window = await session.contextWindow(options.signal);
        const [git, end] = [normalGit(slot, top), to ?? snapshot.baseline.commit];
        const diff = await diffToReview(git, [from, end], window, [
          ...hiddenIn(repository),
          ...(await ruledChanges(git, [from, end], { rules: options.settings.rules, top: repository.root })),
        ]);
        if (diff.notice) plan.notify(diff.notice);
        return [{ type: "text", text: [reviewRequest, about, diff.text].filter(Boolean).join("\n\n") }];
      },
      addToResult({ final_answer, status }) {
        // `--continue` should take the session that made the proposal, since only that one can act on the findings.
        if (sessionId && /^[\w-]+$/.test(sessionId))
          markAsLatest(sessionFile(options.folders.data, repository.project, sessionId));
        const findings = findingsIn(final_answer);
        return { findings: status === "clean" || findings?.length ? findings : null };
      },
    };
  });
}
