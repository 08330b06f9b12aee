/** Limits what proffer keeps only for speed. Sessions, proposals and the worktrees of runs are never touched. */
import { appendFileSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { together } from "../base/concurrency.ts";
import { codeOf } from "../base/errors.ts";
import { entriesIn, entryAt, ifPresent, removeTree } from "../base/files.ts";
import { newId } from "../base/ids.ts";
import { Lock } from "../base/lock.ts";
import { runProgram } from "../base/programs.ts";
import { embedderFolder } from "../code-index/store/location.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import { inPlaceFolder, poolFolder, runsFolder } from "../workspace/slot.ts";

const defaultQuotaMb = 10_000;
/** Measuring means listing every file, which is too slow for each run. */
const runsPerCheck = 25;

/** Renames the path before deleting it, so that no run can use a half-deleted folder. */
export function throwAway(data: string, path: string): boolean {
  const trash = join(data, "workspace", `trash-${newId()}`);
  try {
    if (!ifPresent(() => renameSync(path, trash) ?? true)) return false;
  } catch (error) {
    if (codeOf(error) !== "ENOSPC" && codeOf(error) !== "EDQUOT") throw error;
    // A full disk may have no room for the new name. No run uses a slot without its `mount` file, so that goes first.
    removeTree(join(path, "mount"));
    removeTree(path);
  }
  removeTree(trash);
  return true;
}

/** Removes pooled worktrees, caches, indexes and logs, the longest unused first, until the rest is within the quota. */
export async function enforceQuota({ env, folders, settings }: Context): Promise<void> {
  const data = ensureDataFolder(folders);
  const stores = [...entriesIn(poolFolder(data)), ...["caches", "index", "logs"].map((name) => join(data, name))];
  const input = stores
    .flatMap(entriesIn)
    .filter((path) => path !== embedderFolder(data))
    .join("\0");
  if (!input) return;
  const { stdout } = await runProgram("xargs", ["-0", "du", "-sk"], { env, input });
  const items = [...stdout.toString().matchAll(/^(\d+)\t(.*)$/gm)].flatMap(([, kilobytes, path = ""]) => {
    const usedAt = entryAt(path)?.ctimeMs;
    return usedAt && stores.includes(dirname(path)) ? [{ path, usedAt, bytes: Number(kilobytes) * 1024 }] : [];
  });
  let excess = items.reduce((sum, { bytes }) => sum + bytes, 0) - (settings.quotaMb ?? defaultQuotaMb) * 1e6;
  if (excess <= 0) return;
  const runFolders = [runsFolder(data), inPlaceFolder(data)].flatMap(entriesIn);
  const idle = !(await together(runFolders.map((folder) => Lock.isHeld(folder, env)))).includes(true);
  for (const { path, bytes } of items.sort((one, other) => one.usedAt - other.usedAt)) {
    // A build in a live run may be reading a cache.
    if (excess <= 0 || (!idle && basename(dirname(path)) === "caches")) continue;
    if (throwAway(data, path)) excess -= bytes;
  }
}

/** Counts a finished run, and enforces the quota once every `runsPerCheck` runs. */
export async function tendQuota(context: Context): Promise<void> {
  const tally = join(ensureDataFolder(context.folders), "workspace", "runs-since-check");
  appendFileSync(tally, ".");
  if ((ifPresent(() => statSync(tally).size) ?? 0) < runsPerCheck) return;
  rmSync(tally, { force: true });
  await enforceQuota(context);
}
