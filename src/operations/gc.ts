import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { attempt, entriesIn, removeTree } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { pinRef } from "../proposal/refs.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { type RunRecord, readRecord } from "../workspace/record.ts";
import { poolFolder, runsFolder, Slot } from "../workspace/slot.ts";
import { enforceQuota, throwAway } from "./quota.ts";
import { repositoryAround } from "./rescue/locate.ts";
import { tellSession } from "./rescue/tell-session.ts";
import { dyingMs, rescue } from "./rescue.ts";
import { removeUnneededRefs } from "./unneeded-refs.ts";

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
  /** Warnings about rescued work that may be missing or damaged, if there are any. */
  doubts?: Array<{ run_id: string; message: string }>;
  /** What became of other agents' log-ins, where the user has to know. */
  notices?: string[];
  /** The errors of the steps that failed, if any did. The other steps still ran. */
  failures?: string[];
}

/** Runs a step, and notes its failure in place of throwing it. */
type TryStep = (step: () => unknown) => Promise<void>;

const readableRecord = (folder: string): RunRecord | undefined => attempt(() => readRecord(folder));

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
  const own = records.filter(
    (record) => record.commonDir === commonDir || existsSync(join(commonDir, pinRef(record.runId))),
  );
  const live = await Promise.all(own.map(({ folder }) => Lock.isHeld(folder, env)));
  return live.filter((isLive) => !isLive).length;
}

/** Rescues and removes a slot. Returns the reason if it has to stay, or else null. */
async function collect(
  data: string,
  slot: Slot,
  here: Repository | undefined,
  collected: Collected,
): Promise<string | null> {
  const record = readRecord(slot.folder);
  // A run moves its slot here a moment before it locks it and writes the record.
  const isStarting = Date.now() - statSync(slot.folder).ctimeMs < 60_000;
  if (!record && isStarting) return "a run is starting in it";
  if (record) {
    const { refs, doubts, holdsMore } = await rescue(slot, record, here);
    // A session that is in use, or cannot be written now, records the proposal itself when it goes on.
    if (refs.length > 0) await tellSession(data, record, slot.env).catch(() => {});
    for (const ref of refs) collected.rescued.push({ run_id: record.runId, proposal_ref: ref });
    for (const message of doubts) collected.doubts = [...(collected.doubts ?? []), { run_id: record.runId, message }];
    if (holdsMore) return holdsMore;
    if (record.delivered && record.keptAt && Date.now() - record.keptAt < keepForMs) return "kept for 24 hours";
  }
  slot.discard();
  return null;
}

/** Empties the pool, and the scratch and output folders of dead runs. Returns the pool's worktrees. */
async function freeRoom(data: string, { env }: Context, tryStep: TryStep): Promise<string[]> {
  const removed: string[] = [];
  for (const path of entriesIn(join(data, "workspace"))) {
    if (basename(path).startsWith("trash")) await tryStep(() => removeTree(path));
  }
  for (const folder of entriesIn(poolFolder(data)).flatMap(entriesIn)) {
    await tryStep(() => throwAway(data, folder) && removed.push(join(folder, "tree")));
  }
  for (const folder of entriesIn(runsFolder(data))) {
    if (readableRecord(folder)?.delivered !== false) continue;
    const slot = await Slot.open(folder, env, 0).catch(() => null);
    for (const path of slot ? [slot.scratch, slot.outputs].flatMap(entriesIn) : [])
      await tryStep(() => removeTree(path));
    slot?.lock.release();
  }
  return removed;
}

/** Rescues and removes the worktrees of runs that are over, and empties the pool. It never touches a live run. */
export async function collectGarbage(context: Context): Promise<Collected> {
  const { cwd, env, folders } = context;
  const data = ensureDataFolder(folders);
  const collected: Collected = { rescued: [], removed: [], kept: [] };
  const tryStep: TryStep = async (step) => {
    try {
      await step();
    } catch (error) {
      collected.failures = [...(collected.failures ?? []), messageOf(error)];
    }
  };
  // This comes first, since a rescue needs room.
  const pooled = await freeRoom(data, context, tryStep);
  const here = await repositoryAround(cwd, env);
  for (const folder of entriesIn(runsFolder(data))) {
    const path = join(folder, "tree");
    const slot = await Slot.open(folder, env, dyingMs).catch(() => undefined);
    if (slot === undefined) continue;
    const reason = slot
      ? await collect(data, slot, here, collected).catch(
          (error) => `its changes could not be saved: ${messageOf(error)}`,
        )
      : "its run is live";
    slot?.lock.release();
    if (reason) collected.kept.push({ run_id: basename(folder), path, reason });
    else collected.removed.push(path);
  }
  collected.removed.push(...pooled);
  await tryStep(async () => {
    const notices = await (await import("../other-agents/store.ts")).recoverLogIns(data, env);
    if (notices.length > 0) collected.notices = notices;
  });
  if (here) await tryStep(() => removeUnneededRefs(here, data));
  await tryStep(() => enforceQuota(context));
  return collected;
}
