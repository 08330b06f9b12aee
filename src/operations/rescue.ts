import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entryAt, namesIn } from "../base/files.ts";
import { parentRunOf } from "../base/ids.ts";
import { onDisk } from "../git/paths.ts";
import { storeOf } from "../git/repository.ts";
import { deliver, digestOf, wereDelivered } from "../proposal/deliver.ts";
import { unpin } from "../proposal/pin.ts";
import { allProposals } from "../proposal/refs.ts";
import { readProposal } from "../proposal/stored.ts";
import type { SessionRecord } from "../sessions/records.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { captureChanges } from "../workspace/capture.ts";
import { type RunRecord, readRecord, writeRecord } from "../workspace/record.ts";
import { runsFolder, Slot } from "../workspace/slot.ts";
import { undoVerification } from "../workspace/verify-mark.ts";

/** A killed run's launcher holds the lock until it has ended the run's processes. */
export const dyingMs = 300;

async function save(slot: Slot, record: RunRecord): Promise<string | null> {
  const { baseline, commonDir, runId } = record;
  if (!baseline || record.delivered) return null;
  if (!existsSync(commonDir)) throw new Error(`its repository is no longer at ${commonDir}`);
  await undoVerification(slot, baseline);
  // A run that died after its last change was saved has a whole proposal already, with the model's own message.
  const store = storeOf(commonDir, slot.env);
  const saved = (await allProposals(store)).find((one) => one.runId === runId);
  const { changes } = await captureChanges(slot, baseline, []);
  if (saved && isDeepStrictEqual(changes, (await readProposal(store, saved)).changes)) return saved.ref;
  // The user has dropped it.
  if (!saved && wereDelivered(slot, changes)) return null;
  // It added nothing to the proposal that it was given, which still stands unless the user has dropped it.
  if (!saved && record.carries && record.standing?.digest === digestOf(changes)) return null;
  // Dated when it was done, so that `last` does not pass over the runs that came after.
  const files = [slot.path("run.json"), ...changes.map(({ path }) => onDisk(slot.tree, path))];
  const date = files.reduce((latest, file) => Math.max(latest, entryAt(file)?.ctimeMs ?? 0), 0);
  const cutShort = record.keptAt
    ? "its proposal could not be saved at the time"
    : "proffer was killed, or could not save it";
  const { proposal } = await deliver(slot, record, baseline, { answer: null, cutShort, written: [], date });
  return proposal?.ref ?? null;
}

/** Saves what a run that is no longer alive left in its worktree. Returns the ref, if there was anything to save. */
export async function rescue(slot: Slot, record: RunRecord): Promise<string | null> {
  const ref = await save(slot, record);
  writeRecord(slot, { ...record, delivered: true });
  await unpin(record, slot.env);
  return ref;
}

/** Rescues the dead runs of a session that is about to go on, and says what it saved. A live run is left alone. */
export async function rescueRunsOf(records: readonly SessionRecord[], { env, folders }: Context): Promise<string[]> {
  const notices: string[] = [];
  const runs = runsFolder(ensureDataFolder(folders));
  const own = new Set(records.flatMap((record) => (record.type === "run" ? record.run_id : [])));
  const ofSubagents = own.size > 0 ? namesIn(runs).filter((name) => own.has(parentRunOf(name) ?? "")) : [];
  for (const runId of [...ofSubagents, ...own]) {
    const folder = join(runs, runId);
    const slot = existsSync(folder) ? await Slot.open(folder, env, dyingMs * 5) : null;
    try {
      const record = slot && readRecord(folder);
      if (!record || (record.delivered && record.keptAt)) continue;
      const ref = await rescue(slot, record);
      if (ref) notices.push(`The changes of a run that did not end are saved as ${ref}.`);
      slot.discard();
    } catch (cause) {
      const message = `The changes in ${join(folder, "tree")} could not be saved: ${messageOf(cause)}`;
      throw new ProfferError("failed", message, "Fix the cause, then run the command again.", { cause });
    } finally {
      slot?.lock.release();
    }
  }
  return notices;
}
