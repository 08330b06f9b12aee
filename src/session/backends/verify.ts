import { exactLine, someOf } from "../../base/text.ts";
import { showPath } from "../../git/paths.ts";
import { type Verification, verificationOf } from "../../proposal/verification.ts";
import { beginVerification, undoVerification } from "../../workspace/verify-mark.ts";
import type { Reporter } from "../reporter.ts";
import type { Workspace } from "./workspace.ts";

export interface Check {
  verification: Verification;
  output: string;
  /** The end of the output, redacted, for the session to store. There is none if the command did not have to run. */
  kept?: string;
  /** Whether the model should be asked to fix a failure. */
  needsRepair: boolean;
}

const maxUndelivered = 20;
/** Even with every character escaped, a checkpoint must stay within the line length that `runMentions` reads. */
const maxKeptLength = 8000;

const endedJobsNote = (jobs: readonly string[]): string =>
  `Your background jobs are ended before each check, so it ran without: ${someOf(jobs, 5)}. Starting them again will ` +
  "not help. If the check needs one, such as a database, say so in your report: the user can declare it under " +
  "`services` in proffer's settings.";

/**
 * Runs the user's command in the worktree, and undoes what it writes to the files that would be delivered. Files that
 * have passed it already are not checked again. If they failed it before this prompt, no repair is asked for, since the
 * prompt may only have been a question.
 */
export async function verify(
  workspace: Workspace,
  command: string,
  call: { number: number; signal: AbortSignal },
  { emit, notify, redactor }: Reporter,
): Promise<Check> {
  const { slot, snapshot, tools } = workspace;
  const jobs = await tools.jobs();
  let mark = await workspace.markForCheck();
  const earlier = verificationOf(mark.standing?.verify);
  const isRepeat = earlier?.command === exactLine(redactor.text(command));
  if (isRepeat && earlier.passed && !mark.standing?.verifyIsStale) {
    return { verification: { ...earlier, command }, output: "", needsRepair: false };
  }
  // A pass must not depend on a job of the model's, and no job may change a file between the check and the proposal.
  if (tools.isRunning || tools.companions.size > 0)
    mark = await workspace.withToolsStopped(() => workspace.markForCheck());
  if (jobs.length > 0) notify(`Background jobs were ended before --verify: ${someOf(jobs, 5)}`);
  emit({ type: "verify_start", command });
  beginVerification(slot, mark);
  const { exitCode, text: output } = await tools.shell(command, call);
  const undone = await workspace.withToolsStopped(() => undoVerification(slot, snapshot.baseline));
  if (undone.length > 0) notify(`What --verify wrote is not in the proposal: ${someOf(undone.map(showPath))}`);
  const verification: Verification = { command, passed: exitCode === 0, exit_code: exitCode };
  if (verification.passed && mark.undelivered.length > 0) {
    verification.undelivered = mark.undelivered.slice(0, maxUndelivered).map(showPath);
  }
  emit({ type: "verify_finish", ...verification, output });
  const refusedHosts = !verification.passed && tools.sandbox.confinement.policy.network?.takeNote();
  const explained = [output, jobs.length > 0 && endedJobsNote(jobs), refusedHosts].filter(Boolean).join("\n\n");
  // An earlier check that was cancelled does not count as a failure.
  const hadFailed = isRepeat && (earlier.exit_code !== null || exitCode === null);
  const whole = redactor.text(output);
  const kept = whole.length > maxKeptLength ? `…${whole.slice(-maxKeptLength).toWellFormed()}` : whole;
  return { verification, output: explained, kept, needsRepair: !verification.passed && !hadFailed };
}
