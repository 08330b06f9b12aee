/** Brings a dead run's worktree to a state in which every difference from the baseline is the agent's work. */

import { rmSync } from "node:fs";
import { entryAt } from "../../base/files.ts";
import { parentRunOf, timeOfId } from "../../base/ids.ts";
import { someOf } from "../../base/text.ts";
import { onDisk, showPath } from "../../git/paths.ts";
import { type Change, sameEntry } from "../../git/trees.ts";
import { exclude } from "../../lending/placing.ts";
import { captureChanges } from "../../workspace/capture.ts";
import { type Baseline, type RunRecord, writeRecord } from "../../workspace/record.ts";
import { hasObjects, rebuildIndex } from "../../workspace/repair.ts";
import type { Slot } from "../../workspace/slot.ts";
import { undoVerification, verifyMarkOf } from "../../workspace/verify-mark.ts";
import { recoverBaseline } from "./baseline.ts";
import { entryIn, findDamage, isAfter, setAside, undoChanges } from "./damage.ts";

export interface LastSaved {
  changes: Change[];
  /** When it was saved, to the second, if the run ended before it could record that. */
  unrecordedAt?: number;
}

const namesOf = (changes: readonly Change[]): string =>
  someOf(
    changes.map(({ path }) => showPath(path)),
    30,
  );

/**
 * Sorts the differences from a newer snapshot, which stands in for a lost baseline. `own` are the user's later edits,
 * and `doubtful` are the paths that both the user and the agent may have changed.
 */
function sortOutUserEdits(slot: Slot, record: RunRecord, changes: readonly Change[]): [Change[], Change[]] {
  const startedAt = timeOfId(parentRunOf(record.runId) ?? record.runId);
  const [own, doubtful]: [Change[], Change[]] = [[], []];
  const deleted = new Set(changes.flatMap(({ before, after }) => (before && !after ? before.oid : [])));
  for (const change of changes) {
    // A file keeps its ctime when the agent moves its folder.
    if (!change.before && deleted.has(change.after?.oid ?? "")) continue;
    const [agents, users] = [entryIn(slot, change.path), entryAt(onDisk(record.root, change.path))];
    if (agents && !isAfter(agents.ctimeMs, record.filledAt ?? 0)) own.push(change);
    else if (users && users.ctimeMs >= startedAt) doubtful.push(change);
  }
  return [own, doubtful];
}

/**
 * Undoes what is not the agent's work, and notes in `record` what may be damaged. `hadPowerCut` tells whether a power cut is
 * known so far. `savedEarlier` gives the last proposal of this work, whose files replace damaged ones.
 */
export async function recoverWorktree(
  slot: Slot,
  record: RunRecord & { baseline: Baseline },
  hadPowerCut: boolean,
  savedEarlier: () => Promise<LastSaved>,
): Promise<Change[]> {
  const { filledAt = 0, baseline: recorded } = record;
  const baseline = await recoverBaseline(slot, record, recorded);
  const isStandIn = baseline.rawTree !== recorded.rawTree;
  const capture = async (): Promise<Change[]> => (await captureChanges(slot, baseline, [])).changes;
  const submodules = baseline.submodules.map(({ path }) => path);
  exclude(slot, record.excluded ?? [], submodules);
  if (!hadPowerCut && baseline === recorded && !record.doubts) {
    const changes = await capture();
    const isSound = (await findDamage(slot, changes, filledAt)).own.length === 0;
    if (isSound) return (await undoVerification(slot, baseline)).length > 0 ? capture() : changes;
  }

  await rebuildIndex(slot, baseline);
  let changes = await capture();
  const { changes: saved, unrecordedAt } = await savedEarlier();
  // Nothing ran after that save, and the repository's disk may have kept more than the worktree's.
  const isOlder = ({ path }: Change): boolean => (entryIn(slot, path)?.ctimeMs ?? 0) < (unrecordedAt ?? 0) + 1000;
  if (unrecordedAt && changes.every(isOlder)) return saved;
  const mark = verifyMarkOf(slot);
  const canUndo = mark && !isStandIn && (await hasObjects(slot, baseline, [mark.rawTree]));
  if (canUndo) changes = await undoVerification(slot, baseline).then(capture);
  const inSaved = new Map(saved.map(({ path, after }) => [path, after]));
  const unsaved = changes.filter(
    ({ path, after }) => !inSaved.has(path) || !sameEntry(inSaved.get(path) ?? null, after),
  );
  const { own, doubtful: cutOff } = await findDamage(slot, unsaved, filledAt);
  const [byUser, byBoth] = isStandIn ? sortOutUserEdits(slot, record, changes) : [[], []];
  const isByCheck = ({ path }: Change): boolean => (entryIn(slot, path)?.ctimeMs ?? Infinity) > (mark?.at ?? 0);
  const byCheck = mark && !canUndo ? changes.filter(isByCheck) : [];
  const notAgents = new Set([...own, ...byUser]);
  const groups: Array<[string, Change[]]> = [
    ["they may not have reached the disk whole", cutOff],
    ["the run's snapshot was lost, and you have changed them since", byBoth],
    ["the verify command may have made them", byCheck],
  ];
  const doubtful = [...new Set(groups.flatMap(([, list]) => list))].filter((change) => !notAgents.has(change));
  const doubts = groups.flatMap(([reason, all]) => {
    const list = all.filter((change) => !notAgents.has(change));
    return list.length > 0 ? `Unsaved changes to these files were left out, as ${reason}: ${namesOf(list)}.` : [];
  });
  // The disk may show no trace of an edit that was made just before the cut.
  if (own.length > 0)
    doubts.unshift(`These files were damaged and are restored, so a last edit may be lost: ${namesOf(own)}.`);
  const general = "The machine or its disk was restarted, so the agent's last changes may be missing.";
  record.doubts = [...new Set([general, ...(record.doubts ?? []), ...doubts])];
  record.holdsMore ||= doubtful.some(({ path, after }) => after && entryIn(slot, path)?.size);
  // The doubts are recorded before their evidence is removed, in case this rescue is interrupted too.
  writeRecord(slot, record);
  setAside(slot, doubtful);
  const rejected = [...notAgents, ...doubtful];
  if (rejected.length > 0) await undoChanges(slot, baseline, changes, rejected, saved);
  if (mark) rmSync(mark.file, { force: true });
  record.baseline = baseline;
  return capture();
}
