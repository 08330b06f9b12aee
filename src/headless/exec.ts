/** `proffer exec`: one command in the worktree, with the terminal passed through and the report on stderr. */

import { commandLine, defaultSubject } from "../session/engines/command-message.ts";
import { CommandWorker, commandEngine } from "../session/engines/command-worker.ts";
import type { CommandResult, RunEvent } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { type RunPlan, run } from "../session/one-shot.ts";
import { redactorFor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import { PassThrough } from "../terminal/pass-through.ts";
import { leaveStdout, stderr, stdout } from "../terminal/print.ts";
import { showProgress } from "../terminal/report.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { showAsJson, showEnding } from "./headless.ts";

/** Returns the exit code. */
export async function runExec(
  command: readonly string[],
  message: string | undefined,
  origin: Origin,
  context: Context,
): Promise<number> {
  const { settings } = context;
  leaveStdout();
  if (settings.readOnly) settings.notices.push("The setting readOnly is on, so the command cannot change any file.");
  const io = new PassThrough(settings.json ? stderr : stdout);
  const redactor = redactorFor(context);
  const task = message?.trim().split("\n")[0] ?? defaultSubject(commandLine(command, (word) => redactor.text(word)));
  let ended: CommandResult | null = null;
  const onEnd = (result: CommandResult): void => {
    ended = redactor.data(result);
  };
  const plan: RunPlan = {
    runsCommand: true,
    startWorker: (services) => new CommandWorker({ command, message, io, onEnd }, services),
    // No model has taken a turn or given an answer.
    addToResult: () => ({ engine: commandEngine, turns: 0, final_answer: null, command: ended }),
  };
  const emit = (event: RunEvent): void => io.whenFree(() => (settings.json ? showAsJson : showProgress)(event));
  const result = await run({ ...context, task, origin, emit, signal: cancelOnSignals() }, async () => plan);
  await showEnding(result, context);
  return result.exit_code;
}
