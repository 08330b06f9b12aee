/** `agent serve` and `agent rpc`: a host on a socket, or on stdin and stdout. */

import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "../base/concurrency.ts";
import { exitCodes, ProfferError } from "../base/errors.ts";
import type { Origin } from "../session/history.ts";
import { refuseNesting } from "../session/preconditions.ts";
import type { Context } from "../settings/context.ts";
import { ensureDataFolder, ensurePrivateFolder } from "../settings/folders.ts";
import { gatherTask, splitAttachments } from "../terminal/input.ts";
import { printJson, printNote, remark, stdout } from "../terminal/print.ts";
import { cancelOnSignals } from "../terminal/signals.ts";
import { Connection } from "./methods.ts";
import type { HostEvent } from "./protocol.ts";
import { exitCodeOf, showEnd, showHostEvent } from "./report.ts";
import { ServedSession } from "./served-session.ts";
import { lastReadMs, serveOnSocket } from "./server.ts";
import { prepareSocketFolder, socketsIn } from "./sockets.ts";

export interface ServeOptions extends Context {
  origin: Origin;
  /** The session closes after this many idle seconds. With 0 it stays open. */
  idleSecs: number;
  /** Whether another process that wants the session gets it, as long as that loses nothing. */
  handsOver?: boolean;
  /** Is called with the session's id once its socket listens. */
  onListening?(id: string): void;
}

/** Resolves with the exit code once the session is closed. */
async function untilClosed(served: ServedSession, { idleSecs }: ServeOptions, signal: AbortSignal): Promise<number> {
  let exitCode: number = exitCodes.ok;
  if (idleSecs > 0) served.quitWhenIdleFor(idleSecs);
  onAbort(signal, () => {
    if (served.host.status.state === "busy") exitCode = exitCodes.cancelled;
    void served.quit("it got a signal");
  });
  await served.closed;
  return exitCodeOf(served.host.status) || exitCode;
}

export async function serve(words: readonly string[], options: ServeOptions): Promise<number> {
  const { env, folders, settings } = options;
  refuseNesting(options);
  const signal = cancelOnSignals();
  // When a script starts this in the background, stdin belongs to the script, so it is read only for `-`.
  const first = words.join() === "-" ? await gatherTask(words, options, signal) : splitAttachments(words, options);
  if (first.attachments.length > 0 && !first.task.trim())
    throw new ProfferError(
      "usage",
      "There is no task to attach the files to.",
      'Say what to do: proffer agent serve "TASK" @FILE',
    );
  const data = ensureDataFolder(folders);
  const folder = prepareSocketFolder(data, env);
  const listener = (event: HostEvent): void => {
    if (settings.json) printJson(event);
    showHostEvent(event);
  };
  const served = await ServedSession.open({ ...options, title: first.task, signal, logFolder: folder, listener });
  const { host } = served;
  const onError = (error: Error): void => printNote(`A client could not connect: ${error.message}`);
  const server = await serveOnSocket(host, { data, folder, id: host.session.id }, onError).catch(async (error) => {
    await host.session.close();
    throw error;
  });
  served.beforeRelease = server.stopListening;
  // Others are about to learn the id, so the session must be resumable even if it ends before any prompt.
  host.session.history.writer.keptWhenEmpty = true;
  // Whoever reads the id can connect at once, so it is not shown until the socket listens.
  served.announce();
  remark(`socket: ${server.path}`);
  options.onListening?.(host.session.id);
  if (first.task.trim()) served.send({ ...first, source: "user" });

  const exitCode = await untilClosed(served, options, signal);
  await server.disconnect();
  if (!settings.json) showEnd(host.status);
  return exitCode;
}

/** Its one client is attached from the start. When stdin ends, the prompts that were sent are still done. */
export async function rpc(options: ServeOptions): Promise<number> {
  refuseNesting(options);
  const signal = cancelOnSignals();
  const logFolder = ensurePrivateFolder(socketsIn(ensureDataFolder(options.folders)));
  const listener = (event: HostEvent): void => void (event.type === "session" && showHostEvent(event));
  const served = await ServedSession.open({ ...options, title: "", signal, logFolder, listener });
  served.announce();
  const connection = new Connection(served.host, stdout);
  connection.outbox.attach(0);
  connection.outbox.flush();
  void connection.listenTo(process.stdin).then(() => served.quitWhenDone("stdin ended"));
  const exitCode = await untilClosed(served, options, signal);
  // A slow reader gets all of it, however long that takes, unless a signal says to go.
  const signalled = new Promise<void>((resolve) => onAbort(signal, resolve));
  void signalled.then(() => sleep(lastReadMs)).then(() => process.exit(exitCode));
  await connection.settled();
  return exitCode;
}
