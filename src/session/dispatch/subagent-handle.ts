import type { Agent } from "../../agent/agent.ts";
import type { UserMessage } from "../../model/messages.ts";
import type { Context } from "../../settings/context.ts";
import type { RunEvent } from "../events.ts";
import { Reporter } from "../reporter.ts";
import type { Job, JobEvent, Steerable } from "../session-jobs.ts";

const shown: ReadonlyArray<RunEvent["type"]> = [
  "text",
  "thinking",
  "retry",
  "tool_start",
  "tool_finish",
  "turn_complete",
];

/** Lets the user watch, steer and stop one subagent. It keeps the transcript, redacted like a session's events. */
export class SubagentHandle implements Steerable {
  readonly job: Job;
  readonly events: JobEvent[] = [];
  printing: JobEvent | undefined;
  readonly #stop = new AbortController();
  readonly #reporter: Reporter;
  /** What the user said before the subagent had started. */
  readonly #early: UserMessage[] = [];
  #agent: Agent | undefined;

  constructor(named: Pick<Job, "job_id" | "name" | "text">, context: Context, isWatched: () => boolean) {
    const started_at = new Date().toISOString();
    this.job = { ...named, kind: "subagent", step: "waits for its turn", state: "running", started_at };
    this.#reporter = new Reporter(context, (event) => {
      if (event.type === "tool_output") this.printing = event;
      if (event.type === "tool_finish") this.printing = undefined;
      if (shown.includes(event.type)) this.events.push(event as JobEvent);
    });
    this.#reporter.live.isWanted = isWatched;
    this.#said(named.text);
  }

  /** Aborts when the user stops it. */
  get stopped(): AbortSignal {
    return this.#stop.signal;
  }

  get live(): Reporter["live"] {
    return this.#reporter.live;
  }

  hear(event: RunEvent): void {
    this.#reporter.emit(event);
  }

  started(agent: Agent): void {
    this.#agent = agent;
    for (const message of this.#early.splice(0)) agent.steer(message);
  }

  ended(wasCutShort: boolean): void {
    this.#agent = undefined;
    if (this.job.state === "running") this.job.state = wasCutShort ? "failed" : "finished";
    this.job.step = "waits to be merged";
  }

  steer(text: string): boolean {
    if (this.job.state !== "running") return false;
    const message: UserMessage = { role: "user", source: "user", content: [{ type: "text", text }] };
    if (this.#agent) this.#agent.steer(message);
    else this.#early.push(message);
    this.#said(text);
    return true;
  }

  stop(): boolean {
    if (this.job.state !== "running") return false;
    this.job.state = "stopped";
    this.#stop.abort();
    return true;
  }

  #said(text: string): void {
    this.events.push({ type: "said", text: this.#reporter.redactor.text(text) });
  }
}
