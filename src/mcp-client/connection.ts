/** The conversation with one server. A fault ends it, and the next call begins a new one. */
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, RequestOptions, Tool } from "@modelcontextprotocol/client";
import { onAbort } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import { oneLine, printable } from "../base/text.ts";
import type { ToolProcess } from "../tools/tool-process.ts";
import { HttpLink } from "./http-link.ts";
import type { Link } from "./link.ts";
import { placementOf, type Site } from "./placement.ts";
import { Client, ProtocolError, SdkError, SdkErrorCode } from "./sdk.ts";
import type { Server } from "./server.ts";
import { StdioLink } from "./stdio-link.ts";

/** Reports of progress keep a call alive for this many times its time limit. */
const progressFactor = 10;

const wasDenied = /permission denied|not permitted|read-only file system|\bE(ACCES|PERM|ROFS)\b|docker/i;
const sandboxAdvice =
  'It runs in the sandbox. To lift that, the user gives it an entry with "sandbox": false in their own settings.';

/** The server refused the request. The connection is still usable. */
export class Refusal extends Error {}

/** Each run has servers of its own, and so has each subagent. */
const connections = new WeakMap<ToolProcess, Map<string, Connection>>();

export class Connection {
  readonly #link: Link;
  readonly #client: Client;
  #tools: Tool[] = [];

  private constructor(
    readonly server: Server,
    site: Site,
    mode: "legacy" | "auto",
  ) {
    const { name, launch } = server;
    const { companions } = site.tools;
    this.#link =
      launch.type === "stdio"
        ? new StdioLink(placementOf(name, launch, site), companions, launch.confined)
        : new HttpLink(launch, companions, site.context.gate);
    const { root } = this.#link;
    this.#client = new Client(
      { name: "proffer", version: version() },
      { logger: {}, versionNegotiation: { mode }, capabilities: root ? { roots: {} } : {} },
    );
    if (root) this.#client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(root).href }] }));
  }

  /** Does `work` with the server. If the session turns out to have expired, it does it again in a new one. */
  static async with<T>(
    server: Server,
    site: Site,
    signal: AbortSignal,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const connection = await Connection.#to(server, site, signal).catch((error) => {
      // The model cannot fix a server that does not start.
      if (!signal.aborted) site.notify(oneLine(messageOf(error), 2000));
      throw error;
    });
    return work(connection).catch(async (error) => {
      if (!connection.#link.isExpired) throw error;
      return work(await Connection.#to(server, site, signal));
    });
  }

  /** Starts the server unless it runs. */
  static async #to(server: Server, site: Site, signal: AbortSignal): Promise<Connection> {
    const known = connections.get(site.tools) ?? new Map<string, Connection>();
    connections.set(site.tools, known);
    const earlier = known.get(server.name);
    if (earlier) {
      // `/reload` may have changed the entry.
      if (earlier.#link.open && isDeepStrictEqual(earlier.server, server)) return earlier;
      await earlier.#link.stop();
    }
    const start = async (mode: "legacy" | "auto"): Promise<Connection> => {
      signal.throwIfAborted();
      const connection = new Connection(server, site, mode);
      known.set(server.name, connection);
      await connection.#connect(signal);
      return connection;
    };
    // Some servers exit when they get a request of the protocol version 2026-07-28, so the older version is tried
    // first.
    return start("legacy").catch((error) => {
      const isRefused = error instanceof Refusal || Object(error.cause).status === 400;
      return isRefused ? start("auto") : Promise.reject(error);
    });
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  async tools(signal: AbortSignal): Promise<Tool[]> {
    const list = (options: RequestOptions): Promise<{ tools: Tool[] }> => this.#client.listTools(undefined, options);
    this.#tools = (await this.#ask(list, this.server.timeoutSecs, signal)).tools;
    return this.#tools;
  }

  /** A server may have gained the tool since it was last asked. */
  async tool(name: string, signal: AbortSignal): Promise<Tool | undefined> {
    const isIt = (tool: Tool): boolean => tool.name === name;
    return this.#tools.find(isIt) ?? (await this.tools(signal)).find(isIt);
  }

  call(tool: Tool, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult> {
    // The model reads a result whatever its shape, so the host need not run the patterns of a server's schema.
    const toolDefinition = { ...tool, outputSchema: undefined };
    const call = (options: RequestOptions): Promise<CallToolResult> =>
      this.#client.callTool(
        { name: tool.name, arguments: input },
        { ...options, toolDefinition, onprogress: () => {}, resetTimeoutOnProgress: true },
      );
    return this.#ask(call, this.server.timeoutSecs, signal, progressFactor);
  }

  async #connect(signal: AbortSignal): Promise<void> {
    try {
      const connect = (options: RequestOptions): Promise<void> => this.#client.connect(this.#link.transport, options);
      await this.#ask(connect, this.server.startupTimeoutSecs, signal);
    } catch (error) {
      await this.#link.close();
      const { launch } = this.server;
      if (launch.type === "stdio" && launch.confined && error instanceof Error && wasDenied.test(this.#link.log ?? ""))
        error.message += `\n${sandboxAdvice}`;
      throw error;
    }
  }

  /** The SDK limits each request, but not a transport's start or a list of endless pages, so the whole has a limit too. */
  async #ask<T>(
    work: (options: RequestOptions) => Promise<T>,
    secs: number,
    signal: AbortSignal,
    factor = 1,
  ): Promise<T> {
    const link = this.#link;
    let isOverdue = false;
    let giveUp = (): void => {};
    const givenUp = new Promise<never>((_, reject) => {
      giveUp = () => reject(new Error("Cancelled."));
    });
    const timer = setTimeout(
      () => {
        isOverdue = true;
        giveUp();
      },
      secs * factor * 1000,
    );
    const stopListening = onAbort(signal, giveUp);
    link.traffic.reset();
    try {
      return await Promise.race([work({ signal, timeout: secs * 1000 }), givenUp]);
    } catch (cause) {
      if (signal.aborted) throw new Error("Cancelled.");
      const subject = `The MCP server ${this.server.name}`;
      if (cause instanceof ProtocolError) throw new Refusal(`${subject} refused: ${printable(cause.message)}`);
      const isSilent = cause instanceof SdkError && cause.code === SdkErrorCode.RequestTimeout;
      const late = (isOverdue || isSilent) && `did not answer within ${isOverdue ? secs * factor : secs} s`;
      const what = late || link.fault || `failed (${oneLine(messageOf(cause), 500)})`;
      await link.close();
      const next = `${factor > 1 ? "The call may be half done. " : ""}The next call starts afresh.`;
      const log = link.log ? `\nThe end of its stderr:\n${printable(link.log)}` : "";
      throw new Error(`${subject} ${what}. ${next}${log}`, { cause });
    } finally {
      clearTimeout(timer);
      stopListening();
      link.traffic.reset();
    }
  }
}
