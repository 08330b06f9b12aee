/**
 * Holds a run's commands to `maxMemoryMb`, `maxProcesses` and `maxDiskMb` by measuring them from the host. The kernel's
 * own limits do not fit: a cgroup needs delegation, RLIMIT_AS breaks runtimes that reserve address space, and
 * RLIMIT_NPROC counts the user's other processes and does not bind root.
 */
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { entriesIn, entryAt } from "../../base/files.ts";
import type { Confinement } from "../../sandbox/spawn.ts";
import { DiskGauge } from "./disk.ts";
import { commandProcesses, holdMoreThan, killAll, type ProcessEntry } from "./processes.ts";

export interface Limits {
  maxMemoryMb?: number;
  maxProcesses?: number;
  maxDiskMb?: number;
}

interface Watched {
  confinement: Confinement;
  outputs: string;
  /** The processes that the host started, while they run. */
  pids(): number[];
  /** How many of the processes below them only pass on a command's input and output. */
  relays(): number;
  /** Resolves once every process of the run is dead. */
  stop(): Promise<void>;
  notify(message: string): void;
}

interface Breach {
  /** Completes "the commands …". */
  what: string;
  advice: string;
  onDisk?: boolean;
}

const intervalMs = 100;
const largeOutputBytes = 1024 * 1024;

export class LimitWatch {
  readonly #disk: DiskGauge | undefined;
  #commandRuns = false;
  #polling = false;
  /** The measurement of the disk that is under way. */
  #measuring: Promise<void> | undefined;
  /** Set from when a limit is passed until `settle`. Meanwhile every process of a command is killed. */
  #breach: Breach | undefined;

  constructor(
    private readonly limits: Limits,
    private readonly watched: Watched,
  ) {
    if (limits.maxDiskMb) this.#disk = new DiskGauge(limits.maxDiskMb * 1024, watched.confinement.policy);
  }

  /** Watches while `command` runs, and afterwards for as long as any job that it left does. */
  async during<T>(command: () => Promise<T>): Promise<T> {
    await this.#disk?.start();
    this.#commandRuns = true;
    if (!this.#polling) void this.#poll();
    try {
      return await command();
    } finally {
      this.#commandRuns = false;
      await this.#measuring;
      await this.#checkDisk();
    }
  }

  /** If a limit was passed since the last call, stops what is left of the run's processes and says what happened. */
  async settle(): Promise<string | undefined> {
    if (!this.#breach) return undefined;
    const { what, advice, onDisk } = this.#breach;
    await this.watched.stop();
    await this.#measuring;
    const sentences = [`The commands ${what}, so all of them were ended, background jobs too.`, advice];
    try {
      if (onDisk && this.#removeLargeOutputs()) sentences.push("Large stored outputs were deleted.");
      if (onDisk && (await this.#disk?.accept())) sentences.push("Until then, a command can add only 1 MB.");
    } finally {
      this.#breach = undefined;
    }
    return sentences.join(" ");
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    for (let busy = true, tookMs = 0; busy || this.#commandRuns; ) {
      // With very many processes on the machine, looking takes at most a fifth of the host's time.
      await sleep(Math.min(1000, Math.max(intervalMs, 4 * tookMs)), undefined, { ref: false });
      const [began, commandRan] = [performance.now(), this.#commandRuns];
      try {
        busy = (await this.#check()) || commandRan;
      } catch (error) {
        this.#failToMeasure(error);
        await this.watched.stop();
        busy = false;
      }
      tookMs = performance.now() - began;
    }
    this.#polling = false;
  }

  /** Returns whether a command has any process. */
  async #check(): Promise<boolean> {
    const { maxProcesses, maxMemoryMb } = this.limits;
    const processes = await this.#processes();
    if (processes.length === 0) return false;
    if (maxProcesses && processes.length - this.watched.relays() > maxProcesses) {
      const what = `ran more than ${maxProcesses} ${maxProcesses === 1 ? "process" : "processes"} at once (maxProcesses)`;
      this.#report({ what, advice: "Run fewer workers or jobs at a time." });
    } else if (maxMemoryMb && !this.#breach && (await this.#usesMoreThan(maxMemoryMb * 1024, processes))) {
      const what = `used more than ${maxMemoryMb} MB of memory (maxMemoryMb)`;
      this.#report({ what, advice: "Use fewer workers, or work on less at a time." });
    }
    if (this.#breach) killAll(processes);
    else if (!this.#measuring && this.#disk?.isDue) void this.#checkDisk();
    return true;
  }

  /** It looks twice, since a child of `vfork` shows all of its parent's memory until it starts its program. */
  async #usesMoreThan(limitKb: number, processes: readonly ProcessEntry[]): Promise<boolean> {
    const { tier } = this.watched.confinement;
    if (!holdMoreThan(limitKb, processes, tier)) return false;
    await sleep(10);
    return holdMoreThan(limitKb, await this.#processes(), tier);
  }

  #checkDisk(): Promise<void> {
    const check = async (): Promise<void> => {
      if (!(await this.#disk?.isPastLimit())) return;
      const what = `added more than ${this.limits.maxDiskMb} MB to the disk (maxDiskMb)`;
      this.#report({ what, advice: "Delete the files that you do not need, in $TMPDIR too.", onDisk: true });
      killAll(await this.#processes());
    };
    this.#measuring ??= check()
      .catch((error) => this.#failToMeasure(error))
      .finally(() => {
        this.#measuring = undefined;
      });
    return this.#measuring;
  }

  async #processes(): Promise<ProcessEntry[]> {
    const { pids, confinement } = this.watched;
    return (await Promise.all(pids().map((pid) => commandProcesses(pid, confinement.tier)))).flat();
  }

  /** A failed measurement counts as a breach, so that a limit is never silently lifted. */
  #failToMeasure(error: unknown): void {
    this.#report({ what: `could not be checked against the run's limits (${messageOf(error)})`, advice: "Try again." });
  }

  #report(breach: Breach): void {
    if (this.#breach) return;
    this.#breach = breach;
    this.watched.notify(`The run's commands ${breach.what}, and were ended.`);
  }

  #removeLargeOutputs(): boolean {
    const large = entriesIn(this.watched.outputs).filter((path) => {
      const entry = entryAt(path);
      return entry?.isFile() && entry.size > largeOutputBytes;
    });
    for (const path of large) rmSync(path, { force: true });
    return large.length > 0;
  }
}
