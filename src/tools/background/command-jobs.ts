/** Tracks the commands that still run after their calls have returned, so that the user can see and stop them. */
import { setTimeout as sleep } from "node:timers/promises";
import { signalGroup } from "../../base/programs.ts";
import type { CommandJob } from "../protocol.ts";
import type { Command } from "../shell/command.ts";

const maxEnded = 10;
const maxCommandLength = 4000;
/** The time that a job gets between SIGTERM and SIGKILL. */
const graceMs = 1000;

interface Kept {
  job: CommandJob;
  command: Command;
  group: number;
}

export class CommandJobs {
  readonly #kept = new Map<number, Kept>();

  /** Keeps a command whose call has returned, if a process of its group still runs. */
  keep(number: number, text: string, command: Command, startedAt: number): void {
    const { group } = command;
    if (group !== undefined && signalGroup(group, 0)) {
      // A word that is cut in two could be a secret, which would no longer be recognised.
      const start = text.length > maxCommandLength ? text.slice(0, text.lastIndexOf(" ", maxCommandLength) + 1) : text;
      const job: CommandJob = { number, command: start, startedAt, state: "running" };
      this.#kept.set(number, { job, command, group });
    }
    const ended = this.list().filter(({ state }) => state !== "running");
    for (const old of ended.slice(0, -maxEnded)) this.#kept.delete(old.number);
  }

  list(): CommandJob[] {
    return [...this.#kept.values()].map(({ job, group }) => {
      if (job.state === "running" && !signalGroup(group, 0)) job.state = "finished";
      return job;
    });
  }

  output(number: number): string {
    return this.#kept.get(number)?.command.tail.text ?? "";
  }

  /** Ends the job's whole process group. Returns false if it was not running. */
  async stop(number: number): Promise<boolean> {
    this.list();
    const kept = this.#kept.get(number);
    if (kept?.job.state !== "running") return false;
    const { job, command, group } = kept;
    job.state = "stopped";
    if (command.isRunning) command.end("ended");
    else signalGroup(group, "SIGTERM");
    for (const end = Date.now() + graceMs; signalGroup(group, 0) && Date.now() < end; ) await sleep(10);
    signalGroup(group, "SIGKILL");
    return true;
  }
}
