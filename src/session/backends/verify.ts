import { someOf } from "../../base/text.ts";
import { showPath } from "../../git/paths.ts";
import { beginVerification, undoVerification } from "../../workspace/verify-mark.ts";
import type { Emit, Verification } from "../events.ts";
import type { Workspace } from "./workspace.ts";

export interface Checked extends Verification {
  output: string;
}

const maxUndelivered = 20;

/** Runs the user's command in the worktree, and undoes what it writes to the files that would be delivered. */
export async function verify(
  workspace: Workspace,
  command: string,
  call: { number: number; signal: AbortSignal },
  emit: Emit,
): Promise<Checked> {
  const { slot, snapshot, tools } = workspace;
  emit({ type: "verify_start", command });
  // No job of the model's may change a file between the check and the proposal.
  const mark = await workspace.markForCheck();
  beginVerification(slot, mark);
  const { exitCode, text } = await tools.shell(command, call);
  const undone = await workspace.withToolsStopped(() => undoVerification(slot, snapshot.baseline));
  if (undone.length > 0) {
    emit({ type: "notice", message: `What --verify wrote is not in the proposal: ${someOf(undone.map(showPath))}` });
  }
  const checked: Checked = { command, passed: exitCode === 0, exit_code: exitCode, output: text };
  if (checked.passed && mark.undelivered.length > 0) {
    checked.undelivered = mark.undelivered.slice(0, maxUndelivered).map(showPath);
  }
  emit({ type: "verify_finish", ...checked });
  return checked;
}

/** The value of the `Proffer-Verify` trailer. */
export function verifyTrailer({ command, passed, exit_code, undelivered }: Verification): string {
  if (undelivered) return `passed with undelivered changes (${undelivered.join(", ")}): ${command}`;
  return `${passed ? "passed" : `failed (${exit_code === null ? "stopped" : `exit ${exit_code}`})`}: ${command}`;
}
