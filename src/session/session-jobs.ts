/** Lets the user list, read, steer and stop a session's subagents and background commands. */
import type { LoopEvent } from "../agent/loop.ts";
import { ProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Redactor } from "../sessions/redact.ts";
import type { ToolProcess } from "../tools/tool-process.ts";
import type { RunEvent } from "./events.ts";
import { firstOwnOutputNumber } from "./history.ts";

export interface Job {
  job_id: string;
  kind: "subagent" | "command";
  /** What the model calls it, such as `worker s1` or `job 3`. */
  name: string;
  /** The subagent's task, or the command. */
  text: string;
  /** What a subagent is doing, or how it ended. */
  step: string;
  state: "running" | "finished" | "stopped" | "failed";
  started_at: string;
}

/** `said` is a subagent's task, or what the user has told it since. */
export type JobEvent = LoopEvent | Extract<RunEvent, { type: "tool_output" }> | { type: "said"; text: string };

export interface JobContent {
  job: Job;
  /** A subagent's events, and the `from` that gives those after them. */
  events: JobEvent[];
  next: number;
  /** The end of a command's output. */
  output: string;
}

/** A subagent, as far as the user is concerned. */
export interface Steerable {
  readonly job: Job;
  readonly events: readonly JobEvent[];
  /** The latest lines of its running command. Only the newest of these events is kept. */
  readonly printing: JobEvent | undefined;
  /** Each returns false if it is no longer at work. */
  steer(text: string): boolean;
  stop(): boolean;
}

const maxEnded = 16;
const maxEventsAtOnce = 5000;

/** Names a job for the model. A command that the user started may be private, so its text is left out. */
function forModel({ kind, name, job_id, text }: Job): string {
  if (kind === "subagent") return `the subagent ${name}`;
  return Number(job_id) < firstOwnOutputNumber
    ? `${name}, \`${oneLine(text, 200)}\``
    : "a background command that was not yours";
}

const hasEnded = ({ name }: Job): ProfferError =>
  new ProfferError("failed", `${name} is no longer at work.`, "Tell the agent itself what to do.");

export class SessionJobs {
  /** The tools of the present run. The session sets this once it has a backend. */
  tools: () => ToolProcess | undefined = () => undefined;
  readonly #subagents = new Set<Steerable>();
  readonly #news: string[] = [];

  constructor(private readonly redactor: Redactor) {}

  add(subagent: Steerable): void {
    const ended = [...this.#subagents].filter(({ job }) => job.state !== "running");
    for (const old of ended.slice(0, -maxEnded)) this.#subagents.delete(old);
    this.#subagents.add(subagent);
  }

  /** The running jobs and the last few that have ended, the oldest first. It may be called while a prompt runs. */
  async list(): Promise<Job[]> {
    const commands = ((await this.tools()?.commandJobs()) ?? []).map(
      ({ number, command, state, startedAt }): Job => ({
        job_id: String(number),
        kind: "command",
        name: number < firstOwnOutputNumber ? `job ${number}` : "command",
        text: command,
        step: "",
        state,
        started_at: new Date(startedAt).toISOString(),
      }),
    );
    return [...[...this.#subagents].map(({ job }) => job), ...commands]
      .map((job) => this.#redacted(job))
      .sort((one, other) => one.started_at.localeCompare(other.started_at));
  }

  async read(id: string, from = 0): Promise<JobContent> {
    const subagent = this.#subagent(id);
    const job = await this.#find(id);
    const events = subagent?.events.slice(from, from + maxEventsAtOnce) ?? [];
    const output = subagent ? "" : ((await this.tools()?.jobOutput(Number(id))) ?? "");
    const next = from + events.length;
    if (subagent?.printing && next >= subagent.events.length) events.push(subagent.printing);
    return { job, events, next, output: this.redactor.text(output) };
  }

  /** Passes the text to a subagent after its running calls. */
  async steer(id: string, text: string): Promise<void> {
    if (!text.trim()) throw new ProfferError("usage", "The steering message is empty.", "Say what to do.");
    const job = await this.#find(id);
    const subagent = this.#subagent(id);
    if (!subagent) throw new ProfferError("usage", `${job.name} is a command.`, "Only a subagent can be steered.");
    if (!subagent.steer(text)) throw hasEnded(job);
    this.#news.push(`The user told the subagent ${job.name}:\n${text}`);
  }

  /** What a subagent has changed so far is merged as usual. */
  async stop(id: string): Promise<void> {
    const job = await this.#find(id);
    const told = `The user stopped ${forModel(job)}. Do not start it again unless the user asks for that.`;
    // The note is added first, because a `wait` returns as soon as the job stops and must already carry the reason.
    if (job.state === "running") this.#news.push(told);
    if (this.#subagent(id)?.stop() ?? (await this.tools()?.stopJob(Number(id)))) return;
    if (job.state === "running" && this.#news.includes(told)) this.#news.splice(this.#news.lastIndexOf(told), 1);
    throw hasEnded(job);
  }

  /** Returns and clears the notes that tell the model what the user has done to jobs. */
  takeNews(): string[] {
    return this.#news.splice(0);
  }

  #subagent(id: string): Steerable | undefined {
    return [...this.#subagents].find(({ job }) => job.job_id === id);
  }

  #redacted(job: Job): Job {
    return { ...job, text: this.redactor.text(job.text) };
  }

  async #find(id: string): Promise<Job> {
    const own = this.#subagent(id)?.job;
    const job = own ? this.#redacted(own) : (await this.list()).find(({ job_id }) => job_id === id);
    if (job) return job;
    throw new ProfferError("usage", `There is no job "${oneLine(id, 60)}".`, "It may have ended. List the jobs again.");
  }
}
