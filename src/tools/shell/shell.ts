import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { onAbort } from "../../base/concurrency.ts";
import type { Env } from "../../base/programs.ts";
import { OutputWriter, type StoredOutput } from "../output/store.ts";
import type { Places } from "../paths.ts";
import { openPipe } from "./pipe.ts";

export type CommandEnding =
  { kind: "exited"; code: number; signal: NodeJS.Signals | null } | { kind: "timed-out" } | { kind: "cancelled" };

export interface CommandOptions {
  /** Names the stored output. */
  number: number;
  signal: AbortSignal;
  timeoutMs?: number;
}

/** The delay from SIGTERM to SIGKILL. It is enough to remove a lock file, and well within the host's own timeout. */
const graceMs = 500;

/** Signals a process group, and returns whether it still has a member. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/** Runs commands at the root, each in a process group of its own, with no terminal and an empty stdin. */
export class Shell {
  /** Maps each process group to its command. */
  readonly #groups = new Map<number, string>();

  constructor(
    private readonly places: Places,
    private readonly env: Env,
  ) {}

  /** Returns when the program itself exits, even if it leaves other processes running. */
  async run(
    program: string,
    args: string[],
    options: CommandOptions,
  ): Promise<{ ending: CommandEnding; output: StoredOutput }> {
    const { root, outputs } = this.places;
    const writer = new OutputWriter(outputs, options.number);
    let ending: CommandEnding;
    let output: StoredOutput;
    try {
      const pipe = openPipe(join(outputs, `pipe-${process.pid}`), (bytes) => writer.write(bytes));
      try {
        const stdio = ["ignore" as const, pipe.writeEnd, pipe.writeEnd];
        ending = await this.#watch(spawn(program, args, { cwd: root, env: this.env, detached: true, stdio }), options);
      } finally {
        closeSync(pipe.writeEnd);
        pipe.finish();
      }
    } finally {
      output = writer.close();
    }
    return { ending, output };
  }

  /** The process groups that still have a member, with their commands. */
  get jobs(): ReadonlyMap<number, string> {
    this.#forgetEmptyGroups();
    return this.#groups;
  }

  killAll(): void {
    for (const group of this.#groups.keys()) signalGroup(group, "SIGKILL");
  }

  /** The id of an empty group can be reused by an unrelated process. */
  #forgetEmptyGroups(): void {
    for (const known of this.#groups.keys()) if (!signalGroup(known, 0)) this.#groups.delete(known);
  }

  async #watch(child: ChildProcess, { signal, timeoutMs }: CommandOptions): Promise<CommandEnding> {
    const group = child.pid;
    if (group === undefined) throw (await once(child, "error"))[0];
    this.#groups.set(group, child.spawnargs.at(-1) ?? "");

    let interruption: CommandEnding | undefined;
    const timers: NodeJS.Timeout[] = [];
    const end = (kind: "timed-out" | "cancelled"): void => {
      interruption ??= { kind };
      signalGroup(group, "SIGTERM");
      timers.push(setTimeout(() => signalGroup(group, "SIGKILL"), graceMs));
    };
    if (timeoutMs !== undefined) timers.push(setTimeout(() => end("timed-out"), timeoutMs));
    const stopListening = onAbort(signal, () => end("cancelled"));
    const [code, killer] = (await once(child, "exit")) as [number, null] | [null, NodeJS.Signals];
    stopListening();
    timers.forEach(clearTimeout);

    if (interruption) signalGroup(group, "SIGKILL");
    this.#forgetEmptyGroups();
    return interruption ?? { kind: "exited", code: killer ? 128 + constants.signals[killer] : code, signal: killer };
  }
}
