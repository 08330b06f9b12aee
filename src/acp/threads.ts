import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type * as Acp from "@agentclientprotocol/sdk";
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { askToHandOver } from "../control/hand-over.ts";
import { siteOf } from "../session/backends/in-place.ts";
import type { Origin } from "../session/history.ts";
import { hasRun, listSessions, type SessionInfo } from "../sessions/store.ts";
import { loadContext } from "../settings/context.ts";
import type { Layer } from "../settings/table.ts";
import { entriesOf } from "./mcp-servers.ts";
import { RequestError } from "./sdk.ts";
import { Thread } from "./thread.ts";

type Opening = Pick<Acp.ResumeSessionRequest, "cwd" | "mcpServers">;

const pageSize = 100;

/** The sessions that are open on this connection, and those in the store. */
export class Threads {
  readonly #open = new Map<string, Thread>();

  constructor(
    private readonly flags: Layer,
    private readonly env: Env,
  ) {}

  find(id: string): Thread | undefined {
    return this.#open.get(id);
  }

  get(id: string): Thread {
    const thread = this.#open.get(id);
    if (!thread) throw RequestError.sessionNotFound(id);
    return thread;
  }

  async start(params: Opening, client: Acp.AgentContext, origin: Origin): Promise<Thread> {
    const { env, flags } = this;
    const site = await siteOf(params.cwd, env);
    const context = {
      ...loadContext(flags, site.folder, env),
      askToHandOver,
      hostServers: entriesOf(params.mcpServers),
    };
    const thread = await Thread.open(context, site, origin, client);
    this.#open.set(origin.kind === "resume" ? origin.id : thread.id, thread);
    return thread;
  }

  async resume(params: Opening & { sessionId: string }, client: Acp.AgentContext): Promise<Thread> {
    const id = params.sessionId;
    if (this.#open.has(id)) {
      const thread = this.get(id);
      const hasSameServers = isDeepStrictEqual(thread.hostServers, entriesOf(params.mcpServers));
      if (hasSameServers && thread.site.folder === (await siteOf(params.cwd, this.env)).folder) return thread;
      await this.close(id);
    }
    const stored = await this.#stored(params.cwd);
    if (!stored.some((one) => one.id === id) && !stored.some((one) => hasRun(one, id)))
      throw RequestError.sessionNotFound(id);
    return this.start(params, client, { kind: "resume", id });
  }

  async list({ cwd, cursor }: Acp.ListSessionsRequest): Promise<Acp.ListSessionsResponse> {
    if (cursor && !/^\d+$/.test(cursor)) throw new ProfferError("usage", "That is no cursor.", "Pass on nextCursor.");
    const all = (await this.#stored(cwd)).flatMap(({ id, title, updated, common_dir }) => {
      const folder = cwd || (common_dir && basename(common_dir) === ".git" ? dirname(common_dir) : common_dir);
      return folder && existsSync(folder)
        ? [{ sessionId: id, cwd: folder, title: title || null, updatedAt: updated }]
        : [];
    });
    const end = Number(cursor ?? 0) + pageSize;
    return { sessions: all.slice(end - pageSize, end), ...(end < all.length && { nextCursor: String(end) }) };
  }

  async close(id: string): Promise<void> {
    const thread = this.get(id);
    this.#open.delete(id);
    await thread.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((id) => this.close(id)));
  }

  /** Those of the project around `cwd`, or all. */
  async #stored(cwd?: string | null): Promise<SessionInfo[]> {
    const site = cwd ? await siteOf(cwd, this.env) : undefined;
    return listSessions(loadContext(this.flags, site?.folder ?? "/", this.env).folders.data, site);
  }
}
