import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { entriesIn, removeTree } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { openRepository } from "../git/repository.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { type RunRecord, readRecord } from "../workspace/record.ts";
import { poolFolder, runsFolder, Slot } from "../workspace/slot.ts";
import { enforceQuota, throwAway } from "./quota.ts";
import { dyingMs, rescue } from "./rescue.ts";

const keepForMs = 24 * 60 * 60 * 1000;

export interface WorktreeInfo {
  run_id: string;
  project: string;
  state: "live" | "dead" | "kept" | "pooled";
  path: string;
}

export interface Collected {
  rescued: Array<{ run_id: string; proposal_ref: string }>;
  removed: string[];
  kept: Array<{ run_id: string; path: string; reason: string }>;
}

function readableRecord(folder: string): RunRecord | undefined {
  try {
    return readRecord(folder);
  } catch {
    return undefined;
  }
}

export async function listWorktrees({ env, folders }: Context): Promise<WorktreeInfo[]> {
  const data = ensureDataFolder(folders);
  const info = (folder: string, project: string, state: WorktreeInfo["state"]): WorktreeInfo => {
    return { run_id: basename(folder), project, state, path: join(folder, "tree") };
  };
  const runs = entriesIn(runsFolder(data)).map(async (folder) => {
    const lock = await Lock.take(folder, env, dyingMs).catch(() => undefined);
    lock?.release();
    const record = readableRecord(folder);
    return lock === undefined
      ? []
      : [info(folder, record?.project ?? "", !lock ? "live" : record?.keptAt ? "kept" : "dead")];
  });
  const pooled = entriesIn(poolFolder(data)).flatMap((pool) =>
    entriesIn(pool).map((folder) => info(folder, basename(pool).replace(/-\w+$/, ""), "pooled")),
  );
  return [...(await Promise.all(runs)).flat(), ...pooled];
}

/** Counts the runs of the repository around `cwd` that ended without saving their worktree. */
export async function countUnsaved({ cwd, env, folders }: Context): Promise<number> {
  const records = entriesIn(runsFolder(folders.data)).flatMap((folder) => {
    const record = readableRecord(folder);
    return record?.baseline && !record.delivered ? [{ folder, ...record }] : [];
  });
  if (records.length === 0) return 0;
  const { commonDir } = await openRepository(cwd, env);
  const own = records.filter((record) => record.commonDir === commonDir);
  const live = await Promise.all(own.map(({ folder }) => Lock.isHeld(folder, env)));
  return live.filter((isLive) => !isLive).length;
}

/** Rescues and removes a slot. Returns the reason if it has to stay, or else null. */
async function collect(slot: Slot, { rescued }: Collected): Promise<string | null> {
  const record = readRecord(slot.folder);
  // A run moves its slot here a moment before it locks it and writes the record.
  if (!record && Date.now() - statSync(slot.folder).ctimeMs < 60_000) return "a run is starting in it";
  if (record) {
    const ref = await rescue(slot, record);
    if (ref) rescued.push({ run_id: record.runId, proposal_ref: ref });
    if (record.delivered && record.keptAt && Date.now() - record.keptAt < keepForMs) return "kept for 24 hours";
  }
  slot.discard();
  return null;
}

/** Rescues and removes the worktrees of runs that are over, and empties the pool. It never touches a live run. */
export async function collectGarbage(context: Context): Promise<Collected> {
  const { env, folders } = context;
  const data = ensureDataFolder(folders);
  const collected: Collected = { rescued: [], removed: [], kept: [] };
  for (const folder of entriesIn(runsFolder(data))) {
    const path = join(folder, "tree");
    const slot = await Slot.open(folder, env, dyingMs).catch(() => undefined);
    if (slot === undefined) continue;
    const reason = slot
      ? await collect(slot, collected).catch((error) => `its changes could not be saved: ${messageOf(error)}`)
      : "its run is live";
    slot?.lock.release();
    if (reason) collected.kept.push({ run_id: basename(folder), path, reason });
    else collected.removed.push(path);
  }
  for (const folder of entriesIn(poolFolder(data)).flatMap(entriesIn)) {
    if (throwAway(data, folder)) collected.removed.push(join(folder, "tree"));
  }
  for (const path of entriesIn(join(data, "workspace"))) if (basename(path).startsWith("trash")) removeTree(path);
  await enforceQuota(context);
  return collected;
}
