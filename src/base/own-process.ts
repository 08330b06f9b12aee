/** A process of proffer's own that outlives the one that starts it, and gets its order over a private channel. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { packageFile } from "./installation.ts";
import type { Env } from "./programs.ts";

/**
 * Starts the process. `word` is its only argument, and says what it is for. It has its own process group, and its only
 * link to this process is the channel.
 */
export function spawnOwnProcess(word: string, cwd: string, env: Env): ChildProcess {
  return spawn(process.execPath, [packageFile("dist", "proffer.cjs"), word], {
    ...{ cwd, env, detached: true },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
}

/** Called in the new process to wait for its order. Returns undefined if the parent has gone before sending one. */
export async function receiveOrder<Order>(): Promise<Order | undefined> {
  const [order] = await Promise.race([once(process, "message"), once(process, "disconnect")]);
  return order;
}
