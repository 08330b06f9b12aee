/** Finds and creates a session's socket. It is always found as `sockets/<id>.sock` in the data folder. */
import { once } from "node:events";
import { chmodSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { basename, isAbsolute, join } from "node:path";
import { codeOf, messageOf, ProfferError } from "../base/errors.ts";
import { entryAt, ifPresent, namesIn } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { ensurePrivateFolder } from "../settings/folders.ts";

/** macOS has 104 bytes for a socket's path and Linux 108, and a longer one is cut without an error. */
const maxPathBytes = 103;

export const socketsIn = (data: string): string => join(data, "sockets");
const socketIn = (folder: string, id: string): string => join(folder, `${id}.sock`);

/** Picks the first private folder with a short enough path. The sandbox hides those that exist when a run starts. */
export function prepareSocketFolder(data: string, { XDG_RUNTIME_DIR: runtime = "" }: Env): string {
  const own = ensurePrivateFolder(socketsIn(data));
  const others = [...(isAbsolute(runtime) ? [join(runtime, "proffer")] : []), `/tmp/proffer-${process.getuid?.()}`];
  const fits = (folder: string): boolean => Buffer.byteLength(socketIn(folder, "x".repeat(12))) <= maxPathBytes;
  for (const folder of [own, ...others].filter(fits)) {
    try {
      const real = ensurePrivateFolder(folder);
      if (fits(real)) return real;
    } catch {
      // The next one may do.
    }
  }
  const message = `${own} is too long for a socket's path, and ${others.join(" and ")} cannot be used.`;
  throw new ProfferError("usage", message, "Set PROFFER_HOME to a shorter path, or use `proffer agent rpc`.");
}

/** Returns null if nothing listens, because the session is not running or its host was killed. */
export async function connectTo(data: string, id: string): Promise<{ socket: Socket; path: string } | null> {
  const path = ifPresent(() => realpathSync.native(socketIn(socketsIn(data), id)));
  if (!path) return null;
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return { socket: socket.on("error", () => {}), path };
  } catch (cause) {
    if (["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes(codeOf(cause) ?? "")) return null;
    throw refusedSocket(cause);
  }
}

function refusedSocket(cause: unknown): ProfferError {
  const hint = "If proffer runs in another program's sandbox, allow Unix sockets there, or use `proffer agent rpc`.";
  return new ProfferError("failed", `Cannot use the session's socket: ${messageOf(cause)}`, hint, { cause });
}

async function liveSocket(data: string, id: string): Promise<string | null> {
  const connected = await connectTo(data, id).catch(() => null);
  connected?.socket.destroy();
  return connected?.path ?? null;
}

/** The path of each live session's socket, by its id. */
export async function liveSockets(data: string): Promise<Map<string, string | null>> {
  const ids = namesIn(socketsIn(data)).map((name) => basename(name, ".sock"));
  return new Map(await Promise.all(ids.map(async (id) => [id, await liveSocket(data, id)] as const)));
}

/** Removes the sockets that killed sessions left. One that refuses a connection for another reason stays. */
export async function removeStaleSockets(data: string): Promise<void> {
  for (const name of namesIn(socketsIn(data)).filter((one) => one.endsWith(".sock"))) {
    const known = join(socketsIn(data), name);
    const connected = await connectTo(data, basename(name, ".sock")).catch(() => undefined);
    connected?.socket.destroy();
    if (connected !== null) continue;
    const real = ifPresent(() => realpathSync.native(known));
    if (real && basename(real) === name && entryAt(real)?.isSocket()) rmSync(real, { force: true });
    rmSync(known, { force: true });
  }
}

export interface SocketPlace {
  data: string;
  /** The result of `prepareSocketFolder`. */
  folder: string;
  id: string;
}

/** Listens on the session's socket, replacing a stale one. Returns the path and a function that stops listening. */
export async function listen(
  server: Server,
  { data, folder, id }: SocketPlace,
): Promise<{ path: string; stop(): void }> {
  if (await liveSocket(data, id)) {
    throw new ProfferError("usage", `Session ${id} is served already.`, `Use it: proffer agent send ${id} TEXT`);
  }
  const [path, known] = [socketIn(folder, id), socketIn(socketsIn(data), id)];
  for (const stale of [path, known]) rmSync(stale, { force: true });
  await once(server.listen(path), "listening").catch((cause) => Promise.reject(refusedSocket(cause)));
  chmodSync(path, 0o600);
  if (path !== known) symlinkSync(path, known);
  const stop = (): void => {
    server.close();
    rmSync(known, { force: true });
  };
  return { path, stop };
}
