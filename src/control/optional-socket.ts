import type { Session } from "../session/session.ts";
import type { Redactor } from "../sessions/redact.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder } from "../settings/folders.ts";
import type { Controls } from "./controls.ts";
import { Host } from "./host.ts";
import { type SocketServer, serveOnSocket } from "./server.ts";
import { prepareSocketFolder } from "./sockets.ts";

/** The socket of a `-p` run or a UI. Both work without one, so a failure to listen is neither thrown nor printed. */
export class OptionalSocket {
  readonly #servers: Array<Promise<SocketServer | undefined>> = [];

  private constructor(
    readonly host: Host,
    private readonly place: { data: string; folder: string },
  ) {}

  /** Call this before the session opens: the sandbox hides the socket's folder only if it exists by then. */
  static prepare({ folders, env }: Context, controls: Controls, redactor: () => Redactor): OptionalSocket | undefined {
    try {
      const data = ensureDataFolder(folders);
      const folder = prepareSocketFolder(data, env);
      return new OptionalSocket(new Host({ logFolder: folder, controls, redactor }), { data, folder });
    } catch {
      return undefined;
    }
  }

  /** With `--attempts` this is called for each session. They share the host, whose status describes the first. */
  listen(session: Session): void {
    if (this.#servers.length === 0) this.host.session = session;
    else this.host.others.push(session);
    this.#servers.push(serveOnSocket(this.host, { ...this.place, id: session.id }).catch(() => undefined));
  }

  async close(reason: string, keptWorktree: string | null = null): Promise<void> {
    if (this.#servers.length > 0) this.host.close(reason, keptWorktree);
    const servers = await Promise.all(this.#servers);
    for (const server of servers) server?.stopListening();
    await Promise.all(servers.map((server) => server?.disconnect()));
    this.host.log.close();
  }
}
