/** `proffer agent`: what happens before the UI has the terminal, and after. */
import { PassThrough } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { exitCodes, toProfferError } from "../base/errors.ts";
import type { Repository } from "../git/repository.ts";
import { patchBytes } from "../operations/proposals.ts";
import { statOf } from "../proposal/diff.ts";
import { blankResult } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import { limitingFlags } from "../session/remembered-settings.ts";
import type { Context } from "../settings/context.ts";
import type { Layer } from "../settings/table.ts";
import { divert, print, printError, remark, stderr } from "../terminal/print.ts";
import { showResult } from "../terminal/report.ts";
import { onSignal } from "../terminal/signals.ts";
import type { FirstInput } from "./actions/submit.ts";
import { Ui } from "./ui.ts";

async function printProposal(interactive: InteractiveSession): Promise<void> {
  const { proposal, keptFromBackground: kept } = interactive;
  const { cwd, env, settings } = interactive.context;
  for (const ref of interactive.leftBehind) if (ref !== proposal?.ref) print(`earlier:  ${ref}`);
  for (const { ref, what } of kept) print(`kept:     ${ref} (${what})`, "yellow");
  const hasOtherWork = interactive.leftBehind.size + kept.length > 0 || interactive.hasUnsaved;
  if (!proposal) return hasOtherWork ? undefined : print("No changes.");
  const { ref, runId, commit, flags, verify, applied } = proposal;
  const { stat } = await statOf(interactive.repository.git, commit);
  const result = { ...blankResult(exitCodes.ok), proposal_ref: ref, run_id: runId, stat, flags, verify, applied };
  showResult(result, settings.diff ? await patchBytes(cwd, env, commit) : undefined);
}

/** Returns the exit code. */
export async function runUi(
  start: FirstInput,
  repository: Repository,
  load: (above: Layer) => Context,
): Promise<number> {
  // Frames make much short-lived garbage, for which V8 would grow its young generation by tens of MiB.
  setFlagsFromString("--semi-space-growth-factor=1");
  const ui = new Ui(repository, load);
  const { interactive } = ui;
  const cancelled = { exitCode: exitCodes.cancelled };
  // A terminal that closes can send several hang-ups, so a second one must not abandon the work.
  process.on("SIGHUP", () => ui.leave(cancelled));
  for (const name of ["SIGINT", "SIGTERM", "SIGQUIT"] as const) {
    onSignal(name, () => {
      if (ui.terminalIsLent && name !== "SIGTERM") return;
      if (ui.leaving) ui.abandon();
      ui.leave(cancelled);
    });
  }
  process.on("uncaughtException", (cause) => ui.leave({ exitCode: exitCodes.failed, error: toProfferError(cause) }));

  const printed = new PassThrough({ encoding: "utf8" }).on("data", (text: string) => ui.showOutput(text));
  for (const name of ["stdout", "stderr"] as const) divert(name, printed);
  const { exitCode, error } = await ui.run(start);
  printed.removeAllListeners("data").pipe(stderr);
  const { storedId } = interactive;
  const resumeArguments = [`--resume ${storedId}`, ...limitingFlags(interactive.context.settings)].join(" ");
  await ui.remote.close();
  // It may have been applied or dropped from another terminal. If git fails, what is known is still printed.
  await interactive.findProposal().catch(() => {});
  await interactive.close();
  if (error) printError(interactive.redactor.data({ message: error.message, hint: error.hint }));
  if (error?.cause instanceof Error && interactive.context.settings.log === "debug")
    remark(interactive.redactor.text(error.cause.stack ?? ""));
  for (const { worktree, unsaved } of interactive.kept) {
    print(`worktree: ${worktree}`);
    const hint = "Fix the cause, then run `proffer workspace gc` to save them.";
    if (unsaved) printError({ message: "The last changes could not be saved, and are only in that worktree.", hint });
  }
  if (!error || interactive.proposal) await printProposal(interactive);
  if (storedId) print(`resume:   proffer agent ${resumeArguments}`);
  for (const { name, id, failure } of ui.backgroundRuns) {
    if (failure) printError(failure);
    else print(`running:  ${name}\n          ${id ? `proffer agent attach ${id}` : "proffer sessions list"}`);
  }
  return interactive.hasUnsaved ? exitCodes.failed : exitCode;
}
