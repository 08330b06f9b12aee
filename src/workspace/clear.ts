import { existsSync } from "node:fs";
import { isOff } from "../git/config.ts";
import { top } from "../git/paths.ts";
import { isPartialClone, type Repository } from "../git/repository.ts";
import { checkOutAll } from "./check-out.ts";
import { convertsEveryFile } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import { type Swept, sweep } from "./sweep.ts";

/**
 * Prepares a worktree before the snapshot is ready. A pooled worktree is cleaned of what the last run left. A new one
 * gets the files of the commit `likely`, since most will match the snapshot. Both steps only save time. Returns null if
 * the worktree has to be filled from scratch.
 */
export async function clearWorktree(slot: Slot, repository: Repository, likely: string | null): Promise<Swept | null> {
  if (existsSync(slot.path("inventory"))) return sweep(slot).catch(() => null);
  const sparse = isPartialClone(repository) || !isOff(repository.config.get("core.sparsecheckout") ?? "off");
  return likely && !sparse && !convertsEveryFile(slot, top) ? checkOutAll(slot, likely).catch(() => null) : null;
}
