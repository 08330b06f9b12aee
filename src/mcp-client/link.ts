import type { Transport } from "@modelcontextprotocol/client";
import { byteSize } from "../base/text.ts";
import type { Companion } from "../tools/tool-process.ts";

/** The transport to one server: a process, or an HTTP session. It is one of the tools' `companions` until it ends. */
export interface Link extends Companion {
  readonly transport: Transport;
  readonly traffic: Traffic;
  readonly open: boolean;
  /** Why it ended by itself. It completes "The MCP server …". */
  readonly fault: string | undefined;
  /** Whether the server has said that it no longer knows the session, and so did nothing of the last request. */
  readonly isExpired?: boolean;
  /** What the server last wrote to stderr. */
  readonly log?: string;
  /** The folder that the server is told to work on. A remote one has none. */
  readonly root?: string;
  /** Like `stop`, but it gives the server no time. */
  close(): Promise<void>;
}

/** There is room for a few images. */
const limits = { bytes: 16 * 1024 * 1024, lines: 50_000 };

/** Counts what a server has sent since the last request began. */
export class Traffic {
  #bytes = 0;
  #lines = 0;

  reset(): void {
    this.#bytes = 0;
    this.#lines = 0;
  }

  /** Once the server has sent too much, it returns words that complete "The MCP server …". */
  add(chunk: Buffer): string | undefined {
    this.#bytes += chunk.length;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) this.#lines++;
    if (this.#bytes > limits.bytes) return `sent over ${byteSize(limits.bytes)} for one call`;
    return this.#lines > limits.lines ? `sent over ${limits.lines.toLocaleString("en")} lines for one call` : undefined;
  }
}
