/** A server that is reached over HTTP. The host talks to it, so its headers never enter a sandbox. */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, messageOf } from "../base/errors.ts";
import { exchange } from "../model/http.ts";
import type { Gate } from "../network/gate.ts";
import type { Companion } from "../tools/tool-process.ts";
import { type Link, Traffic } from "./link.ts";
import { SSEClientTransport, StreamableHTTPClientTransport } from "./sdk.ts";
import type { HttpLaunch } from "./server.ts";

const farewellMs = 500;
const withoutBody = [204, 205, 304];

export class HttpLink implements Link {
  readonly traffic = new Traffic();
  readonly transport: SSEClientTransport | StreamableHTTPClientTransport;
  fault: string | undefined;
  isExpired = false;
  readonly #closed = new AbortController();

  constructor(
    private readonly launch: HttpLaunch,
    private readonly companions: Set<Companion>,
    private readonly gate?: Gate,
  ) {
    const Transport = launch.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    const fetch = (url: string | URL, init?: RequestInit): Promise<Response> => this.#fetch(new URL(url), init);
    this.transport = new Transport(new URL(launch.url), { fetch, requestInit: { headers: launch.headers } });
    companions.add(this);
  }

  get open(): boolean {
    return !this.#closed.signal.aborted;
  }

  async stop(): Promise<void> {
    if (this.open && "terminateSession" in this.transport) {
      const ended = this.transport.terminateSession().catch(() => {});
      await Promise.race([ended, sleep(farewellMs, undefined, { ref: false })]);
    }
    await this.close();
  }

  async close(): Promise<void> {
    if (!this.open) return;
    this.#closed.abort();
    this.companions.delete(this);
    await this.transport.close();
  }

  #giveUp(fault: string): void {
    if (this.open) this.fault = fault;
    void this.close();
  }

  /** Node's own `fetch` knows no proxy, and would read a response of any size. */
  async #fetch(url: URL, { method = "GET", ...init }: RequestInit = {}): Promise<Response> {
    const headers = Object.fromEntries(new Response(null, { headers: init.headers }).headers);
    const isStream = method === "GET" && !headers["last-event-id"];
    // proffer does not use messages that a server sends outside a call, so it does not open the stream for them.
    if (isStream && this.launch.type === "http") return new Response(null, { status: 405 });
    const signal = AbortSignal.any([this.#closed.signal, ...(init.signal ? [init.signal] : [])]);
    const body = typeof init.body === "string" ? init.body : undefined;
    // A request that fails on a connection from the pool is sent again, and a tool must not be called twice.
    const request = { method, headers: { "user-agent": "proffer", ...headers, connection: "close" }, body, signal };
    const response = await exchange(url, { ...request, gate: this.gate }).catch((error) => {
      if (!signal.aborted) this.#giveUp(`cannot be reached at ${url.host} (${messageOf(error) || codeOf(error)})`);
      throw error;
    });
    const { statusCode: status = 500 } = response;
    if (status === 401) {
      this.#giveUp(
        'wants a login (HTTP 401). proffer has no OAuth, so the user has to put a valid token in its "headers"',
      );
    }
    if (status === 404 && headers["mcp-session-id"]) {
      this.isExpired = true;
      this.#giveUp("has ended the session");
    }
    const pairs = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const stream = this.#bodyOf(response, signal, isStream && status === 200);
    return new Response(withoutBody.includes(status) ? null : stream, { status, headers: pairs });
  }

  #bodyOf(response: IncomingMessage, signal: AbortSignal, isSession: boolean): ReadableStream<Uint8Array> {
    let isWanted = true;
    return new ReadableStream({
      start: (controller) => {
        response.on("error", () => {});
        response.on("data", (chunk: Buffer) => {
          const flood = this.traffic.add(chunk);
          if (flood) this.#giveUp(flood);
          else if (isWanted) controller.enqueue(chunk);
        });
        response.on("close", () => {
          if (!isWanted) return;
          if (!signal.aborted && (isSession || !response.complete)) this.#giveUp("closed the connection");
          controller.close();
        });
      },
      cancel: () => {
        isWanted = false;
        response.destroy();
      },
    });
  }
}
