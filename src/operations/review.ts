/** Reads one exact commit of a proposal for a reviewer who has no session open: its files, and how it came about. */

import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { attempt } from "../base/files.ts";
import { parentRunOf } from "../base/ids.ts";
import { oneLine } from "../base/text.ts";
import { readBlobs, sizesOf } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { textOf } from "../git/paths.ts";
import { openRepository } from "../git/repository.ts";
import { diffTrees, type Entry } from "../git/trees.ts";
import { listObstacles } from "../proposal/apply-checkout.ts";
import { planApply } from "../proposal/apply-plan.ts";
import { commitBetween } from "../proposal/compare.ts";
import { Contents } from "../proposal/contents.ts";
import { checkoutOf } from "../proposal/destination.ts";
import { patchBetween } from "../proposal/diff.ts";
import { type FileDiff, splitPatch } from "../proposal/file-diffs.ts";
import { type Flag, flagChanges } from "../proposal/flags.ts";
import { type ChangedFile, divide } from "../proposal/hunks.ts";
import { descriptionOf, exactCommitOf, trailerOf, verificationIn } from "../proposal/message.ts";
import { allProposals, keptBy, type ProposalHead, pickProposal } from "../proposal/refs.ts";
import { readProposal, type StoredProposal } from "../proposal/stored.ts";
import type { Verification } from "../proposal/verification.ts";
import { nameOf } from "../sessions/proposal-history.ts";
import type { Context } from "../settings/context.ts";
import { maxDiffBytes } from "./diffs.ts";
import { ownCheckout } from "./own-checkouts.ts";
import { type EarlierVersion, pastOf } from "./proposal-past.ts";
import { describe, type Listed, type Place } from "./proposals.ts";

export interface Side extends Entry {
  bytes: number;
}

export interface ReviewedFile extends FileDiff {
  before: Side | null;
  after: Side | null;
  /** The ids that make `pick` take all of the file. A comparison has none. */
  picks: string[];
  /** The id of each hunk in `lines`, if they can be taken one by one. */
  hunkPicks: string[];
}

export interface Review {
  ref: string;
  run_id: string;
  commit: string;
  session_id: string | null;
  /** The other agent that made it, or else the model. */
  author: string | null;
  /** The subject and the body. */
  description: string;
  /** The output is null if the session does not have it. */
  verify: (Verification & { output: string | null }) | null;
  flags: Flag[];
  /** The versions that led to this one, the oldest first. */
  earlier: EarlierVersion[];
  /** Null if the diff is over 8 MB. */
  files: ReviewedFile[] | null;
}

export interface Attempt extends Listed {
  author: string | null;
  /** Whether proffer ranked it first. It is false for all while some are still at work. */
  won: boolean;
  flags: Flag[];
  paths: string[];
  cost: number | null;
  elapsed_ms: number | null;
}

/** What can change about a proposal while it is being read. */
export interface Standing extends Listed {
  /** The checkout that it was made in if that is still there, and otherwise the one that was asked about. */
  checkout: string;
  /** What is in its way, if it conflicts. */
  conflict: string | null;
  /** The newest run of its session that has a proposal, if that is a later one. */
  later: string | null;
  /** All attempts at its task, itself among them. */
  attempts: Array<{ run_id: string; commit: string }>;
}

const authorOf = (message: string): string | null =>
  trailerOf(message, "Engine") ?? trailerOf(message, "Model") ?? null;

async function isA(git: Git, type: "commit" | "blob", oid: string): Promise<boolean> {
  return /^[0-9a-f]{40,64}$/.test(oid) && (await git.text(["cat-file", "--batch-check=%(objecttype)"], oid)) === type;
}

async function find({ cwd, env }: Place, ref: string) {
  const repository = await openRepository(cwd, env);
  const all = await allProposals(repository.git);
  const head = await pickProposal(repository, all, ref);
  const first = trailerOf(head.message, "Rival") ?? head.runId;
  const rivals = all.filter(({ runId, message }) => (trailerOf(message, "Rival") ?? runId) === first);
  return { repository, all, head, rivals: rivals.sort((one, other) => one.runId.localeCompare(other.runId)) };
}

export async function standingOf(place: Place, ref: string): Promise<Standing> {
  const { repository, all, head, rivals } = await find(place, ref);
  const { git } = repository;
  const checkout = await ownCheckout(repository, head);
  const [listed] = (await describe(checkout, [head], all)) as [Listed];
  const { changes = [] } = listed.state === "conflicts" ? await readProposal(git, head) : {};
  const obstacles = attempt(() => planApply(checkoutOf(checkout), changes).obstacles) ?? [];
  const follows = ({ runId, message }: ProposalHead): boolean =>
    runId > head.runId && !keptBy(runId) && !parentRunOf(runId) && trailerOf(message, "Session") === listed.session_id;
  return {
    later: all.find(follows)?.runId ?? null,
    ...{ ...listed, checkout: checkout.root, conflict: obstacles.length > 0 ? listObstacles(obstacles) : null },
    attempts: rivals.map(({ runId, commit }) => ({ run_id: runId, commit })),
  };
}

/** All attempts at the task of the proposal `ref`, in the order in which they started. */
export async function attemptsAt(context: Context, ref: string): Promise<Attempt[]> {
  const { repository, all, rivals } = await find(context, ref);
  const listed = await describe(repository, rivals, all);
  const isRanked = rivals.some(({ lost }) => lost);
  return together(
    rivals.map(async (head, at) => {
      const proposal = await readProposal(repository.git, head);
      const { changes, message } = proposal;
      const { cost, elapsed_ms } = await pastOf(context, repository, proposal);
      return {
        ...(listed[at] as Listed),
        ...{ author: authorOf(message), won: isRanked && !head.lost, cost, elapsed_ms },
        flags: await flagChanges(repository.git, changes),
        paths: changes.map(({ path }) => textOf(path)),
      };
    }),
  );
}

/** What `commit` changes. The sides of a file that became a symlink are listed apart, as git prints them. */
async function filesOf(git: Git, commit: string): Promise<ReviewedFile[] | null> {
  const parent = `${commit}^`;
  const [patch, changes] = await together([
    patchBetween(git, parent, commit, maxDiffBytes),
    diffTrees(git, parent, commit),
  ]);
  if (!patch) return null;
  const byPath = new Map(changes.map((change) => [textOf(change.path), change]));
  const sizes = await sizesOf(
    git,
    changes.flatMap(({ before, after }) => [before?.oid ?? [], after?.oid ?? []].flat()),
  );
  const sideOf = (entry: Entry | null | undefined): Side | null =>
    entry ? { ...entry, bytes: sizes.get(entry.oid) ?? 0 } : null;
  return splitPatch(patch.toString()).map((file) => ({
    ...{ ...file, picks: [], hunkPicks: [] },
    before: file.notes[0]?.startsWith("new ") ? null : sideOf(byPath.get(file.oldPath ?? file.path)?.before),
    after: file.notes.includes("deleted") ? null : sideOf(byPath.get(file.path)?.after),
  }));
}

/**
 * Adds the ids for `pick`. If git's hunks differ from those of `pick`, the latter are shown, so each checkbox is exact.
 */
function withPicks(file: ReviewedFile, divided: ReadonlyMap<string, ChangedFile>): ReviewedFile {
  const { id, hunks = [] } = divided.get(file.path) ?? {};
  const ofText = file.oldPath === undefined ? hunks.filter(({ header }) => header.startsWith("@@")) : [];
  // Taking one half of a rename would delete the file or double it.
  if (ofText.length === 0) return { ...file, picks: [id ?? [], divided.get(file.oldPath ?? "")?.id ?? []].flat() };
  const patch = ["diff --git a/x b/x", ...ofText.flatMap(({ header, lines }) => [header, ...lines])].join("\n");
  const [{ lines, added, removed }] = splitPatch(patch) as [FileDiff];
  const shapeOf = (all: FileDiff["lines"]): string => all.map(({ sign, number }) => `${sign}${number}`).join();
  return {
    ...{ ...file, ...(shapeOf(lines) !== shapeOf(file.lines) && { lines, added, removed }) },
    ...{ picks: hunks.map((hunk) => hunk.id), hunkPicks: ofText.map((hunk) => hunk.id) },
  };
}

async function wholeOf(git: Git, proposal: StoredProposal): Promise<ReviewedFile[] | null> {
  const files = await filesOf(git, exactCommitOf(proposal));
  if (!files) return null;
  const divided = await divide(new Contents(git), proposal, proposal.changes);
  const byPath = new Map(divided.map(({ file }) => [file.path, file]));
  return files.map((file) => withPicks(file, byPath));
}

export interface ReviewOptions {
  ref: string;
  /** The version to read. Without it, that is the one that the ref names now. */
  commit?: string;
  /** The commit of an earlier version or of another attempt. The files then show only what differs from that. */
  since?: string;
}

export async function readReview(context: Context, { ref, commit, since }: ReviewOptions): Promise<Review> {
  const { repository, head } = await find(context, ref);
  const { git } = repository;
  const read = async (version: string): Promise<StoredProposal> => {
    if (await isA(git, "commit", version)) return readProposal(git, nameOf({ runId: head.runId, commit: version }));
    const message = `This repository has no version ${oneLine(version, 64)} of the proposal.`;
    throw new ProfferError("usage", message, "Open the proposal as it is now.");
  };
  const proposal = commit ? await read(commit) : await readProposal(git, head);
  const { message, changes } = proposal;
  const [files, flags, { earlier, verifyOutput }] = await together([
    since ? filesOf(git, await commitBetween(git, await read(since), proposal)) : wholeOf(git, proposal),
    flagChanges(git, changes),
    pastOf(context, repository, proposal),
  ]);
  const verify = verificationIn(message);
  return {
    ...{ ref: head.ref, run_id: head.runId, commit: proposal.commit, author: authorOf(message) },
    ...{ session_id: trailerOf(message, "Session") ?? null, description: descriptionOf(message) },
    ...{ verify: verify && { ...verify, output: verifyOutput }, flags, earlier, files },
  };
}

/** The content of one side of a file. */
export async function contentOf({ cwd, env }: Place, oid: string): Promise<Buffer> {
  const { git } = await openRepository(cwd, env);
  const isBlob = await isA(git, "blob", oid);
  const content = isBlob && (await readBlobs(git, [oid])).get(oid);
  if (content) return content;
  throw new ProfferError("usage", "That file is not in the repository, or is over 32 MB.", "Read it with git show.");
}
