/** Notifies the user when a prompt has ended or a question is waiting. */
import { count } from "../base/text.ts";
import type { RunEvent, RunResult } from "../session/events.ts";
import type { InteractiveSession } from "../session/interactive-session.ts";
import type { State } from "./state.ts";
import type { Terminal } from "./terminal.ts";

function outcomeOf({ status, final_answer, verify }: RunResult): string {
  if (status === "error") return "The prompt has failed.";
  const how = verify?.passed === false ? "Verify fails" : status === "incomplete" ? "Stopped early" : "Done";
  const subject = final_answer?.trim().split("\n", 1)[0]?.replace(/[*`#]/g, "").trim();
  return subject ? `${how}: ${subject}` : `${how}.`;
}

export function newsOf(event: RunEvent, { queue }: State): string | undefined {
  if (event.type === "question")
    return `${event.from === "approval" ? "Allow this?" : "A question waits:"} ${event.text}`;
  if (event.type !== "result" || event.status === "cancelled") return undefined;
  if (queue.length === 0) return outcomeOf(event);
  // After a failure the queue does not go on.
  return event.status === "error" ? `${outcomeOf(event)} ${count(queue.length, "other")} did not start.` : undefined;
}

export function callForAttention(
  news: string | undefined,
  { context, repository }: InteractiveSession,
  terminal: Terminal,
): void {
  const { notify = "auto" } = context.settings;
  if (!news || notify === "off" || terminal.isWatched) return;
  void import("./notifications.ts").then(({ notification }) =>
    terminal.send(notification(notify, context.env, `proffer in ${repository.project}`, news)),
  );
}
