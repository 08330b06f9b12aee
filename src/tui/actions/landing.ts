/** Applies or publishes one commit of a proposal, and reports the outcome in the transcript. */
import { ProfferError } from "../../base/errors.ts";
import { count, someOf } from "../../base/text.ts";
import { installAdvice } from "../../lending/install-commands.ts";
import { applyProposal } from "../../operations/landing.ts";
import { publishedLine } from "../../terminal/report.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";

/** The version of a proposal that the user has seen. The action is refused if the ref has moved since. */
interface Exactly {
  ref: string;
  commit: string;
}

export interface LandingStyle {
  threeWay?: boolean;
  strict?: boolean;
  commit?: boolean;
}

export const offersMerge = (error: unknown): error is ProfferError =>
  error instanceof ProfferError && error.hint.includes("--3way");

/** `proffer resolve` is refused while the UI has the proposal's session open, so the hint names `/resolve` instead. */
function withOwnResolve(error: unknown): unknown {
  const command = /`proffer resolve \w+`/;
  if (!(error instanceof ProfferError && command.test(error.hint))) return error;
  return new ProfferError("refused", error.message, error.hint.replace(command, "/resolve"));
}

/** Applies the proposal, and returns the sentence that it has added to the transcript. */
export async function land(
  { state, interactive }: CommandContext,
  { ref, commit }: Exactly,
  style: LandingStyle,
  signal: AbortSignal,
): Promise<string> {
  const notify = (message: string): void => tell(state, message, "warning");
  const applied = await applyProposal({
    ...interactive.context,
    ...style,
    ref,
    expectCommit: commit,
    signal,
    notify,
  }).catch((error: unknown) => {
    throw ref === interactive.proposal?.ref ? withOwnResolve(error) : error;
  });
  const merged = applied.merged.length > 0 ? ` Merged with your edits: ${someOf(applied.merged)}.` : "";
  const isNew = applied.outcome !== "already-applied";
  const outcome = [
    isNew ? `Applied ${count(applied.files, "file")} to your checkout.${merged}` : "The proposal is already applied.",
    ...(applied.commit ? [`Committed as ${applied.commit.slice(0, 12)}.`] : []),
  ].join(" ");
  tell(state, outcome, isNew || applied.commit ? "good" : "muted");
  if (applied.install) tell(state, installAdvice(applied.install));
  await interactive.findProposal();
  return outcome;
}

/** Publishes the proposal, and returns the sentence that it has added to the transcript. */
export async function publish(
  { state, interactive }: CommandContext,
  { ref, commit }: Exactly,
  style: { draft?: boolean; pushOnly?: boolean; pushHistory?: boolean },
  signal: AbortSignal,
): Promise<string> {
  const { publishProposal } = await import("../../operations/publish.ts");
  const { cwd, env } = interactive.context;
  const notify = (message: string): void => tell(state, message, "warning");
  const outcome = publishedLine(
    await publishProposal({ cwd, env, ...style, ref, expectCommit: commit, signal, notify }),
  );
  tell(state, outcome, "good");
  return outcome;
}
