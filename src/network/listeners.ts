import type { Server, Socket } from "node:net";

/** A run must not use up the descriptors that the host needs to save its work. */
const maxConnections = 1024;

/** Servers that end together, with their connections. None of them keeps proffer running. */
export class Listeners {
  readonly #servers: Server[] = [];
  readonly #connections = new Set<Socket>();

  add(server: Server): Server {
    this.#servers.push(Object.assign(server, { maxConnections }));
    server.on("connection", (socket) => {
      this.#connections.add(socket.once("close", () => this.#connections.delete(socket)));
    });
    // A connection that cannot be accepted, as when descriptors run out, fails for its client alone.
    return server.on("error", () => {}).unref();
  }

  close(): void {
    for (const server of this.#servers.splice(0)) server.close();
    for (const socket of this.#connections) socket.destroy();
  }
}
