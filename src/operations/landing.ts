/** Takes proposals into the checkout: whole or in part, one or a queue, with or without commits. */
import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { type Applied, type ApplyOptions, applyQueue } from "../proposal/apply.ts";
import type { Queued } from "../proposal/apply-step.ts";
import { Contents } from "../proposal/contents.ts";
import { type ChangedFile, divide } from "../proposal/hunks.ts";
import { allProposals, pickProposal } from "../proposal/refs.ts";
import { type PathSelection, pathFilter, pickChanges, withWholeRenames } from "../proposal/selection.ts";
import { readProposals, type StoredProposal } from "../proposal/stored.ts";
import { type Undone, type UndoOptions, undoLastApply } from "../proposal/undo.ts";
import type { Place } from "./proposals.ts";

export type { Applied, ChangedFile, Undone };

/** One proposal of a queue. */
export interface Wanted {
  /** A ref, a run id, a unique prefix of one, or `last`. */
  ref: string;
  /** The commit that the user reviewed. If the ref names another one now, nothing is applied. */
  expectCommit?: string;
  /** The ids of the files and hunks to take, from `listChanges`. Without it, all are taken. */
  pick?: readonly string[];
}

export type LandingOptions = ApplyOptions & PathSelection & Place;

export interface Landing {
  applied: Applied[];
  /** The proposal that was not applied, the reason, and the proposals after it. Null if all were applied. */
  stopped: { ref: string; error: ProfferError; untried: string[] } | null;
}

export interface ProposalChanges {
  ref: string;
  commit: string;
  files: ChangedFile[];
}

async function readWanted(
  repository: Repository,
  queue: readonly Wanted[],
  { notify }: Place,
): Promise<StoredProposal[]> {
  const all = await allProposals(repository.git);
  const heads = await together(queue.map(({ ref }) => pickProposal(repository, all, ref, notify)));
  for (const [at, head] of heads.entries()) {
    const { runId, commit } = head;
    if (heads.indexOf(head) < at) {
      throw new ProfferError("usage", `Nothing was applied: ${runId} is named twice.`, "Name each proposal once.");
    }
    const expected = queue[at]?.expectCommit ?? commit;
    if (expected === commit) continue;
    const message = `Nothing was applied: ${runId} has changed since you saw it. It is ${commit} now, and not ${oneLine(expected, 64)}.`;
    throw new ProfferError("refused", message, `Review it again with \`proffer show ${runId}\`.`);
  }
  return readProposals(repository.git, heads);
}

function refuseMisuse(queue: readonly Wanted[], { commit, edit }: LandingOptions): void {
  const misuse = (why: string, hint: string): ProfferError =>
    new ProfferError("usage", `Nothing was applied: ${why}.`, hint);
  if (queue.length === 0) throw misuse("no proposal is named", "`proffer proposals` lists them.");
  if (!commit && edit) throw misuse("only a commit has a message", "Add --commit.");
}

/**
 * Applies the proposals in order. It rejects, with nothing applied, if a name, a path or an id is wrong. A proposal
 * that cannot be applied is reported in the result, since those before it stay applied.
 */
export async function landProposals(wanted: readonly Wanted[], options: LandingOptions): Promise<Landing> {
  refuseMisuse(wanted, options);
  const repository = await openRepository(options.cwd, options.env);
  const proposals = await readWanted(repository, wanted, options);
  const isSelected = pathFilter(repository, proposals, options);
  const isLeft = pathFilter(repository, proposals, { except: options.except });
  const contents = new Contents(repository.git);
  const queue: Queued[] = [];
  for (const [at, proposal] of proposals.entries()) {
    const { pick } = wanted[at] as Wanted;
    const isChosen = await withWholeRenames(repository.git, proposal, isSelected, (change) => !isLeft(change));
    const chosen = (pick ? await pickChanges(contents, proposal, pick) : proposal.changes).filter(isChosen);
    const isWhole = !pick && chosen.length === proposal.changes.length;
    if (!isWhole && chosen.length === 0) {
      const hint = `To reject all of it, run \`proffer proposals drop ${proposal.runId}\`.`;
      throw new ProfferError("usage", `Nothing was applied: no change of ${proposal.runId} is selected.`, hint);
    }
    queue.push({ proposal, selected: isWhole ? proposal.changes : chosen });
  }
  const { applied, error } = await applyQueue(repository, queue, { ...options, contents });
  const [stopped, ...untried] = proposals.slice(applied.length);
  if (!error || !stopped) return { applied, stopped: null };
  if (proposals.length === 1) return { applied, stopped: { ref: stopped.ref, error, untried: [] } };
  error.message = error.message.replace(/^Nothing was applied/, `Nothing of ${stopped.runId} was applied`);
  return { applied, stopped: { ref: stopped.ref, error, untried: untried.map(({ ref }) => ref) } };
}

/** Applies one proposal, and rejects if it cannot be applied. */
export async function applyProposal(options: LandingOptions & Wanted): Promise<Applied> {
  const { applied, stopped } = await landProposals([options], options);
  if (stopped) throw stopped.error;
  return applied[0] as Applied;
}

/** Lists a proposal's files and hunks, with the ids that `pick` takes. */
export async function listChanges(options: Place & PathSelection & { ref: string }): Promise<ProposalChanges> {
  const repository = await openRepository(options.cwd, options.env);
  const [proposal] = (await readWanted(repository, [{ ref: options.ref }], options)) as [StoredProposal];
  const changes = proposal.changes.filter(pathFilter(repository, [proposal], options));
  const divided = await divide(new Contents(repository.git), proposal, changes);
  const { ref, commit } = proposal;
  return { ref, commit, files: divided.map(({ file }) => file) };
}

/** Takes back this checkout's last apply, with all the proposals that it landed. */
export async function undoApply(options: Place & UndoOptions): Promise<Undone> {
  return undoLastApply(await openRepository(options.cwd, options.env), options);
}
