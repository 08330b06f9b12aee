/**
 * What the model is told of plan mode. The words go with the task, so the system prompt and the provider's cache stay as
 * they are, and a summary cannot lose them.
 */
import { callsOf, isTask, type Message, note, type UserContent, type UserMessage, wordsOf } from "../model/messages.ts";

const maxKeptLength = 12_000;

const begun =
  "(Plan mode is on for this prompt only: edits and commands are refused. Investigate with read, search, ls and git, " +
  "and ask if a choice is the user's. In place of the report, end with a plan: the steps, their files, and how to " +
  "check the result. The user then has you revise it or carry it out.)";
const over =
  "(Plan mode is over: you can edit and run commands again. Follow your plan, unless this prompt says otherwise.)";

/** Whether the latest task was given in plan mode. */
export const isPlanning = (messages: readonly Message[]): boolean => messages.findLast(isTask)?.plans === true;

/** The answers to the tasks in plan mode that `messages` end with. */
function planAnswers(messages: readonly Message[]): string[] {
  const after = messages.findLastIndex((one) => isTask(one) && !one.plans);
  const first = messages.findIndex((one, at) => at > after && isTask(one));
  return (first < 0 ? [] : messages.slice(first)).flatMap(
    (one) => (one.role === "assistant" && callsOf(one).length === 0 && wordsOf(one)) || [],
  );
}

export const hasPlan = (messages: readonly Message[]): boolean => planAnswers(messages).length > 0;

/** What goes with the task that follows `messages`. */
export function planRemark(messages: readonly Message[], plans: boolean): UserContent[] {
  const text = plans ? begun : isPlanning(messages) && over;
  return text ? [{ type: "text", text }] : [];
}

/** A summary of `dropped` is followed by the plan word for word, while that is being made or carried out. */
export function keptPlan(dropped: readonly Message[]): UserMessage[] {
  const planning = isPlanning(dropped) ? dropped : dropped.slice(0, Math.max(0, dropped.findLastIndex(isTask)));
  const text = planAnswers(planning).join("\n\n---\n\n").slice(-maxKeptLength).toWellFormed();
  return text ? [note(`What you answered in plan mode, the latest last:\n${text}`)] : [];
}
