import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import type { UserContent } from "../model/messages.ts";
import type { Context } from "../settings/context.ts";
import { hasRivals } from "./engines/entrants.ts";
import { blankResult, type Emit, type RunResult } from "./events.ts";
import type { Origin } from "./history.ts";
import { Reporter } from "./reporter.ts";
import { type Prompt, Session, type SessionOptions } from "./session.ts";

export interface RunOptions extends Context, Pick<Prompt, "task" | "attachments" | "signal"> {
  origin: Origin;
  emit: Emit;
  /** Is called with the session, or with that of each attempt, before its prompt starts. */
  onOpen?(session: Session): void;
}

/** How a kind of run, such as a review, differs from a plain one. */
export interface RunPlan
  extends Partial<Pick<RunOptions, "task" | "attachments" | "origin" | "settings" | "onOpen">>,
    Pick<SessionOptions, "resolving" | "runsCommand" | "startWorker"> {
  /** Returns content to add to the task once the snapshot is taken. A plan that has it runs a single attempt. */
  attach?(session: Session): Promise<UserContent[]>;
  addToResult?(result: RunResult): Partial<RunResult>;
}

async function runAsPlanned(options: RunOptions & RunPlan, startedAt: number, reporter: Reporter): Promise<RunResult> {
  const { task, attachments, signal } = options;
  if (!task.trim()) throw new ProfferError("usage", "The task is empty.", 'Say what to do: proffer -p "TASK"');
  if (options.settings.pr) {
    const obstacle = await (await import("../operations/publish.ts")).obstacleToPublishing(options.cwd, options.env);
    if (obstacle) options.settings.notices.push(`The proposal will be saved, but --pr will fail. ${obstacle}`);
  }
  if (hasRivals(options) && !options.attach && !options.startWorker) {
    const { runAttempts } = await import("./attempts.ts");
    return await runAttempts(options, { task, attachments, signal, startedAt, last: true }, reporter);
  }
  const session = await Session.open({ ...options, mode: "one-shot", title: task }, reporter);
  options.onOpen?.(session);
  const more = await options.attach?.(session).catch(async (error) => {
    await session.close();
    throw error;
  });
  return await session.prompt({
    task,
    attachments: [...(attachments ?? []), ...(more ?? [])],
    signal,
    startedAt,
    last: true,
  });
}

/** Runs one task from snapshot to proposal. It never rejects: it always returns a `result`, and emits that last. */
export async function run(given: RunOptions, makePlan?: () => Promise<RunPlan>): Promise<RunResult> {
  const { signal } = given;
  const startedAt = Date.now();
  let plan: RunPlan = {};
  let added: Partial<RunResult> = {};
  const reporter = new Reporter(given, (event) => {
    if (event.type === "result") added = plan.addToResult?.(event) ?? {};
    given.emit(event.type === "result" ? { ...event, ...added } : event);
  });
  try {
    plan = (await makePlan?.()) ?? plan;
    const onOpen = (session: Session): void => {
      for (const one of [plan, given]) one.onOpen?.(session);
    };
    const result = await runAsPlanned({ ...given, ...plan, onOpen }, startedAt, reporter);
    return { ...result, ...added };
  } catch (cause) {
    const error = toProfferError(cause);
    reporter.fail(error);
    return { ...reporter.emit(blankResult(signal.aborted ? exitCodes.cancelled : error.exitCode)), ...added };
  }
}
