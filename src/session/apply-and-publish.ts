import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import { exactLine, someOf } from "../base/text.ts";
import { installAdvice } from "../lending/install-commands.ts";
import type { Proposal } from "../proposal/deliver.ts";
import { endedEarly, trailerOf, verdictOf, verificationIn } from "../proposal/message.ts";
import type { Context } from "../settings/context.ts";
import type { Settings } from "../settings/settings.ts";
import { type Emit, errorEvent, type RunResult } from "./events.ts";

/** Says why `--apply` must not apply. A prompt can succeed while an earlier proposal is unfinished or failing. */
function whyNotToApply(result: RunResult, { message }: Proposal, settings: Settings): string | undefined {
  const { exit_code, verdict, turns, final_answer } = result;
  // A read-only run does not repeat the session's check, so the earlier result counts.
  const verify = result.verify ?? (settings.readOnly ? verificationIn(message) : null);
  if (verify?.passed === false && [exitCodes.ok, exitCodes.unverified].some((code) => code === exit_code)) {
    return "--verify fails";
  }
  const isUnfinished = endedEarly(message) && verdictOf(final_answer ?? "") !== "done";
  if (exit_code !== exitCodes.ok || isUnfinished) return "the run did not finish";
  if (turns === 0 && settings.verify && verify?.command !== exactLine(settings.verify)) return "--verify has not run";
  if (trailerOf(message, "History")) return "it holds commits that the agent did not write";
  return verdict === "blocked" ? "the model reports that it is blocked" : undefined;
}

function refuseUnprovenPass({ verify, run_id }: RunResult): void {
  if (!verify?.undelivered) return;
  const message = `Nothing was applied: --verify passed with changes that the proposal lacks: ${someOf(verify.undelivered)}.`;
  throw new ProfferError("refused", message, `If it does not need them, run \`proffer apply ${run_id}\`.`);
}

/** Applies the proposal for `--apply`, if the model finished it and no check failed. */
async function applyIfAsked(
  result: RunResult,
  proposal: Proposal | null,
  { cwd, env, settings }: Context,
  emit: Emit,
): Promise<Partial<RunResult>> {
  if (!settings.apply || !proposal) return {};
  const doubt = whyNotToApply(result, proposal, settings);
  if (doubt) {
    emit({ type: "notice", message: `Not applied: ${doubt}.` });
    return {};
  }
  try {
    refuseUnprovenPass(result);
    const { applyProposal } = await import("../operations/landing.ts");
    const { install } = await applyProposal({ ref: proposal.ref, cwd, env });
    if (install) emit({ type: "notice", message: installAdvice(install) });
    return { applied: true };
  } catch (cause) {
    const error = toProfferError(cause);
    emit(errorEvent(error));
    return { apply_error: error.message, exit_code: error.exitCode };
  }
}

async function publishIfAsked(
  { proposal_ref: ref, status }: RunResult,
  { cwd, env, settings }: Context,
  signal: AbortSignal,
  emit: Emit,
): Promise<Partial<RunResult>> {
  const notify = (message: string): void => emit({ type: "notice", message });
  if (!settings.pr || !ref) return {};
  if (status === "cancelled" || signal.aborted) {
    notify("Not published: the run was cancelled.");
    return {};
  }
  try {
    const { publishProposal } = await import("../operations/publish.ts");
    return { pr: await publishProposal({ ref, cwd, env, signal, notify }) };
  } catch (cause) {
    const error = toProfferError(cause);
    emit(errorEvent(error));
    return { pr_error: error.message, exit_code: error.exitCode };
  }
}

/**
 * Carries out `--pr` and `--apply` once the proposal is saved, and never rejects. The push comes first, because it runs
 * the user's hooks in the checkout, which must not hold the agent's files yet.
 */
export async function applyAndPublish(
  saved: RunResult,
  proposal: Proposal | null,
  context: Context,
  signal: AbortSignal,
  emit: Emit,
): Promise<RunResult> {
  const published = await publishIfAsked(saved, context, signal, emit);
  // Ctrl+C during the push cancels the apply too. A push that was refused does not.
  const standing = published.exit_code === exitCodes.cancelled ? { ...saved, ...published } : saved;
  return { ...saved, ...(await applyIfAsked(standing, proposal, context, emit)), ...published };
}
