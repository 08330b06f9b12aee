/** What the host does around each call when a run passes its limits, fills the disk or loses its folder. */
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { ProfferError } from "../base/errors.ts";
import type { Confinement } from "../sandbox/spawn.ts";
import type { ToolReply } from "./connection.ts";
import type { Limits, LimitWatch } from "./limits/watch.ts";

export interface SafeguardOptions {
  confinement: Confinement;
  /** A writable folder for stored output and FIFOs. It lies in the host's folder for the run. */
  outputs: string;
  limits?: Limits;
  /** `free` deletes the run's throw-away files, and is called only while nothing runs. */
  room?: { isFull(): boolean; free(): void };
  /** Tells the user. */
  notify?(message: string): void;
}

interface Processes {
  /** The processes that the host started, while they run. */
  pids(): number[];
  relays(): number;
  stop(): Promise<void>;
}

const folderCheckMs = 1000;

export class Safeguards {
  readonly #lost = new AbortController();
  #watch: LimitWatch | undefined;
  /** Whether deleting the throw-away files was not enough the last time. */
  #staysFull = false;

  constructor(
    private readonly options: SafeguardOptions,
    private readonly processes: Processes,
  ) {}

  /** Aborts, with an error as its reason, once the run's folder is gone. No call can run after that. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Makes a call, and adds to its reply whatever was done to the run before or during it. */
  async around(
    ask: () => Promise<ToolReply>,
    { writes, limited }: { writes: boolean; limited: boolean },
  ): Promise<ToolReply> {
    this.#checkFolder();
    this.lost.throwIfAborted();
    const before = [await this.#watch?.settle(), writes && !this.#staysFull && (await this.#makeRoom())];
    const watch = limited ? await this.#limitWatch() : undefined;
    const timer = setInterval(() => this.#checkFolder(), folderCheckMs);
    const reply = await (watch ? watch.during(ask) : ask()).finally(() => clearInterval(timer));
    this.#checkFolder();
    this.lost.throwIfAborted();
    const breach = await watch?.settle();
    const room = writes && (await this.#makeRoom());
    const notes = [...before.map((note) => note && `[Before this call: ${note}]`), breach, room && `[${room}]`];
    // The status of a command that was ended would only mislead.
    const text = breach ? reply.text.replace(/^exit code .*\n?/, "") : reply.text;
    return {
      ...reply,
      text: [...notes, text].filter(Boolean).join("\n"),
      ...(breach && { failed: true, exitCode: null }),
    };
  }

  async #limitWatch(): Promise<LimitWatch | undefined> {
    const { limits, confinement, outputs, notify = (): void => {} } = this.options;
    if (!this.#watch && limits && (limits.maxMemoryMb || limits.maxProcesses || limits.maxDiskMb)) {
      const { LimitWatch } = await import("./limits/watch.ts");
      this.#watch = new LimitWatch(limits, { ...this.processes, confinement, outputs, notify });
    }
    return this.#watch;
  }

  /** Frees space at once if the disk is full, since the session has to be stored and the next command has to start. */
  async #makeRoom(): Promise<string | undefined> {
    const { room, notify } = this.options;
    const wasFull = this.#staysFull;
    this.#staysFull = false;
    if (!room?.isFull()) return undefined;
    await this.processes.stop();
    room.free();
    this.#staysFull = room.isFull();
    const done = "The disk was full, so background jobs were ended, and $TMPDIR and stored outputs were emptied.";
    const message = `${done} ${this.#staysFull ? "It is still full: files must be deleted before the work can be saved." : "There is room again."}`;
    if (!wasFull) notify?.(message);
    return message;
  }

  /** A tool process whose folder is gone may never answer, since Node's recursive `mkdir` then loops. */
  #checkFolder(): void {
    const folder = dirname(this.options.outputs);
    if (this.lost.aborted || existsSync(folder)) return;
    const hint = "Start proffer again, and leave its data folder in place while it runs.";
    this.#lost.abort(
      new ProfferError("failed", `The run cannot go on: its folder ${folder} was deleted or moved.`, hint),
    );
    void this.processes.stop();
  }
}
