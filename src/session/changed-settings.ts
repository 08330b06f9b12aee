/** Tells the changes to a session's settings that it can take up as it is from those that need a new run. */
import { isDeepStrictEqual } from "node:util";
import { profiles } from "../model/profiles.ts";
import type { Settings } from "../settings/settings.ts";

/** The settings that proffer's own loop takes up between two requests. */
const modelSettings = ["model", "provider", "awaitsProvider", "endpoint", "api", "contextWindow", "thinking"] as const;
const frontEndSettings = ["theme", "notify", "keys", "notices", "models"];

export const changedModelSettings = (before: Settings, now: Settings): string[] =>
  modelSettings.filter((name) => before[name] !== now[name]);

export function needsNewRun(before: Settings, now: Settings, hasOtherAgent: boolean): boolean {
  // A provider's key is kept from the tools even if `passEnv` names it, and their variables are fixed when a run starts.
  const passesKey = Object.values(profiles).some(({ keyVariables }) =>
    keyVariables.some((one) => now.passEnv.includes(one)),
  );
  const fixed = passesKey ? ["provider", "endpoint"] : [];
  const takenUp = hasOtherAgent ? ["thinking"] : modelSettings.filter((name) => !fixed.includes(name));
  const ignored = Object.fromEntries([...frontEndSettings, ...takenUp].map((name) => [name, 0]));
  return !isDeepStrictEqual({ ...before, ...ignored }, { ...now, ...ignored });
}
