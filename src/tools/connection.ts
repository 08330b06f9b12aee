import * as z from "zod";
import { onAbort } from "../base/concurrency.ts";
import { jsonLine, oneLine, parseJson } from "../base/text.ts";
import type { Confinement } from "../sandbox/spawn.ts";
import { ConfinedProcess } from "./confined-process.ts";
import { tailBytes, tailIntervalMs } from "./output/tail.ts";
import {
  attachedStreams,
  firstStreamFd,
  type Streams,
  type ToolRequest,
  type ToolSetup,
  type VerbCall,
} from "./protocol.ts";

const replySchema = z.object({
  id: z.number(),
  text: z.string(),
  failed: z.boolean().default(false),
  image: z.object({ data: z.string() }).optional(),
  exitCode: z.int().min(0).max(255).nullable().optional(),
  killedBy: z
    .string()
    .regex(/^SIG[A-Z0-9]{1,12}$/)
    .optional(),
  notStarted: z.boolean().optional(),
  asks: z.string().max(1000).optional(),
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

const tailSchema = z.object({ id: z.number(), tail: z.string().max(tailBytes + 1) });

export type ToolReply = Omit<z.infer<typeof replySchema>, "id">;

/** This is large enough for the largest image. */
const maxReplyLength = 6 * 1024 * 1024;
const graceMs = 2000;

/** A connection to one tool process. Commands can tamper with it, so its replies are limited in size and validated. */
export class Connection extends ConfinedProcess {
  #lastId = 0;
  #unread = "";
  /** The calls that await their reply, by id. */
  readonly #waiting = new Map<number, (reply: ToolReply) => void>();
  readonly #watching = new Map<number, (tail: string) => void>();
  #lastTailAt = 0;
  #fault: string | undefined;

  constructor(confinement: Confinement, places: Omit<ToolSetup, "nodeOptions">) {
    const setup: ToolSetup = { ...places, nodeOptions: confinement.env.NODE_OPTIONS, home: confinement.home };
    super(confinement, "tool-process.cjs", JSON.stringify(setup));
    const { child } = this;

    let errorText = "";
    child.on("error", (error) => {
      errorText = error.message;
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errorText = (errorText + text).slice(0, 1000);
    });
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#receive(text));
    child.on("close", (status, signal) => {
      const outcome = this.#fault ?? `ended (${oneLine(errorText) || signal || `status ${status}`})`;
      const text = `The tool process ${outcome}. The call may be half done. The next call starts a new process.`;
      for (const deliver of this.#waiting.values()) deliver({ text, failed: true });
    });
  }

  /** The sockets for an attached command. The confinement must have asked for them. */
  get streams(): Streams {
    const sockets = this.child.stdio.slice(firstStreamFd);
    return Object.fromEntries(attachedStreams.map((name, at) => [name, sockets[at]])) as Streams;
  }

  /** Sends a call while `open`. If the process exits first, the reply is a failure. */
  async ask(call: VerbCall, signal: AbortSignal, onTail?: (tail: string) => void): Promise<ToolReply> {
    const id = ++this.#lastId;
    const replied = new Promise<ToolReply>((resolve) => this.#waiting.set(id, resolve));
    if (onTail) this.#watching.set(id, onTail);
    this.#send({ type: "call", id, ...call, live: onTail && true });
    let timer: NodeJS.Timeout | undefined;
    const stopListening = onAbort(signal, () => {
      this.#send({ type: "cancel", id });
      timer = setTimeout(() => this.#giveUp("did not answer the cancellation and was stopped"), graceMs);
    });
    const reply = await replied;
    this.#watching.delete(id);
    stopListening();
    clearTimeout(timer);
    return reply;
  }

  #send(request: ToolRequest): void {
    this.child.stdin.write(jsonLine(request));
  }

  #receive(text: string): void {
    const [first = "", ...further] = text.split("\n");
    this.#unread += first;
    for (const next of further) {
      this.#deliver(this.#unread);
      this.#unread = next;
    }
    if (this.#unread.length > maxReplyLength) this.#deliver(this.#unread);
    if (!this.open) this.#unread = "";
  }

  #deliver(line: string): void {
    if (!this.open) return;
    const message = line.length > maxReplyLength ? undefined : parseJson(line);
    const live = this.#watching.size > 0 ? tailSchema.safeParse(message).data : undefined;
    const reply = replySchema.safeParse(message).data;
    const deliver = reply && this.#waiting.get(reply.id);
    if (live) this.#passOn(live.id, live.tail);
    else if (reply && deliver) {
      this.#waiting.delete(reply.id);
      deliver(reply);
    } else this.#giveUp("sent something that is not a reply and was stopped");
  }

  /** The tool process keeps to the interval itself, unless a command has tampered with it. */
  #passOn(id: number, tail: string): void {
    if (performance.now() - this.#lastTailAt < tailIntervalMs / 10) return;
    this.#lastTailAt = performance.now();
    this.#watching.get(id)?.(tail);
  }

  #giveUp(fault: string): void {
    this.#fault ??= fault;
    void this.close();
  }
}
