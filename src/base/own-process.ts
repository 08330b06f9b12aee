/** A process of proffer's own that outlives the one that starts it, and gets its order over a private channel. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { packageFile } from "./installation.ts";
import type { Env } from "./programs.ts";

/** `word` is its one argument. It has a process group of its own, and no pipe but the channel. */
export function spawnOwnProcess(word: string, cwd: string, env: Env): ChildProcess {
  return spawn(process.execPath, [packageFile("dist", "proffer.cjs"), word], {
    ...{ cwd, env, detached: true },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
}

/** In that process, waits for the order. There is none if the other side has gone first. */
export async function receiveOrder<Order>(): Promise<Order | undefined> {
  const [order] = await Promise.race([once(process, "message"), once(process, "disconnect")]);
  return order;
}
