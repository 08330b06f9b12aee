import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { closeSync, renameSync } from "node:fs";
import { constants } from "node:os";
import { inBackground, onAbort } from "../../base/concurrency.ts";
import { ifPresent } from "../../base/files.ts";
import { signalGroup } from "../../base/programs.ts";
import { OutputWriter, type StoredOutput, storedOutput } from "../output/store.ts";
import { Tail } from "../output/tail.ts";
import { openPipe, type Pipe } from "./pipe.ts";

export type CommandEnding =
  | { kind: "exited"; code: number; signal: NodeJS.Signals | null }
  | { kind: "timed-out" | "cancelled" | "ended" | "running" };

export interface CommandOptions {
  /** Names the stored output. */
  number: number;
  signal: AbortSignal;
  /** The command is ended after this long. */
  timeoutMs?: number;
  /** The command is left running after this long. */
  patienceMs?: number;
}

export interface CommandResult {
  ending: CommandEnding;
  /** What the command has printed since the last result. */
  output: StoredOutput;
}

/** The delay from SIGTERM to SIGKILL. It is enough to remove a lock file, and well within the host's own timeout. */
const graceMs = 500;
/** Node fires a longer timer immediately. */
const maxTimerMs = 2 ** 31 - 1;

/** One command, from its start until its last output has been collected. */
export class Command {
  /** It also gets what the processes that the command left behind print. */
  readonly tail = new Tail();
  #writer: OutputWriter;
  #ending: CommandEnding | undefined;
  #interruption: CommandEnding | undefined;
  #killTimer: NodeJS.Timeout | undefined;
  group: number | undefined;
  #exited: Promise<void> = Promise.resolve();

  constructor(
    private readonly outputs: string,
    private readonly number: number,
  ) {
    this.#writer = new OutputWriter(outputs, number);
  }

  async start(launch: (output: number) => ChildProcess, pipePath: string, onExit: () => void): Promise<void> {
    let pipe: Pipe | undefined;
    const release = (): void => {
      if (pipe) closeSync(pipe.writeEnd);
      pipe?.finish((bytes) => this.tail.add(bytes));
      onExit();
    };
    try {
      pipe = openPipe(pipePath, (bytes) => {
        this.#writer.write(bytes);
        this.tail.add(bytes);
      });
      const child = launch(pipe.writeEnd);
      this.group = child.pid;
      if (child.pid === undefined) throw (await once(child, "error"))[0];
      this.#exited = inBackground(this.#watch(child, child.pid).finally(release));
    } catch (error) {
      release();
      this.#writer.close();
      throw error;
    }
  }

  get isRunning(): boolean {
    return this.#ending === undefined;
  }

  end(kind: "timed-out" | "cancelled" | "ended"): void {
    const { group } = this;
    if (group === undefined || this.#ending || this.#interruption) return;
    this.#interruption = { kind };
    signalGroup(group, "SIGTERM");
    this.#killTimer = setTimeout(() => signalGroup(group, "SIGKILL"), graceMs);
  }

  /** Waits for the end, or until patience runs out. */
  async collect({ number, signal, timeoutMs, patienceMs }: CommandOptions): Promise<CommandResult> {
    const timers: NodeJS.Timeout[] = [];
    const after = (ms: number | undefined, action: () => void): void => {
      if (ms !== undefined) timers.push(setTimeout(action, Math.min(ms, maxTimerMs)));
    };
    after(timeoutMs, () => this.end("timed-out"));
    const stopListening = onAbort(signal, () => this.end("cancelled"));
    await Promise.race([this.#exited, new Promise<void>((resolve) => after(patienceMs, resolve))]);
    if (this.#interruption) await this.#exited;
    stopListening();
    timers.forEach(clearTimeout);

    const written = this.#writer.close();
    const output = { ...written, ...storedOutput(this.outputs, number) };
    if (output.path !== written.path) ifPresent(() => renameSync(written.path, output.path));
    // No call has a negative number, so that name is free for the output that is still to come.
    if (!this.#ending) this.#writer = new OutputWriter(this.outputs, -this.number);
    return { ending: this.#ending ?? { kind: "running" }, output };
  }

  async #watch(child: ChildProcess, group: number): Promise<void> {
    const [code, killer] = (await once(child, "exit")) as [number, null] | [null, NodeJS.Signals];
    clearTimeout(this.#killTimer);
    if (this.#interruption) signalGroup(group, "SIGKILL");
    const exit = { kind: "exited", code: killer ? 128 + constants.signals[killer] : code, signal: killer } as const;
    this.#ending = this.#interruption ?? exit;
  }
}
