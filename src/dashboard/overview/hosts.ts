import { basename } from "node:path";
import { onAbort } from "../../base/concurrency.ts";
import { namesIn } from "../../base/files.ts";
import { Client } from "../../control/client.ts";
import type { Status } from "../../control/protocol.ts";
import { connectTo, socketsIn } from "../../control/sockets.ts";

export interface Live {
  status: Status;
  /** The sessions that answer with this status. There are several with `--attempts`. */
  ids: string[];
}

/** A host that is suspended accepts a connection and never answers. */
const patienceMs = 5000;

/** Keeps each live session's latest status. Each is asked separately, so a silent one does not delay the others. */
export class Hosts {
  /** Has an entry for every live socket. The value is undefined until its host has answered. */
  #statuses = new Map<string, Status | undefined>();
  readonly #asking = new Set<string>();
  /** The ids of the sessions whose answer is overdue. */
  readonly silent = new Set<string>();

  constructor(
    private readonly data: string,
    private readonly signal: AbortSignal,
  ) {}

  get ids(): string[] {
    return [...this.#statuses.keys()];
  }

  get live(): Live[] {
    const bySession = new Map<string, Live>();
    for (const [id, status] of this.#statuses) {
      if (status)
        bySession.set(status.session_id, { status, ids: [...(bySession.get(status.session_id)?.ids ?? []), id] });
    }
    return [...bySession.values()];
  }

  /** Finds out which sessions are live. Their answers have come once `answers` resolves. */
  async refresh(): Promise<{ answers: Promise<unknown> }> {
    const ids = namesIn(socketsIn(this.data)).map((name) => basename(name, ".sock"));
    const areLive = await Promise.all(ids.map((id) => this.#asking.has(id) || this.#listens(id)));
    const live = ids.filter((_, at) => areLive[at]);
    this.#statuses = new Map(live.map((id) => [id, this.#statuses.get(id)]));
    return { answers: Promise.all(live.filter((id) => !this.#asking.has(id)).map((id) => this.#ask(id))) };
  }

  async #listens(id: string): Promise<boolean> {
    const connected = await connectTo(this.data, id).catch(() => null);
    connected?.socket.destroy();
    return connected !== null;
  }

  /** Asks for a status with no time limit, because repeated connections would pile up at a suspended host. */
  async #ask(id: string): Promise<void> {
    this.#asking.add(id);
    const timer = setTimeout(() => this.silent.add(id), patienceMs);
    let client: Client | undefined;
    const stopListening = onAbort(this.signal, () => client?.close());
    try {
      client = await Client.connect(this.data, id);
      const status = await client.ask("status");
      if (this.#statuses.has(id)) this.#statuses.set(id, status);
    } catch {
      // It has ended meanwhile, which the next refresh shows.
    } finally {
      clearTimeout(timer);
      stopListening();
      client?.close();
      this.silent.delete(id);
      this.#asking.delete(id);
    }
  }
}
