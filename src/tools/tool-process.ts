import { isAbsolute, normalize } from "node:path";
import * as z from "zod";
import { withTimeout } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { type ImageType, imageTypeOf, maxImageBytes } from "../base/images.ts";
import { firstBytes, oneLine, parseJson } from "../base/text.ts";
import type { IndexLocation } from "../code-index/store/location.ts";
import type { Guard } from "../permissions/paths.ts";
import type { Confinement } from "../sandbox/spawn.ts";
import { Connection, type ToolReply } from "./connection.ts";
import { checkCall } from "./definition.ts";
import type { Edit } from "./edits/preview.ts";
import { outputNumber } from "./output/store.ts";
import {
  type AttachedCommand,
  attachedStreams,
  type CommandJob,
  type Control,
  type JobControl,
  maxReadBytes,
  maxResultBytes,
  type Service,
  type Streams,
  type VerbCall,
} from "./protocol.ts";
import { type SafeguardOptions, Safeguards } from "./safeguards.ts";
import { type Access, verbNamed } from "./verb-table.ts";

export interface ToolResult {
  text: string;
  failed: boolean;
  image?: { mediaType: ImageType; data: string };
  /** Set if nothing was done, because this permission rule asks the user first. */
  asks?: string;
}

/** What an edit would do, or why that cannot be shown. With `fails`, the edit itself would fail for that reason. */
export type Preview = { edits: Edit[] } | { problem: string; fails: boolean };

export interface ToolProcessOptions extends SafeguardOptions {
  /** The worktree, as the tools see it. */
  root: string;
  checkout: string;
  access: Access;
  /** Folders, relative to the root, that edits refuse. */
  lent?: string[];
  guard?: Guard;
  /** More variables for commands. The launcher, which is not confined, must not get them. */
  variables?: Record<string, string>;
  /** A command of the model's without a time limit moves to the background after this long. */
  commandTimeoutSecs?: number;
  /** Whether the tool process gets the sockets that `runAttached` needs. */
  attaches?: boolean;
  /** Without a shared index, the navigation verbs parse all files for themselves. */
  index?: { location: IndexLocation; built(signal: AbortSignal): Promise<void> };
}

export interface CallOptions {
  /** The session-wide number of the call. Its stored output is `agent-output-<number>`. */
  number: number;
  signal: AbortSignal;
  /** The result of an earlier call, for `expand` when that call stored nothing. */
  earlier?: (number: number) => string | undefined;
  /** Set for an extension's call. Its result keeps the plain form that a program can parse. */
  forProgram?: boolean;
  /** Set once the user has allowed the call. */
  approved?: boolean;
}

/** What works for the run outside the tool process, such as an MCP server. It stops and pauses with the tools. */
export interface Companion {
  /** The launcher of its processes, if they count towards the run's limits. */
  readonly limitedPid?: number;
  pause?(): Promise<void>;
  tryPause?(): Promise<boolean>;
  resume?(): void;
  /** Resolves once it can change no more files. */
  stop(): Promise<void>;
}

/** A request about jobs or services is given up after this long. */
const controlMs = 15_000;
const maxJobs = 50;
const usualCommandSecs = 600;
const maxAdvice = 5;

/**
 * The host's handle on the confined process that runs the verbs. Calls run in order, except that neighbours which only
 * read run side by side. They never reject.
 */
export class ToolProcess {
  /** Paths, relative to the root, that edit verbs wrote. */
  readonly written = new Set<string>();
  /** These are started, if they do not run, before each command. */
  services: readonly Service[] = [];
  /** Whether a command has run. */
  ranCommands = false;
  /** Each takes itself out once it has ended. */
  readonly companions = new Set<Companion>();
  /** Takes the end of a running command's output. */
  live: { isWanted(): boolean; show(tail: string): void } | undefined;
  readonly #options: ToolProcessOptions;
  readonly #safeguards: Safeguards;
  readonly #advised = new Set<string>();
  #connection: Connection | undefined;
  /** The launcher's relay runs beside an attached command, and is none of its processes. */
  #relays = 0;
  /** Settles when every call so far has ended. */
  #queue: Promise<unknown> = Promise.resolve();
  /** Settles when the last call that must run alone has ended. */
  #lastAlone: Promise<unknown> = Promise.resolve();
  /** Settles when the last `glance` is over. */
  #glances: Promise<unknown> = Promise.resolve();
  #openCalls = 0;
  /** How many pauses and stops are under way. */
  #holds = 0;

  constructor(options: ToolProcessOptions) {
    this.#options = options;
    const pids = (): number[] =>
      [this.#connection?.pid, ...[...this.companions].map(({ limitedPid }) => limitedPid)].flatMap((pid) => pid ?? []);
    this.#safeguards = new Safeguards(options, { pids, relays: () => this.#relays, stop: () => this.stop() });
  }

  /** What a companion needs in order to run as the commands do. */
  get sandbox(): Pick<ToolProcessOptions, "confinement" | "root" | "checkout" | "variables"> {
    return this.#options;
  }

  /** Aborts, with an error as its reason, once a call finds that the run's folder is gone. */
  get lost(): AbortSignal {
    return this.#safeguards.lost;
  }

  /** Starts the process ahead of the first call. The worktree may still be filling. */
  start(): void {
    this.#connect();
  }

  async call(input: unknown, { number, signal, earlier, forProgram, approved }: CallOptions): Promise<ToolResult> {
    const checked = checkCall(input, this.#options.access);
    if ("problem" in checked) return { text: bounded(checked.problem), failed: true };
    const { args } = checked;
    const expanded = args[0] === "expand" ? args.map(outputNumber).find((one) => one !== undefined) : undefined;
    const call = { args, number, earlier: expanded === undefined ? undefined : earlier?.(expanded) };
    const patienceSecs = forProgram ? undefined : (this.#options.commandTimeoutSecs ?? usualCommandSecs);
    const reply = await this.#ask({ ...call, forProgram, patienceSecs, guard: this.#guard(approved) }, signal);
    for (const path of reply.written ?? []) if (staysInside(path)) this.written.add(path);
    const image = reply.image && checkedImage(reply.image.data);
    const limit = args[0] === "read" ? maxReadBytes : maxResultBytes;
    return {
      text: bounded(reply.text, limit),
      failed: reply.failed,
      ...(image && { image }),
      ...(reply.asks && { asks: reply.asks }),
    };
  }

  /** Shows what an edit would do, without changing anything. Returns undefined if the call is not an edit. */
  async preview(input: unknown, signal: AbortSignal): Promise<Preview | undefined> {
    const checked = checkCall(input, this.#options.access);
    if ("problem" in checked || verbNamed(checked.args[0])?.effect !== "edits") return undefined;
    const call = { args: checked.args, number: 0, preview: true, guard: this.#guard(true) };
    const { edits, text, failed } = await this.#ask(call, signal);
    return edits ? { edits } : { problem: bounded(text), fails: failed };
  }

  #guard(approved = false): Guard | undefined {
    const { guard } = this.#options;
    return guard?.rules.length ? { ...guard, approved } : undefined;
  }

  /** Runs a command as `bash-smart` does, whatever the access. The exit code is null if it did not run to its end. */
  async shell(command: string, { number, signal }: CallOptions): Promise<{ exitCode: number | null; text: string }> {
    const reply = await this.#ask({ args: ["bash-smart", "--", command], number }, signal);
    return { exitCode: reply.exitCode ?? null, text: bounded(reply.text) };
  }

  /** Has the tool process try to create these files, for the self-check. Returns its errors, if there are any. */
  async tryToWrite(paths: string[], signal: AbortSignal): Promise<string> {
    return (await this.#ask({ tryToWrite: paths, args: [], number: 0 }, signal)).text;
  }

  /**
   * Returns the sockets for `runAttached`. If the command needs a `confinement` of its own, the tool process is started
   * anew with it, and has it until it is stopped.
   */
  async attach(confinement?: Confinement): Promise<Streams> {
    await this.#queue;
    if (confinement) await this.stopServices();
    if (confinement || !this.isRunning) await this.stop();
    return this.#connect(confinement).streams;
  }

  /** Runs the user's own program on the sockets of `attach`, with no shell and under the run's limits. */
  async runAttached(attached: AttachedCommand, signal: AbortSignal): Promise<ToolReply> {
    this.#relays = attached.launcher ? 1 : 0;
    const reply = await this.#ask({ attached, args: [], number: 0 }, signal);
    this.#relays = 0;
    return reply;
  }

  /** Has a companion do one call, under the same safeguards as a command. No other call may be running. */
  async guarded(work: () => Promise<ToolResult>): Promise<ToolResult> {
    await this.#queue;
    await this.#glances;
    // Companions are paused between prompts only together with a tool process.
    if (!this.isRunning) await this.#connection?.close();
    this.#connect();
    this.ranCommands = true;
    const { text, failed, image } = await this.#safeguards.around(work, { writes: true, limited: true });
    return { text, failed, image: image && checkedImage(image.data) };
  }

  get isRunning(): boolean {
    return this.#connection?.open ?? false;
  }

  /** Waits until the services are ready. Returns what went wrong, or an empty text. */
  async startServices(signal: AbortSignal): Promise<string> {
    if (this.services.length === 0) return "";
    const { text } = await this.#ask({ control: "start-services", args: [], number: 0 }, signal);
    return firstBytes(text, maxResultBytes);
  }

  /** Lets the services end in order, which `stop` does not. No call may be running. */
  async stopServices(): Promise<void> {
    if (this.services.length > 0) await this.#control("stop-services");
  }

  /** The commands of the background jobs, as far as the tool process tells. No call may be running. */
  async jobs(): Promise<string[]> {
    const text = await this.#control(this.#connection?.supervised ? "adopted-jobs" : "own-jobs");
    return text.split("\n", maxJobs).flatMap((command) => oneLine(command, 100) || []);
  }

  /** The commands that have outlived their calls. This and the next two methods do not wait for a running call. */
  async commandJobs(): Promise<CommandJob[]> {
    const state = z.enum(["running", "finished", "stopped"]);
    const job = z.object({ number: z.int(), command: z.string(), startedAt: z.int().min(0).max(1e15), state });
    return z.array(job).safeParse(parseJson((await this.#askOfJobs("list-jobs")) ?? "")).data ?? [];
  }

  async jobOutput(number: number): Promise<string> {
    return (await this.#askOfJobs("job-output", number)) ?? "";
  }

  /** Returns false if the job was not running. */
  async stopJob(number: number): Promise<boolean> {
    return (await this.#askOfJobs("stop-job", number)) !== undefined;
  }

  /** It has no time limit, because a tool process that is paused answers late and must not be ended for that. */
  async #askOfJobs(control: JobControl, number = 0): Promise<string | undefined> {
    if (!this.isRunning) return undefined;
    const reply = await this.#connection?.ask({ control, args: [], number }, new AbortController().signal);
    return reply?.failed ? undefined : reply?.text;
  }

  /** Runs `action` while every process stands still, so that no file changes under it. No call may be running. */
  whilePaused<T>(action: () => Promise<T>): Promise<T> {
    return this.#holding(() => this.#whilePaused(action));
  }

  /**
   * Like `whilePaused`, for a look that the work can do without. It may come at any time and ends no process, so it gives
   * nothing if one cannot be paused, or if the host is busy with the files already. Later calls wait for it.
   */
  glance<T>(look: () => Promise<T>): Promise<T | undefined> {
    if (this.#holds > 0) return Promise.resolve(undefined);
    const seen = this.#glances.then(async () => {
      const connection = this.#connection;
      if (!connection?.open) return undefined;
      if (!connection.supervised) return this.#glanceWithoutLauncher(connection, look);
      const all = [connection, ...this.companions];
      const paused = await Promise.all(all.map((one) => one.tryPause?.()));
      try {
        return paused.every(Boolean) ? await look() : undefined;
      } finally {
        for (const [at, one] of all.entries()) if (paused[at]) one.resume?.();
      }
    });
    this.#glances = Promise.allSettled([seen]);
    return seen;
  }

  /** Only the jobs can be paused then, and neither a running call nor a companion. */
  async #glanceWithoutLauncher<T>(connection: Connection, look: () => Promise<T>): Promise<T | undefined> {
    if (this.#openCalls + this.companions.size > 0) return undefined;
    const send = (control: Control): Promise<ToolReply> =>
      connection.ask({ control, args: [], number: 0 }, withTimeout(new AbortController().signal, controlMs));
    if ((await send("pause")).failed) return undefined;
    return look().finally(() => connection.open && send("resume"));
  }

  async #holding<T>(action: () => Promise<T>): Promise<T> {
    this.#holds++;
    try {
      await this.#glances;
      return await action();
    } finally {
      this.#holds--;
    }
  }

  async #whilePaused<T>(action: () => Promise<T>): Promise<T> {
    const connection = this.#connection;
    // Without a launcher, a pause reaches the same process groups as a stop does.
    await (connection?.supervised ? connection.pause() : this.#control("pause"));
    const companions = [...this.companions];
    await Promise.all(companions.map((companion) => companion.pause?.()));
    if (!this.isRunning) await this.stop();
    try {
      return await action();
    } finally {
      for (const companion of companions) companion.resume?.();
      await (connection?.supervised ? connection.resume() : this.#control("resume"));
    }
  }

  /** It starts no tool process. The answer is empty if none runs. */
  async #control(control: Control): Promise<string> {
    await this.#queue;
    await this.#glances;
    const signal = withTimeout(new AbortController().signal, controlMs);
    const reply = this.isRunning ? await this.#connection?.ask({ control, args: [], number: 0 }, signal) : undefined;
    return reply && !reply.failed ? reply.text : "";
  }

  /** Resolves once every process is dead. A later call starts the tool process again. */
  async stop(): Promise<void> {
    await this.#holding(() =>
      Promise.all([this.#connection?.close(), ...[...this.companions].map((companion) => companion.stop())]),
    );
  }

  #connect(confinement = this.#options.confinement): Connection {
    const { attaches, root, checkout, outputs, lent = [], index, variables } = this.#options;
    const setup = { root, checkout, outputs, lent, index: index?.location, variables };
    const streams = attaches ? attachedStreams.length : 0;
    if (!this.#connection?.open) this.#connection = new Connection({ ...confinement, streams }, setup);
    return this.#connection;
  }

  /** Adds a line to the result of a command that failed on the sandbox, and tells the user once. */
  async #explained(reply: ToolReply): Promise<ToolReply> {
    const { confinement, root, checkout, notify } = this.#options;
    const isAtCheckout = confinement.policy.writable.includes(checkout);
    const denial = (await import("./denials.ts")).denialIn(reply.text, confinement, isAtCheckout ? root : checkout);
    if (!denial) return reply;
    if (this.#advised.size < maxAdvice && !this.#advised.has(denial.advice)) notify?.(oneLine(denial.advice));
    this.#advised.add(denial.advice);
    // It follows the exit code, where no cut can take it.
    return { ...reply, text: reply.text.replace(/$/m, () => `\n[${denial.note}]`) };
  }

  #ask(call: VerbCall, signal: AbortSignal): Promise<ToolReply> {
    const verb = verbNamed(call.args[0]);
    const ask = async (): Promise<ToolReply> => {
      await this.#glances;
      if (this.#connection?.open === false) await this.#connection.close();
      if (signal.aborted) return { text: "Cancelled before it started.", failed: true };
      const live = verb?.effect === "runs" && this.live?.isWanted() ? this.live : undefined;
      const connection = this.#connect();
      this.#openCalls++;
      const reply = await connection.ask({ ...call, services: this.services }, signal, live?.show.bind(live));
      this.#openCalls--;
      return reply;
    };
    const isAlone = verb?.effect !== "reads";
    const reply = (isAlone ? this.#queue : this.#lastAlone)
      .then(async () => {
        if (verb?.usesIndex?.(call.args)) await this.#options.index?.built(signal);
        // The model never sees a preview's text, so what it has to be told waits for the next call.
        if (call.preview) return ask();
        const limited = verb?.effect === "runs" || call.attached !== undefined;
        this.ranCommands ||= limited;
        const answer = await this.#safeguards.around(ask, { writes: verb?.effect !== "reads", limited });
        return limited && answer.exitCode ? this.#explained(answer) : answer;
      })
      .catch((error) => {
        const text = this.lost.aborted
          ? messageOf(this.lost.reason)
          : `The tool process cannot start: ${messageOf(error)}`;
        return { text, failed: true };
      });
    this.#queue = Promise.all([this.#queue, reply]).then(() => {});
    if (isAlone) this.#lastAlone = this.#queue;
    return reply;
  }
}

/** Makes text acceptable to a gateway: not blank, well formed and within the limit. */
function bounded(text: string, limit = maxResultBytes): string {
  const whole = text.trim() === "" ? "(no output)" : text.toWellFormed();
  const note = "\n[cut]";
  return Buffer.byteLength(whole) <= limit ? whole : firstBytes(whole, limit - note.length) + note;
}

function staysInside(path: string): boolean {
  return !isAbsolute(path) && normalize(path) === path && path.split("/")[0] !== ".." && !path.includes("\0");
}

export function checkedImage(data: string): ToolResult["image"] {
  const bytes = Buffer.from(data, "base64");
  const mediaType = imageTypeOf(bytes);
  return mediaType && bytes.length <= maxImageBytes ? { mediaType, data: bytes.toString("base64") } : undefined;
}
