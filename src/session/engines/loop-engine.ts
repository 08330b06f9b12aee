import type { Agent, Assignment } from "../../agent/agent.ts";
import { count } from "../../base/text.ts";
import { note, type UserMessage } from "../../model/messages.ts";
import type { SubagentReport } from "../dispatch/delegation.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { SubagentJobs } from "../dispatch/subagent-jobs.ts";
import { cutShortBy, type Engine, idleOutcome } from "./engine.ts";

/**
 * proffer's own loop: the session's agent, whose calls go through the dispatcher. However a stretch of work ends, no
 * subagent is working afterwards, so whatever is then verified or saved holds the changes of all.
 */
export function loopEngine(
  agent: Agent,
  dispatcher: Dispatcher,
  limits: Pick<Assignment, "meter" | "maxTurns" | "deadline">,
  { jobs, takeNews, notify }: { jobs: SubagentJobs; takeNews(): string[]; notify(message: string): void },
): Engine {
  const asNotes = async (reports: readonly SubagentReport[]): Promise<UserMessage[]> => {
    const notes: UserMessage[] = [];
    for (const { name, headline, text } of reports) {
      const whole = text ? `${headline}\n\n${name} reports:\n${text}` : headline;
      // A report is kept for a follow-up even after a cancellation.
      const page = await dispatcher.paged({ text: whole, failed: false }, new AbortController().signal);
      notes.push(note(page.failed ? headline : page.text));
    }
    return notes;
  };
  const notes: Assignment["notes"] = async (next) => {
    const told = dispatcher.takeNotes();
    // What the user did to a job is not worth a turn of its own, so at the end it waits for the next prompt.
    if (jobs.open.length === 0) return next === "end" ? told : [...told, ...takeNews().map(note)];
    const reports = await jobs.collect(next === "turn" ? [] : jobs.open, agent.steered);
    const again = next === "end" && reports.length > 0 && jobs.open.length === 0;
    const request = "Your subagents have ended. Do what is left, then give your whole report again.";
    return [...told, ...takeNews().map(note), ...(await asNotes(reports)), ...(again ? [note(request)] : [])];
  };
  return {
    async work(progress, signal) {
      const ending = await agent.work({
        ...{ ...limits, progress, signal, notes },
        call: (call, number) => dispatcher.dispatch(call, number, signal),
        mayOverlap: (call) => dispatcher.mayOverlap(call),
      });
      if (jobs.open.length === 0) return ending;
      const reason = !signal.aborted && cutShortBy(idleOutcome(ending));
      if (reason)
        notify(`Waiting for ${count(jobs.open.length, "subagent")}, although the agent has stopped: ${reason}`);
      for (const message of await asNotes(await jobs.collect(jobs.open))) agent.conversation.add(message);
      return ending;
    },
    tell: (message) => agent.conversation.add(note(message)),
  };
}
