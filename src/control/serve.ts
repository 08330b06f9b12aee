/** `agent serve` and `agent rpc`: a host on a socket, or on stdin and stdout. */
import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "../base/concurrency.ts";
import { exitCodes, ProfferError } from "../base/errors.ts";
import type { Origin } from "../session/history.ts";
import { refuseNesting } from "../session/preconditions.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder, ensurePrivateFolder } from "../settings/folders.ts";
import { gatherTask, splitAttachments } from "../terminal/input.ts";
import { printJson, remark, stdout } from "../terminal/print.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { Host } from "./host.ts";
import { Connection } from "./methods.ts";
import type { HostEvent } from "./protocol.ts";
import { exitCodeOf, showEnd, showHostEvent } from "./report.ts";
import { listen, prepareSocketFolder, socketsIn } from "./sockets.ts";

export interface ServeOptions extends Context {
  origin: Origin;
  /** Zero is never. */
  idleSecs: number;
}

/** How long a client that does not read can keep a host that has closed. */
const lastReadMs = 2000;

/** Resolves with the exit code once the session is closed. */
async function untilClosed(host: Host, { idleSecs }: ServeOptions, signal: AbortSignal): Promise<number> {
  let exitCode: number = exitCodes.ok;
  if (idleSecs > 0) host.quitWhenIdleFor(idleSecs);
  onAbort(signal, () => {
    if (host.status.state === "busy") exitCode = exitCodes.cancelled;
    void host.quit("it got a signal");
  });
  await host.closed;
  return exitCodeOf(host.status) || exitCode;
}

async function hangUp(socket: Socket, connection: Connection): Promise<void> {
  await connection.settled();
  await new Promise((ended) => socket.end(() => ended(undefined)));
}

export async function serve(words: readonly string[], options: ServeOptions): Promise<number> {
  const { cwd, env, folders, settings } = options;
  refuseNesting(options);
  const signal = cancelOnSignals();
  // In a script's background, stdin is the script's own.
  const first = words.join() === "-" ? await gatherTask(words, cwd, signal) : splitAttachments(words, cwd);
  if (first.attachments.length > 0 && !first.task.trim())
    throw new ProfferError(
      "usage",
      "There is no task to attach the files to.",
      'Say what to do: proffer agent serve "TASK" @FILE',
    );
  const data = ensureDataFolder(folders);
  const folder = prepareSocketFolder(data, env);
  const show = (event: HostEvent): void => {
    if (settings.json) printJson(event);
    showHostEvent(event);
  };
  // Whoever reads the session's id can connect at once, so nothing is shown until the socket listens.
  let held: HostEvent[] | undefined = [];
  const listener = (event: HostEvent): void => void (held ? held.push(event) : show(event));
  const host = await Host.open({ ...options, title: first.task, signal, logFolder: folder, listener });

  const connections = new Map<Socket, Connection>();
  // A client may close its side once it has written, as `printf … | socat` does, and still get its answers.
  const server = createServer({ allowHalfOpen: true }, async (socket) => {
    const connection = new Connection(host, socket);
    connections.set(socket, connection);
    socket.on("close", () => connections.delete(socket));
    await connection.listenTo(socket.iterator({ destroyOnReturn: false }));
    // An empty write fails if the client has gone altogether.
    if (connection.outbox.attached) socket.write("");
    else await hangUp(socket, connection);
  });
  const { path, stop } = await listen(server, { data, folder, id: host.status.session_id }).catch(async (error) => {
    await host.quit("it could not listen");
    throw error;
  });
  server.on("error", (error) => remark(`note: A client could not connect: ${error.message}`, "yellow"));
  host.beforeRelease = stop;
  host.keepSession();
  held.forEach(show);
  held = undefined;
  remark(`socket: ${path}`);
  if (first.task.trim()) host.send({ ...first, source: "user" });

  const exitCode = await untilClosed(host, options, signal);
  await Promise.race([Promise.all([...connections].map((pair) => hangUp(...pair))), sleep(lastReadMs)]);
  if (!settings.json) showEnd(host.status);
  return exitCode;
}

/** Its one client is attached from the start. When stdin ends, the prompts that were sent are still done. */
export async function rpc(options: ServeOptions): Promise<number> {
  refuseNesting(options);
  const signal = cancelOnSignals();
  const logFolder = ensurePrivateFolder(socketsIn(ensureDataFolder(options.folders)));
  const listener = (event: HostEvent): void => void (event.type === "session" && showHostEvent(event));
  const host = await Host.open({ ...options, title: "", signal, logFolder, listener });
  const connection = new Connection(host, stdout);
  connection.outbox.attach(0);
  connection.outbox.flush();
  void connection.listenTo(process.stdin).then(() => host.quitWhenDone("stdin ended"));
  const exitCode = await untilClosed(host, options, signal);
  // A slow reader gets all of it, however long that takes, unless a signal says to go.
  const signalled = new Promise<void>((resolve) => onAbort(signal, resolve));
  void signalled.then(() => sleep(lastReadMs)).then(() => process.exit(exitCode));
  await connection.settled();
  return exitCode;
}
