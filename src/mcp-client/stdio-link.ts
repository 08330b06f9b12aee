/** A server that is a program. The SDK's own transport cannot start one in a sandbox, and sets no bound on its output. */
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { jsonLine, parseJson } from "../base/text.ts";
import { ConfinedProcess } from "../tools/confined-process.ts";
import type { Companion } from "../tools/tool-process.ts";
import { type Link, Traffic } from "./link.ts";
import type { Placement } from "./placement.ts";

/** How long a server has to end by itself once its stdin is closed. */
const farewellMs = 500;
const logLength = 1500;

export class StdioLink extends ConfinedProcess implements Link {
  readonly traffic = new Traffic();
  readonly root: string;
  readonly transport: Transport = {
    start: async () => {},
    send: async (message) => void this.child.stdin.write(jsonLine(message)),
    close: () => this.close(),
  };
  fault: string | undefined;
  #errors = "";
  #unread = "";

  constructor(
    { confinement, setup, root }: Placement,
    companions: Set<Companion>,
    private readonly isLimited: boolean,
  ) {
    super(confinement, "server-process.cjs");
    const { child } = this;
    this.root = root;
    companions.add(this);
    child.stdin.write(jsonLine(setup));
    const listen = (stream: NodeJS.ReadableStream, take: (text: string) => void): void => {
      const decoder = new StringDecoder();
      stream.on("data", (chunk: Buffer) => {
        if (this.fault) return;
        this.fault = this.traffic.add(chunk);
        if (this.fault) void this.close();
        else take(decoder.write(chunk));
      });
    };
    listen(child.stdout, (text) => this.#receive(text));
    listen(child.stderr, (text) => {
      this.#errors = (this.#errors + text).slice(-2 * logLength);
    });
    child.on("error", (error) => {
      this.#errors = error.message;
    });
    // Without a launcher, a daemon of the server's could keep these open for ever.
    child.on("exit", () => setTimeout(() => child.stdio.map((stream) => stream?.destroy()), farewellMs).unref());
    child.on("close", (status, signal) => {
      this.fault ??= `ended (${signal ?? `exit code ${status}`})`;
      companions.delete(this);
      this.transport.onclose?.();
    });
  }

  get limitedPid(): number | undefined {
    return this.isLimited ? this.pid : undefined;
  }

  /** The end of the server's stderr. A cut first word is dropped, since half of a secret could not be masked. */
  get log(): string {
    const isCut = this.#errors.length > logLength;
    return (isCut ? this.#errors.slice(-logLength).replace(/^\S*/, "") : this.#errors).trim();
  }

  async stop(): Promise<void> {
    if (this.open) this.child.stdin.write("\0");
    await Promise.race([this.ended, sleep(farewellMs, undefined, { ref: false })]);
    await this.close();
  }

  #receive(text: string): void {
    const [first = "", ...further] = text.split("\n");
    this.#unread += first;
    for (const next of further) {
      const line = this.#unread.trim();
      this.#unread = next;
      // Many servers print a banner or a log among their messages.
      const message = line.startsWith("{") ? parseJson(line) : undefined;
      if (Object(message).jsonrpc === "2.0") this.transport.onmessage?.(message as JSONRPCMessage);
    }
  }
}
