import { toProfferError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { OptionalSocket } from "../control/optional-socket.ts";
import { patchBytes } from "../operations/proposals.ts";
import { type Emit, failedStart, type RunEvent, type RunResult } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { type RunOptions, run } from "../session/one-shot.ts";
import type { Session } from "../session/session.ts";
import { redactorFor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import { gatherTask, type Task } from "../terminal/input.ts";
import { printJson, printNote } from "../terminal/print.ts";
import { showProgress, showResult, showUsage } from "../terminal/report.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { HeadlessControls } from "./controls.ts";

/** The one argument of a process that `startDetached` starts. It means nothing without that process's channel. */
export const detachedRunWord = "--detached-run";

export function showAsJson(event: RunEvent): void {
  printJson(event);
  if (event.type === "session" || event.type === "error") showProgress(event);
}

/** Reports a run that could not start as any other run is reported. Returns the exit code. */
export function refuseRun(cause: unknown, json: boolean): number {
  const error = toProfferError(cause);
  failedStart(error).forEach(json ? showAsJson : showProgress);
  return error.exitCode;
}

/** Prints the result for a person, with the patch if `--diff` asks for it. */
export async function showEnding(result: RunResult, { cwd, env, settings }: Context): Promise<void> {
  if (settings.json) return;
  showResult(result, settings.diff && result.commit ? await patchBytes(cwd, env, result.commit) : undefined);
}

/** Runs `proffer -p`, or the kind of run that `start` makes. `onEvent` also gets each event. Returns the exit code. */
export async function runHeadless(
  words: readonly string[] | Task,
  origin: Origin,
  context: Context,
  start: (options: RunOptions) => Promise<RunResult> = run,
  onEvent?: Emit,
): Promise<number> {
  const { settings } = context;
  const signalled = cancelOnSignals();
  const input =
    "task" in words
      ? words
      : await gatherTask(words, context, signalled).catch((error) => refuseRun(error, settings.json));
  if (typeof input === "number") return input;
  settings.notices.push(...input.notices);
  const controls = new HeadlessControls(input.task);
  const socket = OptionalSocket.prepare(context, controls, () => redactorFor(context));
  const emit = (event: RunEvent): void => {
    if (event.type !== "tool_output") (settings.json ? showAsJson : showProgress)(event);
    socket?.host.onRunEvent(event);
    onEvent?.(event);
  };
  const onOpen = (session: Session): void => {
    controls.sessions.push(session);
    socket?.listen(session);
    session.showOutputWhile(() => socket?.host.isWatched ?? false);
  };
  const signal = AbortSignal.any([signalled, controls.cancel.signal]);
  const result = await start({ ...context, ...input, origin, signal, emit, onOpen });
  const undelivered = controls.finish(result);
  if (undelivered > 0) printNote(`The run ended before the model got ${count(undelivered, "steering message")}.`);
  const closing = socket?.close("the run has ended", result.worktree);
  await showEnding(result, context);
  // A run that could not start ends with its error.
  if (result.run_id !== null || result.turns > 0) showUsage(result);
  await closing;
  return result.exit_code;
}
