import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Duplex } from "node:stream";
import * as z from "zod";
import { onAbort } from "../base/concurrency.ts";
import { packageFile } from "../base/installation.ts";
import { jsonLine, oneLine, parseJson } from "../base/text.ts";
import { type Confinement, spawnConfined } from "../sandbox/spawn.ts";
import type { ToolRequest, ToolSetup, VerbCall } from "./protocol.ts";

const replySchema = z.object({
  id: z.number(),
  text: z.string(),
  failed: z.boolean().default(false),
  image: z.object({ data: z.string() }).optional(),
  exitCode: z.int().min(0).max(255).nullable().optional(),
  written: z.array(z.string().max(4096)).optional(),
  edits: z
    .array(
      z.object({
        path: z.string(),
        before: z.string().nullable(),
        after: z.string().nullable(),
        remark: z.string().optional(),
      }),
    )
    .optional(),
});

export type ToolReply = Omit<z.infer<typeof replySchema>, "id">;

/** This is large enough for the largest image. */
const maxReplyLength = 6 * 1024 * 1024;
const graceMs = 2000;
/** A small young generation and no optimising compilers keep the process near Node's own size. */
const nodeFlags = ["--max-semi-space-size=1", "--no-opt", "--liftoff-only"];

/** A connection to one tool process. Commands can tamper with it, so its replies are limited in size and validated. */
export class Connection {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #supervised: boolean;
  readonly #ended: Promise<void>;
  #open = true;
  #lastId = 0;
  #unread = "";
  #deliver: ((reply: ToolReply) => void) | undefined;
  #fault: string | undefined;

  constructor(confinement: Confinement, places: Omit<ToolSetup, "nodeOptions">) {
    const { NODE_OPTIONS: nodeOptions, ...env } = confinement.env;
    const setup: ToolSetup = { ...places, nodeOptions, home: confinement.home };
    const command = [process.execPath, ...nodeFlags, packageFile("dist", "tool-process.cjs"), JSON.stringify(setup)];
    const child = spawnConfined(command, { ...confinement, env });
    this.#child = child;
    this.#supervised = "launcher" in confinement.tier && confinement.tier.launcher !== null;

    let errorText = "";
    child.on("error", (error) => {
      errorText = error.message;
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errorText = (errorText + text).slice(0, 1000);
    });
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#receive(text));
    // If a write fails because the process is dead, the `close` handler reports that.
    child.stdin.on("error", () => {});
    this.#control?.on("error", () => {}).resume();
    this.#ended = new Promise((resolve) => {
      child.on("close", (status, signal) => {
        this.#open = false;
        const outcome = this.#fault ?? `ended (${oneLine(errorText) || signal || `status ${status}`})`;
        const text = `The tool process ${outcome}. The call may be half done. The next call starts a new process.`;
        this.#deliver?.({ text, failed: true });
        resolve();
      });
    });
  }

  get open(): boolean {
    return this.#open;
  }

  /** The process that the host started, which is the launcher where there is one. Undefined once it is being closed. */
  get pid(): number | undefined {
    return this.#open ? this.#child.pid : undefined;
  }

  /** The socket to the launcher, which no command can reach. */
  get #control(): Duplex | undefined {
    return this.#child.stdio?.[4] as Duplex | undefined;
  }

  get supervised(): boolean {
    return this.#supervised;
  }

  /** Has the launcher hold every process still. Where it cannot, it kills them. Either way none runs afterwards. */
  async pause(): Promise<void> {
    const control = this.#control;
    if (!control) return this.close();
    control.write("p");
    await Promise.race([once(control, "data").catch(() => this.close()), this.#ended]);
  }

  resume(): void {
    if (this.#open) this.#control?.write("r");
  }

  /** Sends a call, which must be the only one, while `open`. If the process exits first, the reply is a failure. */
  async ask(call: VerbCall, signal: AbortSignal): Promise<ToolReply> {
    const replied = new Promise<ToolReply>((resolve) => {
      this.#deliver = resolve;
    });
    this.#send({ type: "call", id: ++this.#lastId, ...call });
    let timer: NodeJS.Timeout | undefined;
    const stopListening = onAbort(signal, () => {
      this.#send({ type: "cancel" });
      timer = setTimeout(() => this.#giveUp("did not answer the cancellation and was stopped"), graceMs);
    });
    const reply = await replied;
    stopListening();
    clearTimeout(timer);
    return reply;
  }

  /** Resolves once the process is dead. With a launcher, everything that it started is dead too. */
  async close(): Promise<void> {
    this.#open = false;
    this.#child.stdin.destroy();
    // A launcher gets SIGTERM and not SIGKILL, because it has to stop the other processes.
    const timer = setTimeout(() => this.#child.kill(this.#supervised ? "SIGTERM" : "SIGKILL"), graceMs);
    await this.#ended;
    clearTimeout(timer);
  }

  #send(request: ToolRequest): void {
    this.#child.stdin.write(jsonLine(request));
  }

  #receive(text: string): void {
    if (!this.#open) return;
    this.#unread += text;
    const overlong = this.#unread.length > maxReplyLength;
    if (!overlong && !text.includes("\n")) return;
    const reply = overlong ? undefined : replySchema.safeParse(parseJson(this.#unread)).data;
    this.#unread = "";
    if (this.#deliver && reply?.id === this.#lastId) {
      this.#deliver(reply);
      this.#deliver = undefined;
    } else {
      this.#giveUp("sent something that is not a reply and was stopped");
    }
  }

  #giveUp(fault: string): void {
    this.#fault ??= fault;
    void this.close();
  }
}
