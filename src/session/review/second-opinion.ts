/** `--review`: a subagent that has seen nothing of the conversation reviews the agent's files. */

import { oneLine } from "../../base/text.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import { digestOf } from "../../proposal/deliver.ts";
import { markFiles } from "../../workspace/mark.ts";
import { rawGit } from "../../workspace/private-git.ts";
import type { Delegation } from "../dispatch/delegation.ts";
import { Subagent } from "../dispatch/subagent.ts";
import { diffToReview } from "./diff-to-review.ts";
import { findingLine, findingsIn, type Reviewed, reviewRequest, tally } from "./findings.ts";

const reviewer: AgentDefinition = { name: "review", about: "reviews a change", prompt: "", readOnly: true };

/** Returns undefined if this prompt has changed nothing. */
export async function secondOpinion(
  task: string,
  delegation: Delegation,
  signal: AbortSignal,
): Promise<Reviewed | undefined> {
  const { workspace, model, reporter } = delegation;
  const { slot, snapshot, standing } = workspace;
  const { rawTree, changes } = await workspace.withToolsStopped(() => markFiles(slot, snapshot.baseline));
  if (changes.length === 0 || (standing?.digest === digestOf(changes) && !standing.provisional)) return undefined;
  const diff = await diffToReview(rawGit(slot), [snapshot.baseline.rawTree, rawTree], await model.window(signal), []);
  if (diff.notice) reporter.notify(diff.notice);
  const earlier = standing && `The change also holds earlier work:\n${workspace.standingMessage}`;
  const brief = ["Review the proposal.", reviewRequest, `Its author was given this task:\n${task}`, earlier, diff.text];
  const assignment = { number: 1, agent: reviewer, task: reporter.redactor.text(brief.filter(Boolean).join("\n\n")) };
  const subagent = new Subagent(assignment, { ...delegation, callId: "review", signal });
  await subagent.work(changes, "");
  const { text, failed } = await subagent.mergeIntoParent();
  const findings = findingsIn(text);
  if (!findings || (failed && findings.length === 0)) {
    reporter.notify(
      `The proposal is not reviewed: ${failed ? "the reviewer did not finish" : `the reviewer's answer lists no findings: ${oneLine(text, 300)}`}.`,
    );
    return { findings: null };
  }
  const lines = findings.map(findingLine);
  for (const line of [`The review has ${tally(findings)}.`, ...lines]) reporter.notify(oneLine(line, 500));
  const request =
    "A reviewer read your change. Check each finding, and fix those that are right. Then give your whole report again, and say which you rejected and why.";
  return {
    findings,
    request: lines.length > 0 ? `${request}\n\n${lines.map((line) => `- ${line}`).join("\n")}` : undefined,
  };
}
