/** Prints a host's events and state for a person. */
import { basename } from "node:path";
import { exitCodes } from "../base/errors.ts";
import { count, oneLine } from "../base/text.ts";
import { blankResult } from "../session/events.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import { numbered, type Question } from "../session/questions.ts";
import { leftUnsaved } from "../session/result.ts";
import { printTable, remark } from "../terminal/print.ts";
import { showProgress, showResult } from "../terminal/report.ts";
import type { HostEvent, Status } from "./protocol.ts";

const named = ({ prompt_id, source, text }: Queued): string => `${prompt_id} from ${source}: ${oneLine(text, 100)}`;

/** Formats a question. One that asks for approval is shown whole, with its line breaks, since any part may matter. */
function questionLine({ question_id, text, choices, from }: Question): string {
  const whole = text.replace("\n", " ").replaceAll("\n", " ⏎ ");
  const shown = from === "approval" ? oneLine(whole, Infinity) : oneLine(text, 1000);
  return `${question_id}: ${shown}${choices ? ` ${numbered(choices)}` : ""}`;
}

const isOfQueue = (event: HostEvent): event is QueueEvent => event.type.startsWith("prompt_");

/** Prints progress on stderr. */
export function showHostEvent(event: HostEvent): void {
  if (event.type === "prompt_start") remark(`prompt ${named(event)}`, "bold");
  if (event.type === "prompt_dropped") remark(`dropped prompt ${named(event)}`, "yellow");
  if (event.type === "question") {
    remark(`question ${questionLine(event)}`, "yellow");
    if (event.diff) remark(event.diff.trimEnd());
  }
  if (event.type === "question_answered")
    remark(`question ${event.question_id} was answered ${oneLine(event.value ?? (event.yes ? "yes" : "no"), 200)}`);
  if (event.type === "result") remark(`result: ${event.status}`);
  if (event.type === "closed") remark(`The session is closed: ${event.reason}.`);
  else if (!isOfQueue(event)) showProgress(event);
}

/** Prints progress on stderr, and each result in full on stdout. */
export function showWithResults(event: HostEvent): void {
  if (event.type === "result") showResult(event);
  else showHostEvent(event);
}

export function showStatus(status: Status): void {
  const { session_id, state, running, queue, prompts, model, sandbox, worktree, proposal_ref, last_result } = status;
  printTable([
    ["session:", session_id],
    ["state:", state],
    ...(running ? [["running:", named(running)]] : []),
    ...queue.map((waiting) => ["queued:", named(waiting)]),
    ...(status.questions ?? []).map((question) => ["question:", questionLine(question)]),
    ["done:", count(prompts, "prompt") + (last_result ? `; the last ended as ${last_result.status}` : "")],
    ["model:", model || "the agent's own"],
    ["sandbox:", sandbox],
    ["worktree:", worktree ?? "none"],
    ["proposal:", proposal_ref ?? "none"],
  ]);
}

/** Prints the proposal and the worktree that a closed session leaves. */
export function showEnd({ last_result, worktree, proposal_ref, kept = [] }: Status): void {
  const run_id = proposal_ref && basename(proposal_ref);
  // A sync may have replaced the proposal since the last prompt.
  const isCurrent = !proposal_ref || proposal_ref === last_result?.proposal_ref || leftUnsaved(last_result);
  const result = (isCurrent && last_result) || { ...blankResult(exitCodes.ok), status: "clean", proposal_ref, run_id };
  showResult({ ...result, final_answer: null, worktree: worktree ?? result.worktree, kept: [...result.kept, ...kept] });
}

/** A failed prompt is reported to its sender. The session itself fails only if some work could not be saved. */
export const exitCodeOf = ({ last_result }: Status): number =>
  leftUnsaved(last_result) ? exitCodes.failed : exitCodes.ok;
