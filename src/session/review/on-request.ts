/** Has a fresh context review the work of an interactive session. */
import type { Emit, RunResult } from "../events.ts";
import type { InteractiveSession } from "../interactive-session.ts";
import { commentFrom } from "./comments.ts";
import { diffOfSession } from "./own-proposal.ts";
import { review } from "./review.ts";

/**
 * Reviews the session's proposal, whose findings become comments on it. Without one that is still to land, it reviews the
 * uncommitted work. `focus` says what to look at most, and may be empty.
 */
export async function reviewOnRequest(
  interactive: InteractiveSession,
  focus: string,
  emit: Emit,
  signal: AbortSignal,
): Promise<RunResult & { commented: boolean }> {
  const proposal = await interactive.findProposal();
  const target = proposal && !proposal.applied ? proposal.ref : undefined;
  const { context, meter: budget } = interactive;
  const settings = { ...context.settings, notices: [] };
  const result = await review({ ...context, settings, target, task: focus, emit, signal, budget });
  if (!target || !result.findings?.length) return { ...result, commented: false };
  const { files } = await diffOfSession(interactive, "whole");
  const found = result.findings.map((finding) => commentFrom(finding, files));
  const known = new Set(interactive.comments.map(({ path, text }) => `${path}\n${text}`));
  interactive.comments.push(...found.filter(({ path, text }) => !known.has(`${path}\n${text}`)));
  return { ...result, commented: true };
}
