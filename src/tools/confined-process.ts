import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import type { Duplex } from "node:stream";
import { packageFile } from "../base/installation.ts";
import { type Confinement, spawnConfined } from "../sandbox/spawn.ts";

const graceMs = 2000;

/** One of proffer's own scripts in a sandbox, with all that it starts. It does not get the user's NODE_OPTIONS. */
export class ConfinedProcess {
  /** Whether it runs under a launcher. */
  readonly supervised: boolean;
  protected readonly child: ChildProcessWithoutNullStreams;
  protected readonly ended: Promise<void>;
  #open = true;

  constructor(confinement: Confinement, script: string, ...args: string[]) {
    const { NODE_OPTIONS: _, ...env } = confinement.env;
    const command = [process.execPath, packageFile("dist", script), ...args];
    this.child = spawnConfined(command, { ...confinement, env });
    this.supervised = "launcher" in confinement.tier && confinement.tier.launcher !== null;
    // If a write fails because the process is dead, the `close` event reports that.
    this.child.stdin.on("error", () => {});
    this.#control?.on("error", () => {}).resume();
    this.ended = new Promise((resolve) => {
      this.child.on("close", () => {
        this.#open = false;
        resolve();
      });
    });
  }

  get open(): boolean {
    return this.#open;
  }

  /** The process that the host started, which is the launcher where there is one. Undefined once it is being closed. */
  get pid(): number | undefined {
    return this.#open ? this.child.pid : undefined;
  }

  /** The socket to the launcher, which no command can reach. */
  get #control(): Duplex | undefined {
    return this.child.stdio?.[4] as Duplex | undefined;
  }

  /** Has the launcher hold every process still. Where it cannot, it kills them. Either way none runs afterwards. */
  async pause(): Promise<void> {
    const control = this.#control;
    if (!control) return this.close();
    control.write("p");
    await Promise.race([once(control, "data").catch(() => this.close()), this.ended]);
  }

  /** Like `pause`, but a process that cannot be held, such as one under a debugger, lives on. Then it returns false. */
  async tryPause(): Promise<boolean> {
    const control = this.#control;
    if (!control || !this.supervised || !this.#open) return false;
    control.write("t");
    const answer = await Promise.race([once(control, "data").catch(() => this.close()), this.ended]);
    return String(answer) === "p";
  }

  resume(): void {
    if (this.#open) this.#control?.write("r");
  }

  /** Resolves once the process is dead. With a launcher, everything that it started is dead too. */
  async close(): Promise<void> {
    this.#open = false;
    this.child.stdin.destroy();
    // A launcher gets SIGTERM and not SIGKILL, because it has to stop the other processes.
    const timer = setTimeout(() => this.child.kill(this.supervised ? "SIGTERM" : "SIGKILL"), graceMs);
    await this.ended;
    clearTimeout(timer);
  }
}
