/** From the end of a prompt's work to its result. */
import type { Meter } from "../agent/meter.ts";
import { exitCodes, messageOf } from "../base/errors.ts";
import { someOf } from "../base/text.ts";
import { showPath } from "../git/paths.ts";
import type { Proposal } from "../proposal/deliver.ts";
import { patchOf } from "../proposal/diff.ts";
import { verdictOf } from "../proposal/message.ts";
import { rawGit } from "../workspace/private-git.ts";
import type { LeftOut } from "../workspace/survey.ts";
import type { Workspace } from "./backends/workspace.ts";
import type { Outcome } from "./engines/loop-engine.ts";
import { blankResult, type Emit, type RunResult } from "./events.ts";

const maxPatchBytes = 32 * 1024 * 1024;

export function noteLeftOut(of: "snapshot" | "proposal", leftOut: readonly LeftOut[], emit: Emit): void {
  const names = leftOut.map(({ path, reason }) => `${showPath(path)} (${reason})`);
  if (names.length > 0) emit({ type: "notice", message: `Left out of the ${of}: ${someOf(names, 50)}` });
}

/** Why the work ended before the model was done, or null. */
export function cutShortBy({ ending }: Outcome): string | null {
  if (ending.kind === "limit") return ending.reason;
  if (ending.kind === "failed") return ending.error.message;
  return ending.kind === "cancelled" ? "it was cancelled" : null;
}

function standingOf({ ending, verify }: Outcome): [RunResult["status"], exitCode: number] {
  switch (ending.kind) {
    case "finished":
      return verify?.passed === false ? ["incomplete", exitCodes.unverified] : ["clean", exitCodes.ok];
    case "limit":
      return ["incomplete", exitCodes.limit];
    case "cancelled":
      return ["cancelled", exitCodes.cancelled];
    case "failed":
      return ["error", ending.error.exitCode];
  }
}

export function resultOf(outcome: Outcome, { usage, cost }: Meter, proposal: Proposal | null): RunResult {
  const { answer, turns, verify } = outcome;
  const [status, exitCode] = standingOf(outcome);
  const verdict = !cutShortBy(outcome) ? verdictOf(answer ?? "") : turns > 0 || proposal ? "partial" : null;
  const result = { ...blankResult(exitCode), status, turns, usage, cost, final_answer: answer, verdict, verify };
  if (!proposal) return result;
  const { ref, commit, stat, flags } = proposal;
  return { ...result, status: status === "clean" ? "proposal" : status, proposal_ref: ref, commit, stat, flags };
}

/** For a failure after the work is safe, when nothing may keep its ref from being reported. */
export function afterSaving(emit: Emit): (error: unknown) => null {
  return (error) => {
    emit({ type: "notice", message: `The work is saved, but: ${messageOf(error)}` });
    return null;
  };
}

export async function patchText(workspace: Workspace, { ref, commit }: Proposal, emit: Emit): Promise<string | null> {
  const patch = await patchOf(rawGit(workspace.slot), commit, maxPatchBytes);
  if (!patch) emit({ type: "notice", message: `The patch is over 32 MB. Read it with \`git show ${ref}\`.` });
  return patch?.toString() ?? null;
}
