/** Chooses a session's worker: the one that the caller names, else the one that it had, else that of the settings. */

import { ProfferError } from "../../base/errors.ts";
import { branchTo, lastAgentRun, readRecords } from "../../sessions/reader.ts";
import type { Context } from "../../settings/context.ts";
import { ownEngine } from "../backends/backend.ts";
import { agentsListedIn } from "./entrants.ts";
import type { StartWorker } from "./worker.ts";

async function lastChoiceIn(path: string): Promise<string | undefined> {
  const last = lastAgentRun(branchTo(await readRecords(path)));
  if (last?.with?.includes("[redacted]")) {
    const message = "This session's --with command held a secret, so it was not stored whole.";
    throw new ProfferError("usage", message, "Pass --with again. The setting `passEnv` can give an agent its key.");
  }
  return last && (last.with ?? ownEngine);
}

/** Returns the value of `--with` that applies, or undefined for proffer's own loop. */
export async function chosenAgent(context: Context, source?: { path: string }): Promise<string | undefined> {
  const chosen = context.given.with ?? (source && (await lastChoiceIn(source.path))) ?? context.settings.with;
  return chosen === ownEngine ? undefined : chosen;
}

/** Returns the way to start the worker, and throws if the settings do not suit it. `source` is the session to resume. */
export async function planWorker(context: Context, source?: { path: string }): Promise<StartWorker> {
  const chosen = await chosenAgent(context, source);
  // Text that lists nobody, such as a comma, is refused like any other program that does not exist.
  const [agent = chosen ?? ownEngine, ...rivals] = agentsListedIn(chosen);
  if (rivals.length > 0) {
    const hint = "Use `proffer -p TASK --with A,B`, or name one agent.";
    throw new ProfferError("usage", "A race of several agents needs a single task.", hint);
  }
  if (agent === ownEngine) return (await import("./loop-worker.ts")).planLoop(context);
  return (await import("./other-agent/agent-worker.ts")).planAgent(agent, context);
}
