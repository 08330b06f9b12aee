import { closeSync, constants, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "./errors.ts";
import { type Env, runProgram } from "./programs.ts";

/** O_EXLOCK, which Node does not name. */
const darwinExclusiveLock = 0x20;

/** An flock on a file or folder. The kernel drops it when its holder dies, so it is never stale. */
export class Lock {
  #held = true;

  private constructor(readonly fd: number) {}

  /** Takes the lock. Returns null if someone else still holds it after `waitMs`. */
  static async take(path: string, env: Env, waitMs = 0): Promise<Lock | null> {
    const giveUpAt = Date.now() + waitMs;
    for (;;) {
      const fd = await openLocked(path, env);
      if (fd !== null) return new Lock(fd);
      if (Date.now() >= giveUpAt) return null;
      await sleep(25);
    }
  }

  static async isHeld(path: string, env: Env): Promise<boolean> {
    const lock = await Lock.take(path, env).catch(() => undefined);
    lock?.release();
    return lock === null;
  }

  release(): void {
    if (this.#held) closeSync(this.fd);
    this.#held = false;
  }
}

/** Opens and locks `path` in one call, which only macOS has. Returns null if someone else holds the lock. */
export function openLockedOnMac(path: string): number | null {
  try {
    return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | darwinExclusiveLock);
  } catch (error) {
    if (codeOf(error) === "EAGAIN") return null;
    throw error;
  }
}

async function openLocked(path: string, env: Env): Promise<number | null> {
  if (process.platform === "darwin") return openLockedOnMac(path);
  // Node has no flock(2). The lock belongs to the open file, so it stays with us after flock(1) has exited.
  const fd = openSync(path, "r");
  try {
    const { status, stderr } = await runProgram("flock", ["-n", "0"], { env: { PATH: env.PATH }, input: fd });
    if (status === 0) return fd;
    if (stderr) throw new Error(`Cannot lock ${path}: ${stderr}`);
  } catch (error) {
    closeSync(fd);
    throw error;
  }
  closeSync(fd);
  return null;
}
