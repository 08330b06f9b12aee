import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import type { Context } from "../settings/context.ts";
import { blankResult, type Emit, type RunResult } from "./events.ts";
import type { Origin } from "./history.ts";
import { Reporter } from "./reporter.ts";
import { type Prompt, Session } from "./session.ts";

export interface RunOptions extends Context, Pick<Prompt, "task" | "attachments" | "signal"> {
  origin: Origin;
  emit: Emit;
  /** Is called with the session, or with that of each attempt, before its prompt starts. */
  onOpen?(session: Session): void;
}

/** One task from snapshot to proposal. It never rejects: every ending is a `result`, which is also the last event. */
export async function run(options: RunOptions): Promise<RunResult> {
  const { task, attachments, signal } = options;
  const startedAt = Date.now();
  const reporter = new Reporter(options, options.emit);
  try {
    if (!task.trim()) throw new ProfferError("usage", "The task is empty.", 'Say what to do: proffer -p "TASK"');
    if (options.settings.pr) {
      const obstacle = await (await import("../operations/publish.ts")).obstacleToPublishing(options.cwd, options.env);
      if (obstacle) options.settings.notices.push(`The proposal will be saved, but --pr will fail. ${obstacle}`);
    }
    if ((options.settings.attempts ?? 1) > 1) {
      const { runAttempts } = await import("./attempts.ts");
      return await runAttempts(options, { task, attachments, signal, startedAt, last: true }, reporter);
    }
    const session = await Session.open({ ...options, mode: "one-shot", title: task }, reporter);
    options.onOpen?.(session);
    return await session.prompt({ task, attachments, signal, startedAt, last: true });
  } catch (cause) {
    const error = toProfferError(cause);
    reporter.fail(error);
    return reporter.emit(blankResult(signal.aborted ? exitCodes.cancelled : error.exitCode));
  }
}
