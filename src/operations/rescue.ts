import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entryAt, namesIn } from "../base/files.ts";
import { parentRunOf } from "../base/ids.ts";
import type { Git } from "../git/git.ts";
import { removeEmptyObjects } from "../git/loose-objects.ts";
import { onDisk } from "../git/paths.ts";
import { type Repository, storeOf } from "../git/repository.ts";
import { deliver, digestOf, wereDelivered } from "../proposal/deliver.ts";
import { trailerOf } from "../proposal/message.ts";
import { unpin } from "../proposal/pin.ts";
import { allProposals, type ProposalHead, proposalRef } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import type { RunStart, SessionRecord } from "../sessions/records.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { hasUnsavedCommits } from "../workspace/agent-refs.ts";
import { type Baseline, type RunRecord, readRecord, writeRecord } from "../workspace/record.ts";
import { repairSlot } from "../workspace/repair.ts";
import { withRoom } from "../workspace/room.ts";
import { runsFolder, Slot } from "../workspace/slot.ts";
import { removeTornRefs } from "../workspace/torn.ts";
import { locate, removeTornProposal, repositoryAround } from "./rescue/locate.ts";
import { type LastSaved, recoverWorktree } from "./rescue/recover.ts";

/** A killed run's launcher holds the lock until it has ended the run's processes. */
export const dyingMs = 300;

interface Saved {
  /** The run's proposal, if it has one, and then those of the agent's stashes and commits. */
  refs: string[];
  notices: string[];
}

const nothing: Saved = { refs: [], notices: [] };

interface Rescued extends Pick<Saved, "refs"> {
  /** Warnings about work that may be missing or damaged. */
  doubts: string[];
  /** Why the worktree must stay, if it must. */
  holdsMore: string | null;
}

/** Returns the changes of the run's own proposal, or else of the earlier one that it was given. */
async function lastSaved(store: Git, all: ProposalHead[], record: RunRecord): Promise<LastSaved> {
  const { runId, carries, standing, filledAt } = record;
  const isOfLine = (one: ProposalHead): boolean =>
    carries !== undefined && one.runId < runId && [one.runId, trailerOf(one.message, "Carries")].includes(carries);
  const last = all.find((one) => one.runId === runId) ?? all.find(isOfLine);
  const changes = last ? (await readProposal(store, last)).changes : [];
  const isUnrecorded = last?.runId === runId && filledAt !== undefined && standing?.digest !== digestOf(changes);
  return { changes, unrecordedAt: isUnrecorded ? last.time : undefined };
}

async function save(slot: Slot, record: RunRecord & { baseline: Baseline }): Promise<Saved> {
  const { commonDir, runId } = record;
  // The proposal gets the date of the work, so that `last` still means a run that came after it.
  const notedAt = entryAt(slot.path("run.json"))?.ctimeMs ?? 0;
  const hadPowerCut = (await repairSlot(slot, record, record.baseline)) || slot.wasRemounted();
  const store = storeOf(commonDir, slot.env);
  if (hadPowerCut) removeEmptyObjects(join(commonDir, "objects"));
  const wasTorn = await removeTornProposal(record, slot.env);
  const all = await allProposals(store);
  const saved = all.find((one) => one.runId === runId);
  const changes = await recoverWorktree(slot, record, hadPowerCut, () => lastSaved(store, all, record));
  const hasMore = hasUnsavedCommits(slot, runId, record.baseline);
  // A run that died after its last change was saved has a whole proposal already, with the model's own message.
  if (saved && !hasMore && isDeepStrictEqual(changes, (await readProposal(store, saved)).changes))
    return { refs: [saved.ref], notices: [] };
  // The user has dropped it. After a power cut, its ref may just as well have been lost.
  if (!saved && !hasMore && !hadPowerCut && !wasTorn && wereDelivered(slot, changes)) return nothing;
  // It added nothing to the proposal that it was given, which still stands unless the user has dropped it.
  const addedNothing = record.carries && record.standing?.digest === digestOf(changes);
  if (!saved && !hasMore && addedNothing && !existsSync(slot.path("imported"))) return nothing;

  const times = changes.map(({ path }) => entryAt(onDisk(slot.tree, path))?.ctimeMs ?? 0);
  const date = times.reduce((latest, time) => Math.max(latest, time), notedAt);
  const cause = record.keptAt
    ? "its proposal could not be saved at the time"
    : "proffer was killed, or could not save it";
  const cutShort = [cause, record.doubts?.join(" ")].filter(Boolean).join(". ");
  const { proposal, kept, notices } = await deliver(slot, record, record.baseline, {
    answer: null,
    cutShort,
    written: [],
    date,
  });
  return { refs: [...(proposal ? [proposal] : []), ...kept].map(({ ref }) => ref), notices };
}

/**
 * Saves what a run that is no longer alive left in its worktree. `here` is the repository that the user is in, which is
 * the run's own if that has been moved.
 */
export async function rescue(slot: Slot, stored: RunRecord, here: Repository | undefined): Promise<Rescued> {
  const located = await locate(stored, here, slot.env);
  const record = { ...(located ?? stored) };
  const { baseline, commonDir, runId } = record;
  for (const { commonDir } of located ? [record, ...(baseline?.submodules ?? [])] : []) {
    removeTornRefs(commonDir, (name) => name.includes(runId) || name.startsWith(`checkpoint/${record.sessionId}/`));
  }
  let { refs, notices } = nothing;
  if (baseline && !record.delivered && !existsSync(slot.tree)) {
    notices = [`The worktree ${slot.tree} was deleted, so any changes that the run had not saved are gone.`];
  } else if (baseline && !record.delivered) {
    if (!located)
      throw new Error(`its repository is no longer at ${commonDir}. If it was moved, run this in its new place`);
    const filled = Object.assign(record, { baseline });
    ({ refs, notices } = await withRoom(slot, [commonDir], () => save(slot, filled)));
    await withRoom(slot, [], () => writeRecord(slot, { ...record, delivered: true }));
  }
  if (located) await unpin(record, slot.env);
  const holdsMore = `files that were left out of its proposal are in ${slot.path("left-out")}. Delete ${slot.folder} when you are done with them`;
  const doubts = stored.delivered ? [] : [...(record.doubts ?? []), ...notices];
  return { refs, doubts, holdsMore: record.holdsMore ? holdsMore : null };
}

function recordOrReason(folder: string): RunRecord | undefined | string {
  try {
    return readRecord(folder);
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Rescues the dead runs of a session that is about to go on, and says what it saved. A live run is left alone.
 * `restore` gets the record of a run with work that the session's file has lost.
 */
export async function rescueRunsOf(
  records: readonly SessionRecord[],
  context: Context,
  restore: (run: RunStart) => void,
): Promise<string[]> {
  const { cwd, env, folders } = context;
  const notices: string[] = [];
  const runs = runsFolder(ensureDataFolder(folders));
  const own = new Set(records.flatMap((record) => (record.type === "run" ? record.run_id : [])));
  const ofSubagents = own.size > 0 ? namesIn(runs).filter((name) => own.has(parentRunOf(name) ?? "")) : [];
  // A power cut can take the end of a session's file, with the record of its last run.
  const sessionId = records[0]?.type === "session" ? records[0].session_id : undefined;
  const unlisted = (sessionId ? namesIn(runs) : []).filter((name) => {
    const record = own.has(name) || ofSubagents.includes(name) ? undefined : recordOrReason(join(runs, name));
    return typeof record === "object" && record.sessionId === sessionId;
  });
  for (const runId of [...ofSubagents, ...own, ...unlisted]) {
    const folder = join(runs, runId);
    const slot = existsSync(folder) ? await Slot.open(folder, env, unlisted.includes(runId) ? 0 : dyingMs * 5) : null;
    try {
      const record = slot && recordOrReason(folder);
      // No retry can bring a record back, so that must not keep the session from going on.
      if (typeof record === "string")
        notices.push(`The changes in ${join(folder, "tree")} cannot be saved: ${record}.`);
      if (!slot || !record || typeof record === "string" || (record.delivered && record.keptAt)) continue;
      const { refs, doubts, holdsMore } = await rescue(slot, record, await repositoryAround(cwd, env));
      if (refs.length > 0) notices.push(`The changes of a run that did not end are saved as ${refs.join(" and ")}.`);
      notices.push(...doubts);
      if (unlisted.includes(runId) && !parentRunOf(runId) && refs.includes(proposalRef(runId))) {
        const { verify, flags, base } = records.findLast((one) => one.type === "run") ?? {};
        const { model, root, source, carries } = record;
        const inherited = { root, source, verify, flags, base };
        restore({ type: "run", run_id: runId, model, carries: carries !== undefined, ...inherited });
      }
      if (holdsMore) notices.push(`Run ${runId}: ${holdsMore}.`);
      else slot.discard();
    } catch (cause) {
      const message = `The changes in ${join(folder, "tree")} could not be saved: ${messageOf(cause)}`;
      throw new ProfferError("failed", message, "Fix the cause, then run the command again.", { cause });
    } finally {
      slot?.lock.release();
    }
  }
  return notices;
}
