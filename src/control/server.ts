/** Connects a host to a Unix socket. */
import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "./host.ts";
import type { Connection } from "./methods.ts";
import { listen, type SocketPlace } from "./sockets.ts";

/** How long a client that does not read can delay the end of a host that has closed. */
export const lastReadMs = 2000;

export interface SocketServer {
  path: string;
  /** Removes the socket. Clients that are connected stay connected. */
  stopListening(): void;
  /** Gives the clients time to read what is left, and then disconnects them. */
  disconnect(): Promise<void>;
}

async function hangUp(socket: Socket, connection: Promise<Connection>): Promise<void> {
  await (await connection).settled();
  await new Promise((ended) => socket.end(() => ended(undefined)));
}

export async function serveOnSocket(
  host: Host,
  place: SocketPlace,
  onError: (error: Error) => void = () => {},
): Promise<SocketServer> {
  const connections = new Map<Socket, Promise<Connection>>();
  const accept = async (socket: Socket): Promise<void> => {
    // Most runs never get a client, so the methods and their schemas are loaded for the first one.
    const loading = import("./methods.ts").then(({ Connection }) => new Connection(host, socket));
    connections.set(socket, loading);
    socket.on("error", () => {}).on("close", () => connections.delete(socket));
    const connection = await loading;
    await connection.listenTo(socket.iterator({ destroyOnReturn: false }));
    // An empty write fails if the client has gone altogether.
    if (connection.outbox.attached) socket.write("");
    else await hangUp(socket, loading);
  };
  // A client may close its side once it has written, as `printf … | socat` does, and still get its answers.
  const server = createServer({ allowHalfOpen: true }, (socket) => void accept(socket).catch(onError));
  const { path, stop } = await listen(server, place);
  server.on("error", onError);
  const stopListening = (): void => {
    process.off("exit", stopListening);
    if (server.listening) stop();
  };
  process.on("exit", stopListening);
  const disconnect = async (): Promise<void> => {
    const hungUp = Promise.allSettled([...connections].map((pair) => hangUp(...pair)));
    await Promise.race([hungUp, sleep(lastReadMs, undefined, { ref: false })]);
    for (const socket of connections.keys()) socket.destroy();
  };
  return { path, stopListening, disconnect };
}
