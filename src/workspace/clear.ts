import { existsSync } from "node:fs";
import { isOff } from "../git/config.ts";
import { top } from "../git/paths.ts";
import { isPartialClone, type Repository } from "../git/repository.ts";
import { checkOutAll } from "./check-out.ts";
import { convertsEveryFile } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import { type Swept, sweep } from "./sweep.ts";

/**
 * Does the part of filling a worktree that needs no snapshot. A pooled one loses all that the last run left. A new one
 * gets the files of the commit `likely`, since most of them will be the snapshot's. Both are only shortcuts: null
 * means that the worktree has to be filled from nothing.
 */
export async function clearWorktree(slot: Slot, repository: Repository, likely: string | null): Promise<Swept | null> {
  if (existsSync(slot.path("inventory"))) return sweep(slot).catch(() => null);
  const sparse = isPartialClone(repository) || !isOff(repository.config.get("core.sparsecheckout") ?? "off");
  return likely && !sparse && !convertsEveryFile(slot, top) ? checkOutAll(slot, likely).catch(() => null) : null;
}
