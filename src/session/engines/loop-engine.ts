import type { Agent, Assignment } from "../../agent/agent.ts";
import { note } from "../../model/messages.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { Engine } from "./engine.ts";

/** proffer's own loop: the session's agent, whose calls go through the dispatcher. */
export function loopEngine(
  agent: Agent,
  dispatcher: Dispatcher,
  limits: Pick<Assignment, "meter" | "maxTurns" | "deadline">,
): Engine {
  return {
    work: (progress, signal) =>
      agent.work({
        ...{ ...limits, progress, signal },
        call: (call, number) => dispatcher.dispatch(call, number, signal),
        notes: () => dispatcher.takeNotes(),
      }),
    tell: (message) => agent.conversation.add(note(message)),
  };
}
