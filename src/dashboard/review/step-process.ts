/** Runs one step of a review, such as an apply, in the process that `runStep` starts for it. */
import { exitCodes, ProfferError, toProfferError } from "../../base/errors.ts";
import { receiveOrder, tellParent } from "../../base/own-process.ts";
import { count, someOf } from "../../base/text.ts";
import { runHeadless } from "../../headless/headless.ts";
import { installAdvice } from "../../lending/install-commands.ts";
import { applyProposal, undoApply } from "../../operations/landing.ts";
import { dropProposals } from "../../operations/proposals.ts";
import { publishProposal } from "../../operations/publish.ts";
import type { RunEvent } from "../../session/events.ts";
import type { RunOptions } from "../../session/one-shot.ts";
import { resolveConflicts } from "../../session/resolve/resolve.ts";
import { redactorFor } from "../../sessions/redact.ts";
import { publishedLine } from "../../terminal/report.ts";
import type { Order, StepAnswer, StepOutcome } from "./steps.ts";

const answer = (message: StepAnswer): Promise<unknown> => tellParent(message);

const runsOf = (refs: readonly string[]): string => someOf(refs.map((ref) => ref.replace(/.*\//, "")));

async function outcomeOf({ step, ref, commit, context: { cwd, env } }: Order): Promise<StepOutcome> {
  const notices: string[] = [];
  const place = { cwd, env, notify: (message: string) => void notices.push(message) };
  const exactly = { ...place, ref, expectCommit: commit };
  if (step.kind === "apply") {
    const applied = await applyProposal({ ...exactly, ...step, commit: step.andCommit });
    const { outcome, files, merged, install } = applied;
    if (merged.length > 0) notices.push(`Merged with your edits: ${someOf(merged)}.`);
    if (install) notices.push(installAdvice(install));
    const text = outcome === "applied" ? `Applied ${count(files, "file")} to your checkout.` : "It is applied already.";
    return { text: applied.commit ? `${text} Committed as ${applied.commit.slice(0, 12)}.` : text, notices };
  }
  if (step.kind === "publish") {
    const published = await publishProposal({ ...exactly, ...step });
    return { text: publishedLine(published), notices, url: published.url ?? undefined };
  }
  if (step.kind === "drop") {
    await dropProposals({ ...place, refs: [commit] });
    return { text: `Dropped the proposal, which was ${commit.slice(0, 12)}.`, notices };
  }
  const last = await undoApply({ cwd, env, check: true });
  if (!last.refs.includes(ref)) {
    const message = `Nothing was undone: the last apply in this checkout was of ${runsOf(last.refs)}.`;
    throw new ProfferError("refused", message, "Undo that one first.");
  }
  const { refs, files } = await undoApply(place);
  if (refs.length > 1) notices.push(`That apply was of ${runsOf(refs)}.`);
  return { text: `Took back ${count(files, "file")}.`, notices };
}

/** Runs `proffer resolve`. The dashboard gets its answer as soon as the session has started, and the run continues. */
function resolve({ commit, context }: Order): Promise<number> {
  const settings = { ...context.settings, attempts: undefined, json: false, diff: false, notices: [] };
  const onEvent = (event: RunEvent): void => {
    if (event.type === "error") void answer({ kind: "refused", message: event.message, hint: event.hint });
    if (event.type !== "session") return;
    const text = "The agent is resolving the conflicts. It delivers a new proposal.";
    void answer({ outcome: { text, notices: [], session_id: event.session_id } });
  };
  const start = (options: RunOptions) => resolveConflicts({ ...options, ref: commit });
  const input = { task: "", attachments: [], notices: [] };
  return runHeadless(input, { kind: "new" }, { ...context, settings }, start, onEvent);
}

/** Receives the order, carries it out and answers the dashboard. Returns the exit code. */
export async function takeStep(): Promise<number> {
  const order = await receiveOrder<Order>();
  if (!order) return exitCodes.cancelled;
  try {
    if (order.step.kind === "resolve") return await resolve(order);
    await answer({ outcome: await outcomeOf(order) });
    return exitCodes.ok;
  } catch (cause) {
    const { message, hint, exitCode } = toProfferError(cause);
    const kind = exitCode === exitCodes.failed ? "failed" : "refused";
    await answer({ kind, ...redactorFor(order.context).data({ message, hint }) });
    return exitCode;
  }
}
