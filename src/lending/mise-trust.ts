/** mise records the user's trust by path, so a worktree that has a path of its own would start out untrusted. */
import { join } from "node:path";
import { entriesIn, existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";

/** Trusts in the worktree what the user has trusted in the checkout. */
export function miseTrust(env: Env, home: string, checkout: string, worktree: string): Env {
  const state = env.MISE_STATE_DIR || join(env.XDG_STATE_HOME || join(home, ".local", "state"), "mise");
  // `mise trust` leaves a link to what it trusted. A folder in the variable is trusted with all that is below it.
  const linked = existing(entriesIn(join(state, "trusted-configs")));
  const named = env.MISE_TRUSTED_CONFIG_PATHS?.split(":").filter(Boolean) ?? [];
  const covering = existing(named).map((folder) => (isWithin(checkout, folder) ? checkout : folder));
  const moved = [...linked, ...covering]
    .filter((path) => isWithin(path, checkout))
    .map((path) => worktree + path.slice(checkout.length));
  return moved.length > 0 ? { MISE_TRUSTED_CONFIG_PATHS: [...new Set([...named, ...moved])].join(":") } : {};
}
