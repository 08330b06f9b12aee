import { isAbsolute, normalize } from "node:path";
import { withTimeout } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { type ImageType, imageTypeOf, maxImageBytes } from "../base/images.ts";
import { firstBytes, oneLine } from "../base/text.ts";
import type { IndexLocation } from "../code-index/store/location.ts";
import { Connection, type ToolReply } from "./connection.ts";
import { checkCall } from "./definition.ts";
import type { Edit } from "./edits/preview.ts";
import { outputNumber } from "./output/store.ts";
import { type Control, maxResultBytes, type Service, type VerbCall } from "./protocol.ts";
import { type SafeguardOptions, Safeguards } from "./safeguards.ts";
import { type Access, verbNamed } from "./verb-table.ts";

export interface ToolResult {
  text: string;
  failed: boolean;
  image?: { mediaType: ImageType; data: string };
}

/** What an edit would do, or why that cannot be shown. */
export type Preview = { edits: Edit[] } | { problem: string };

export interface ToolProcessOptions extends SafeguardOptions {
  /** The worktree, as the tools see it. */
  root: string;
  checkout: string;
  access: Access;
  /** Folders, relative to the root, that edits refuse. */
  lent?: string[];
  /** More variables for commands. The launcher, which is not confined, must not get them. */
  variables?: Record<string, string>;
  /** Without a shared index, the navigation verbs parse all files for themselves. */
  index?: { location: IndexLocation; built(signal: AbortSignal): Promise<void> };
}

export interface CallOptions {
  /** The session-wide number of the call. Its stored output is `agent-output-<number>`. */
  number: number;
  signal: AbortSignal;
  /** The result of an earlier call, for `expand` when that call stored nothing. */
  earlier?: (number: number) => string | undefined;
  /** Set for proffer's own probe, which the run's limits do not apply to. */
  unlimited?: boolean;
}

/** A request about jobs or services is given up after this long. */
const controlMs = 15_000;
const maxJobs = 50;
const maxAdvice = 5;

/** The host's handle on the confined process that runs the verbs. Calls run in order and never reject. */
export class ToolProcess {
  /** Paths, relative to the root, that edit verbs wrote. */
  readonly written = new Set<string>();
  /** These are started, if they do not run, before each command. */
  services: readonly Service[] = [];
  /** Whether a command has run, other than proffer's own probe. */
  ranCommands = false;
  readonly #options: ToolProcessOptions;
  readonly #safeguards: Safeguards;
  readonly #advised = new Set<string>();
  #connection: Connection | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: ToolProcessOptions) {
    this.#options = options;
    this.#safeguards = new Safeguards(options, { pid: () => this.#connection?.pid, stop: () => this.stop() });
  }

  /** Aborts, with an error as its reason, once a call finds that the run's folder is gone. */
  get lost(): AbortSignal {
    return this.#safeguards.lost;
  }

  /** Starts the process ahead of the first call. The worktree may still be filling. */
  start(): void {
    this.#connect();
  }

  async call(input: unknown, { number, signal, earlier }: CallOptions): Promise<ToolResult> {
    const checked = checkCall(input, this.#options.access);
    if ("problem" in checked) return { text: bounded(checked.problem), failed: true };
    const { args } = checked;
    const expanded = args[0] === "expand" ? args.map(outputNumber).find((one) => one !== undefined) : undefined;
    const call = { args, number, earlier: expanded === undefined ? undefined : earlier?.(expanded) };
    const reply = await this.#ask(call, signal);
    for (const path of reply.written ?? []) if (staysInside(path)) this.written.add(path);
    const image = reply.image && checkedImage(reply.image.data);
    return { text: bounded(reply.text), failed: reply.failed, ...(image && { image }) };
  }

  /** Shows what an edit would do, without changing anything. Returns undefined if the call is not an edit. */
  async preview(input: unknown, signal: AbortSignal): Promise<Preview | undefined> {
    const checked = checkCall(input, this.#options.access);
    if ("problem" in checked || verbNamed(checked.args[0])?.effect !== "edits") return undefined;
    const { edits, text } = await this.#ask({ args: checked.args, number: 0, preview: true }, signal);
    return edits ? { edits } : { problem: bounded(text) };
  }

  /** Runs a command as `bash-smart` does, whatever the access. The exit code is null if it did not run to its end. */
  async shell(command: string, options: CallOptions): Promise<{ exitCode: number | null; text: string }> {
    const { number, signal, unlimited } = options;
    const reply = await this.#ask({ args: ["bash-smart", "--", command], number }, signal, unlimited);
    return { exitCode: reply.exitCode ?? null, text: bounded(reply.text) };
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

  /** Runs `action` while every process stands still, so that no file changes under it. No call may be running. */
  async whilePaused<T>(action: () => Promise<T>): Promise<T> {
    const connection = this.#connection;
    // Without a launcher, a pause reaches the same process groups as a stop does.
    await (connection?.supervised ? connection.pause() : this.#control("pause"));
    if (!this.isRunning) await this.stop();
    try {
      return await action();
    } finally {
      await (connection?.supervised ? connection.resume() : this.#control("resume"));
    }
  }

  /** It starts no tool process. The answer is empty if none runs. */
  async #control(control: Control): Promise<string> {
    await this.#queue;
    const signal = withTimeout(new AbortController().signal, controlMs);
    const reply = this.isRunning ? await this.#connection?.ask({ control, args: [], number: 0 }, signal) : undefined;
    return reply && !reply.failed ? reply.text : "";
  }

  /** Resolves once every process is dead. A later call starts the tool process again. */
  async stop(): Promise<void> {
    await this.#connection?.close();
  }

  #connect(): Connection {
    const { confinement, root, checkout, outputs, lent = [], index, variables } = this.#options;
    const setup = { root, checkout, outputs, lent, index: index?.location, variables };
    if (!this.#connection?.open) this.#connection = new Connection(confinement, setup);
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

  #ask(call: VerbCall, signal: AbortSignal, unlimited = false): Promise<ToolReply> {
    const verb = verbNamed(call.args[0]);
    const ask = async (): Promise<ToolReply> => {
      if (this.#connection?.open === false) await this.stop();
      if (signal.aborted) return { text: "Cancelled before it started.", failed: true };
      return this.#connect().ask({ ...call, services: this.services }, signal);
    };
    const reply = this.#queue
      .then(async () => {
        if (verb?.usesIndex?.(call.args)) await this.#options.index?.built(signal);
        // The model never sees a preview's text, so what it has to be told waits for the next call.
        if (call.preview) return ask();
        const limited = verb?.effect === "runs" && !unlimited;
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
    this.#queue = reply;
    return reply;
  }
}

/** Makes text acceptable to a gateway: not blank, well formed and within the limit. */
function bounded(text: string): string {
  const whole = text.trim() === "" ? "(no output)" : text.toWellFormed();
  const note = "\n[cut]";
  return Buffer.byteLength(whole) <= maxResultBytes ? whole : firstBytes(whole, maxResultBytes - note.length) + note;
}

function staysInside(path: string): boolean {
  return !isAbsolute(path) && normalize(path) === path && path.split("/")[0] !== ".." && !path.includes("\0");
}

function checkedImage(data: string): ToolResult["image"] {
  const bytes = Buffer.from(data, "base64");
  const mediaType = imageTypeOf(bytes);
  return mediaType && bytes.length <= maxImageBytes ? { mediaType, data: bytes.toString("base64") } : undefined;
}
