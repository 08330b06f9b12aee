import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { together } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { bytesOf, entryAt } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { exactLine } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { removeEmptyObjects } from "../git/loose-objects.ts";
import { type GitPath, onDisk, textOf, top } from "../git/paths.ts";
import { type Change, diffTrees, sideOf } from "../git/trees.ts";
import { captureChanges } from "../workspace/capture.ts";
import { rawGit } from "../workspace/private-git.ts";
import type { Baseline, RunRecord, Standing } from "../workspace/record.ts";
import { removeGitLeftovers, withRoom } from "../workspace/room.ts";
import type { Slot } from "../workspace/slot.ts";
import type { LeftOut } from "../workspace/survey.ts";
import { compose, refsFor } from "./compose.ts";
import { commitToShow, type Size, statOf } from "./diff.ts";
import { type Flag, flagChanges } from "./flags.ts";
import { importCommits, type Recipient, recipientsOf } from "./import.ts";
import { mergedHistory } from "./merged-history.ts";
import {
  commitMessage,
  completes,
  describe,
  keptVerdictNotice,
  type ModelReport,
  rawCommitOf,
  trailerOf,
} from "./message.ts";
import { checkoutMark, checkpointRef, proposalRef } from "./refs.ts";
import { findSetAside, type Kept, keepSetAside } from "./set-aside.ts";
import type { StoredProposal } from "./stored.ts";

export interface Proposal {
  ref: string;
  commit: string;
  stat: string;
  size: Size;
  flags: Flag[];
  message: string;
  changes: Change[];
}

export interface Delivery {
  /** Null when nothing differs from the baseline. */
  proposal: Proposal | null;
  leftOut: LeftOut[];
  /** Whether the files are still those that the existing message describes. */
  unchanged: boolean;
  /** The message and verification to keep for the next save. */
  standing?: Standing;
  /** The stashes and commits that this call saved as proposals of their own. */
  kept: Kept[];
  /** What the user has to be told about other stashes and commits. */
  notices: string[];
}

export interface ProposalMetadata extends Pick<ModelReport, "answer" | "cutShort"> {
  /** The paths that edit verbs wrote. */
  written: Iterable<GitPath>;
  /** The value of the trailer `Proffer-Verify`. */
  verify?: string | null;
  /** Keeps the proposal as it is now under this name in `refs/proffer/checkpoint/`, however the run's ref moves. */
  checkpoint?: string;
  /** The commit's date, if not now, in epoch milliseconds. */
  date?: number;
}

export const digestOf = (changes: readonly Change[]): string =>
  sha256(JSON.stringify(changes.map(({ path, before, after }) => ({ path, before, after }))));

/** Whether these are the changes of the slot's last proposal, whatever has become of that. */
export function wereDelivered(slot: Slot, changes: readonly Change[]): boolean {
  return bytesOf(slot.path("imported")).toString() === digestOf(changes);
}

/** Builds the `Proposal` for one that an earlier run saved. */
export async function proposalOf(
  git: Git,
  { ref, commit, baseline, message, changes }: StoredProposal,
): Promise<Proposal> {
  const shown = commitToShow(commit, await diffTrees(git, baseline, commit), rawCommitOf(message));
  const [{ stat, size }, flags] = await together([statOf(git, shown), flagChanges(git, changes)]);
  return { ref, commit, stat, size, flags, message, changes };
}

/** Picks the message. If no file changed, it keeps the old one unless the report completes unfinished work. */
function messageFor(
  { standing, task, model, engine }: RunRecord,
  metadata: ProposalMetadata,
  digest: string,
): Standing {
  const verify = metadata.verify ? exactLine(metadata.verify) : undefined;
  const report = { ...metadata, task };
  if (standing?.digest === digest && !standing.provisional) {
    const kept = verify ? { ...standing, verify, verifyIsStale: false } : standing;
    return completes(report, kept.description)
      ? { ...kept, description: describe(report, kept.description), model, engine }
      : kept;
  }
  // The user's own command has changed the files. That must not wipe out a failed verification.
  if (standing && !verify && !metadata.answer && !metadata.cutShort)
    return { ...standing, digest, verifyIsStale: true };
  return { description: describe(report, standing?.description), model, engine, verify, digest };
}

/**
 * Turns what the worktree holds into a proposal in the user's repository. Nothing may be running in it. A later call
 * moves the run's refs, or deletes them if nothing differs any more. `last` is kept if it would only be made again.
 */
export async function deliver(
  slot: Slot,
  record: RunRecord,
  baseline: Baseline,
  metadata: ProposalMetadata,
  last?: Proposal | null,
): Promise<Delivery> {
  const repositories = recipientsOf(record, baseline).map(({ commonDir }) => commonDir);
  const attempt = (): Promise<Delivery> =>
    withRoom(slot, repositories, async () => {
      removeGitLeftovers(slot);
      const wasInterrupted = metadata.cutShort !== null && !metadata.verify;
      const aside = await findSetAside(slot, record, baseline, wasInterrupted);
      const delivery = await deliverFiles(slot, record, baseline, metadata, last);
      const { kept, lost } = await keepSetAside(slot, record, baseline, aside, metadata.date);
      const message = delivery.proposal?.message ?? "";
      const remark = delivery.unchanged ? keptVerdictNotice(metadata.answer, message) : trailerOf(message, "History");
      return { ...delivery, kept, notices: [...aside.notices, ...lost, ...(remark ? [remark] : [])] };
    });
  return attempt().catch((error) => {
    // The user's repository may have an empty file in place of an object that the slot therefore did not store.
    const folders = /is empty|corrupt|unable to read/.test(messageOf(error)) ? repositories : [];
    if (!folders.filter((folder) => removeEmptyObjects(join(folder, "objects"))).length) throw error;
    return attempt();
  });
}

async function deliverFiles(
  slot: Slot,
  record: RunRecord,
  baseline: Baseline,
  metadata: ProposalMetadata,
  last?: Proposal | null,
): Promise<Omit<Delivery, "kept" | "notices">> {
  const { runId, sessionId, root } = record;
  const { changes, leftOut } = await captureChanges(slot, baseline, metadata.written);
  const recipients = recipientsOf(record, baseline);
  const checkout = recipients.at(-1) as Recipient;
  const history = changes.length > 0 ? ((await mergedHistory(slot, checkout)) ?? record.standing?.history) : undefined;
  const standing = { ...messageFor(record, metadata, digestOf(changes)), history };
  const unchanged = standing.digest === record.standing?.digest && !record.standing.provisional;
  // A pass on other files proves nothing, but a failure stands until the command passes.
  const verify = standing.verifyIsStale && standing.verify?.startsWith("passed") ? undefined : standing.verify;
  const isLast =
    last?.message.startsWith(`${standing.description}\n\nProffer-`) && trailerOf(last.message, "Verify") === verify;
  if (last && isLast && wereDelivered(slot, changes)) return { proposal: last, leftOut, unchanged, standing };
  const { engine } = standing.model === undefined ? record : standing;
  const message = (pinned: string | null, raw: string | null): string =>
    commitMessage(standing.description, {
      Run: runId,
      Session: sessionId,
      Engine: engine,
      Model: (standing.model ?? record.model) || null,
      Base: pinned,
      Source: record.source,
      History: history,
      Verify: verify,
      Carries: record.carries,
      Rival: record.rival,
      Checkout: checkoutMark(record),
      Raw: raw,
    });
  const composed = await compose({ slot, root, baseline, changes, message, date: metadata.date }, checkout);
  const whole = composed.get(top);

  async function save(): Promise<void> {
    const again = existsSync(slot.path("imported"));
    if (whole || again) writeFileSync(slot.path("imported"), "");
    for (const to of recipients) {
      const refs = refsFor(runId, to, composed);
      if (to.path === top && whole && metadata.checkpoint) {
        refs
          .set(checkpointRef(metadata.checkpoint), whole.commit)
          .set(checkpointRef(`${metadata.checkpoint}.raw`), whole.raw);
      }
      await importCommits(slot, to, again ? refs : new Map([...refs].filter(([, oid]) => oid)));
    }
    if (whole) writeFileSync(slot.path("imported"), digestOf(changes));
  }

  if (!whole) return save().then(() => ({ proposal: null, leftOut, unchanged }));
  const git = rawGit(slot);
  const sizes = new Map(
    sideOf(changes, "after").map(([path, { oid }]) => [oid, entryAt(onDisk(slot.tree, path))?.size ?? 0]),
  );
  const [, { stat, size }, flags] = await together([
    save(),
    statOf(git, whole.shown),
    flagChanges(git, changes, sizes),
  ]);
  for (const path of [...composed.values()].flatMap(({ unfiltered }) => unfiltered)) {
    flags.push({
      path: textOf(path),
      reason: "its clean filter failed: `git show` lacks this change, apply writes it",
    });
  }
  const proposal = { ref: proposalRef(runId), commit: whole.commit, stat, size, flags, changes };
  return { proposal: { ...proposal, message: message(baseline.pinned, whole.raw) }, leftOut, unchanged, standing };
}
