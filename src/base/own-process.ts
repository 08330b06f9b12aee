/** A process of proffer's own that outlives the one that starts it, and gets its order over a private channel. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { packageFile } from "./installation.ts";
import type { Env } from "./programs.ts";

/**
 * Starts the process and sends it `order`. `word` is its only argument, and says what it is for. It has its own process
 * group, and its only link to this process is the channel. `onGone` gets words that complete "The process …".
 */
export function startOwnProcess(
  word: string,
  order: object,
  { cwd, env }: { cwd: string; env: Env },
  onGone: (why: string) => void,
): ChildProcess {
  const child = spawn(process.execPath, [packageFile("dist", "proffer.cjs"), word], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  child.on("error", ({ message }) => onGone(`could not be started (${message})`));
  child.on("close", (code, signal) => onGone(`ended early (${signal ?? `exit code ${code}`})`));
  if (child.connected) child.send(order, () => {});
  return child;
}

/** Called in the new process to wait for its order. Returns undefined if the parent has gone before sending one. */
export async function receiveOrder<Order>(): Promise<Order | undefined> {
  const [order] = await Promise.race([once(process, "message"), once(process, "disconnect")]);
  return order;
}

/** Called in the new process to send a message. It resolves once that is sent, or at once if the parent has gone. */
export const tellParent = (message: object): Promise<unknown> =>
  new Promise((resolve) => (process.connected ? process.send?.(message, resolve) : resolve(undefined)));
