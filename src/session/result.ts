/** Turns the outcome of a prompt, and what was saved of it, into its result. */

import type { Meter } from "../agent/meter.ts";
import { exitCodes } from "../base/errors.ts";
import { verdictOf, verificationIn } from "../proposal/message.ts";
import type { Saved } from "./backends/backend.ts";
import { cutShortBy, type Outcome } from "./engines/engine.ts";
import { blankResult, type RunResult } from "./events.ts";

function statusOf({ ending, verify }: Outcome): [RunResult["status"], exitCode: number] {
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

/** `verdict` and `verify` describe the proposal, so a prompt that changed no file keeps the earlier values. */
export function resultOf(
  outcome: Outcome,
  { usage, cost }: Meter,
  saved: Saved,
  { id, engine }: { id: string; engine: string },
): RunResult {
  const { answer, turns, verify } = outcome;
  const { proposal, patch, unchanged, unsavedIn } = saved;
  const [status, exitCode] = unsavedIn ? (["error", exitCodes.failed] as const) : statusOf(outcome);
  const result: RunResult = {
    ...blankResult(exitCode),
    ...{ status, session_id: id, engine, run_id: saved.runId, turns, usage, cost, final_answer: answer, verify },
    verdict: !cutShortBy(outcome) ? verdictOf(answer ?? "") : turns > 0 ? "partial" : null,
    worktree: unsavedIn ?? null,
    kept: saved.kept ?? [],
    ...(outcome.findings !== undefined && { findings: outcome.findings }),
  };
  if (!proposal) return result;
  const { ref, commit, stat, flags, message } = proposal;
  return {
    ...result,
    ...{ status: status === "clean" ? "proposal" : status, proposal_ref: ref, commit, stat, flags, patch },
    ...(unchanged && { verdict: verdictOf(message) }),
    ...(turns === 0 && { verify: verificationIn(message) }),
  };
}

/** Whether a prompt's changes could not be saved and are only in its worktree. The next prompt rescues them. */
export const leftUnsaved = (result: RunResult | null): boolean => Boolean(result?.worktree && !result.proposal_ref);
