/** Decides what "resolve" means to a person in an interactive session. */
import { ProfferError } from "../../base/errors.ts";
import { openRepository } from "../../git/repository.ts";
import type { RunResult } from "../events.ts";
import { type RunOptions, run } from "../one-shot.ts";
import type { SessionOptions } from "../session.ts";
import { planResolution } from "./resolve.ts";
import { describeStopped } from "./stopped-operation.ts";

/**
 * Conflicts in the checkout come before those of the session's proposal `ref`. It rejects if there is nothing to
 * resolve, and otherwise returns the way to start the run.
 */
export async function planForFrontEnd(
  given: Omit<RunOptions, "origin"> & Pick<SessionOptions, "budget">,
  ref: string | undefined,
): Promise<() => Promise<RunResult>> {
  if (given.settings.noSession)
    throw new ProfferError("usage", "Resolving needs a stored session.", "Leave, and run `proffer resolve`.");
  const { conflicts } = await describeStopped(await openRepository(given.cwd, given.env));
  const options = { ...given, settings: { ...given.settings, notices: [] }, origin: { kind: "new" } as const };
  const plan = await planResolution({ ...options, ref: conflicts.length > 0 ? undefined : ref });
  return () => run(options, async () => plan);
}
