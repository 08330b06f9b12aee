/** Git as the user runs it: with their identity, hooks, signer and index format, none of which `Git` has. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onAbort } from "../base/concurrency.ts";
import { entryAt } from "../base/files.ts";
import { type Env, type Finished, runProgram } from "../base/programs.ts";
import { gitFailure, wasKilled } from "./git.ts";
import type { Repository } from "./repository.ts";

/** Git sets these for hooks, and they would name another repository or index. */
const namesRepository = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/;

/** By default a power cut can leave the index or a branch empty. */
const synced = ["-c", "core.fsync=committed,reference,index"];

export class UsersGit {
  readonly #env: Env;

  constructor(
    private readonly repository: Repository,
    env: Env,
  ) {
    this.#env = Object.fromEntries(Object.entries(env).filter(([name]) => !namesRepository.test(name)));
  }

  attempt(args: readonly string[], input?: Buffer): Promise<Finished> {
    return runProgram("git", [...synced, ...args], { env: this.#env, cwd: this.repository.root, input });
  }

  async bytes(args: readonly string[], input?: Buffer): Promise<Buffer> {
    const finished = await this.attempt(args, input);
    if (finished.status !== 0) throw gitFailure(args, finished);
    return finished.stdout;
  }

  /** Runs a command that takes the lock files `locks`, and removes those if it is killed while it holds them. */
  async locking(locks: readonly string[], args: readonly string[], input?: Buffer): Promise<void> {
    const free = locks.filter((lock) => !entryAt(lock));
    const finished = await this.attempt(args, input);
    if (wasKilled(finished)) for (const lock of free) rmSync(lock, { force: true });
    if (finished.status !== 0) throw gitFailure(args, finished);
  }

  get indexLock(): string {
    return join(this.repository.gitDir, "index.lock");
  }

  /**
   * Runs git in this process's group, so that a signer can ask for a passphrase and Ctrl+C reaches the hooks. Its output
   * goes to the file `log`. Without one it gets the terminal, but not stdout, which may be a caller's JSON.
   */
  async inForeground(args: readonly string[], env: Env, log?: string, signal?: AbortSignal): Promise<number | null> {
    const output = log === undefined ? 2 : openSync(log, "w");
    try {
      const child = spawn("git", [...synced, ...args], {
        cwd: this.repository.root,
        env: { ...this.#env, ...env },
        stdio: [log === undefined ? "inherit" : "ignore", output, output],
      });
      const [status] = await once(child, "exit").finally(signal && onAbort(signal, () => child.kill()));
      return status;
    } finally {
      if (log !== undefined) closeSync(output);
    }
  }
}
