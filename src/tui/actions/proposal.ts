/** The commands for the session's proposal: to see it, have it reviewed or resolved, land it, and take that back. */
import { ProfferError } from "../../base/errors.ts";
import { count, oneLine } from "../../base/text.ts";
import { undoApply } from "../../operations/landing.ts";
import type { RunEvent } from "../../session/events.ts";
import type { StandingProposal } from "../../session/standing-proposal.ts";
import type { CommandContext } from "../command-context.ts";
import { tell } from "../transcript.ts";
import { land, offersMerge, publish } from "./landing.ts";
import { hasModel } from "./setup.ts";

const noProposal = (): ProfferError =>
  new ProfferError("noProposal", "There is no proposal yet.", "It appears when a prompt that changes files is done.");

/** Returns a test for each of the flags that `words` may hold. */
function flagsIn(command: string, words: string, known: readonly string[]): (flag: string) => boolean {
  const flags = words.split(/\s+/).filter(Boolean);
  if (flags.every((flag) => known.includes(flag))) return (flag) => flags.includes(flag);
  const listed = `${known.slice(0, -1).join(", ")} and ${known.at(-1)}`;
  throw new ProfferError("usage", `${command} takes only ${listed}.`, "It is for this session's proposal.");
}

/** Queues work on the proposal as it will be when the jobs before it are done. */
function withProposal(
  { interactive, jobs }: CommandContext,
  text: string,
  label: string,
  work: (proposal: StandingProposal, signal: AbortSignal) => Promise<unknown>,
): void {
  const run = async (signal: AbortSignal): Promise<void> => {
    const proposal = await interactive.findProposal();
    if (!proposal) throw noProposal();
    await work(proposal, signal);
  };
  jobs.add({ text: text.trim(), label, run });
}

export function apply(ui: CommandContext, words: string): void {
  const has = flagsIn("/apply", words, ["--3way", "--strict", "--commit"]);
  const style = { threeWay: has("--3way"), strict: has("--strict"), commit: has("--commit") };
  withProposal(ui, `/apply ${words}`, "Applying", (proposal, signal) =>
    land(ui, proposal, style, signal).catch((error) => {
      if (offersMerge(error) && !style.threeWay)
        throw new ProfferError("refused", error.message, "`/apply --3way` merges it with your edits.");
      throw error;
    }),
  );
}

export function openPullRequest(ui: CommandContext, words: string): void {
  const has = flagsIn("/pr", words, ["--draft", "--push-only", "--push-history"]);
  const style = { draft: has("--draft"), pushOnly: has("--push-only"), pushHistory: has("--push-history") };
  withProposal(ui, `/pr ${words}`, "Publishing", (proposal, signal) => publish(ui, proposal, style, signal));
}

export function undo({ state, interactive, jobs }: CommandContext): void {
  jobs.add({
    text: "/undo",
    label: "Undoing",
    async run(signal) {
      const notify = (message: string): void => tell(state, message, "warning");
      const { files, refs } = await undoApply({ ...interactive.context, signal, notify });
      tell(
        state,
        `Took back the last apply: ${count(files, "file")}.`,
        "good",
        `The work stays in ${refs.join(", ")}.`,
      );
      await interactive.findProposal();
    },
  });
}

export async function showDiff(ui: CommandContext): Promise<void> {
  const { state, interactive, jobs } = ui;
  const [{ openReview }, { rejectionsIn }] = await Promise.all([
    import("../review/open.ts"),
    import("../../session/review/own-proposal.ts"),
  ]);
  const hasReview = interactive.comments.length + rejectionsIn(interactive).length > 0;
  if (!state.proposal && !jobs.runningPrompt && !hasReview) throw noProposal();
  await openReview(ui);
}

export async function askForReview(ui: CommandContext, focus: string): Promise<void> {
  const { state, interactive, jobs } = ui;
  if (!(await hasModel(ui))) return;
  // The reviewer has a session of its own, so its calls are only named as they happen.
  const hear = (event: RunEvent): void => {
    if (event.type === "tool_start" && state.activity)
      state.activity.label = `Reviewing: ${oneLine(event.summary, 160)}`;
    if (event.type === "notice" || event.type === "error") ui.presenter.hear(event);
  };
  jobs.add({
    text: `/review ${focus}`.trim(),
    label: "Reviewing",
    async run(signal) {
      const { reviewOnRequest } = await import("../../session/review/on-request.ts");
      const { tally } = await import("../../session/review/findings.ts");
      const { status, findings, final_answer, commented } = await reviewOnRequest(interactive, focus, hear, signal);
      if (final_answer) state.entries.push({ kind: "answer", text: final_answer });
      const next = commented ? "They are comments in /diff now, to edit, delete or send to the agent." : undefined;
      if (findings) tell(state, `The review has ${tally(findings)}.`, findings.length > 0 ? "warning" : "good", next);
      else if (status !== "error") tell(state, "The review ended without a list of findings.", "warning");
      return status === "cancelled" ? status : status === "error" && "failed";
    },
  });
}

export async function resolve(ui: CommandContext, task: string): Promise<void> {
  const { state, interactive, jobs } = ui;
  if (!(await hasModel(ui))) return;
  const text = `/resolve ${task}`.trim();
  jobs.add({
    text,
    label: "Resolving",
    async run(signal) {
      state.entries.push({ kind: "prompt", text: interactive.redactor.text(text) });
      const { status, resolve } = await interactive.resolve(task, signal);
      ui.remote.update();
      if (resolve?.next && status !== "error") tell(state, `When you have applied it, ${resolve.next}.`);
      return status === "cancelled" ? status : status === "error" && "failed";
    },
  });
}
