import { statfsSync } from "node:fs";
import { existing } from "../../base/files.ts";
import { runProgram } from "../../base/programs.ts";
import type { Policy } from "../../sandbox/policy.ts";

/** What a command may add once the run is past its limit. It is enough to run `rm` or `git status`. */
const slackKb = 1024;

/** Measures how much a run's writable folders have grown since `start`. */
export class DiskGauge {
  readonly #folders: string[];
  #startKb: number | undefined;
  /** The growth that is allowed. It stays above the limit until the files that exceeded the limit are deleted. */
  #allowedKb: number;
  #last = { grownKb: 0, freeKb: [0], dueAt: 0 };

  constructor(
    private readonly limitKb: number,
    { writable, view }: Policy,
  ) {
    const layers = view?.mounts.filter(({ kind }) => kind === "overlay").map(({ source }) => source) ?? [];
    this.#folders = [...writable, ...layers];
    this.#allowedKb = limitKb;
  }

  /** Only the first call measures. */
  async start(): Promise<void> {
    if (this.#startKb === undefined) await this.isPastLimit();
  }

  /** Measuring reads every folder. So it is repeated rarely, unless a disk has lost as much room as the run has left. */
  get isDue(): boolean {
    const { grownKb, freeKb, dueAt } = this.#last;
    const lost = this.#freeKb().map((now, at) => (freeKb[at] ?? now) - now);
    return performance.now() >= dueAt || Math.max(...lost) > this.#allowedKb - grownKb;
  }

  async isPastLimit(): Promise<boolean> {
    const grownKb = await this.#measure();
    this.#allowedKb = Math.max(this.limitKb, Math.min(this.#allowedKb, grownKb + slackKb));
    return grownKb > this.#allowedKb;
  }

  /** Accepts what is there now, so that later commands can run and clean up. Returns whether it is past the limit. */
  async accept(): Promise<boolean> {
    const grownKb = await this.#measure();
    this.#allowedKb = grownKb > this.limitKb ? grownKb + slackKb : this.limitKb;
    return grownKb > this.limitKb;
  }

  async #measure(): Promise<number> {
    const [began, freeKb] = [performance.now(), this.#freeKb()];
    // `du` follows no link and counts a hard link once. It fails if a file goes away meanwhile, but still gives a total.
    const { stdout, stderr } = await runProgram("du", ["-skc", ...this.#folders], { env: {} });
    const total = /(\d+)\s+total\n$/.exec(stdout.toString());
    if (!total) throw new Error(`du failed: ${stderr}`);
    this.#startKb ??= Number(total[1]);
    const grownKb = Number(total[1]) - this.#startKb;
    const now = performance.now();
    this.#last = { grownKb, freeKb, dueAt: now + Math.max(1000, 10 * (now - began)) };
    return grownKb;
  }

  #freeKb(): number[] {
    return existing(this.#folders).map((folder) => {
      const { bavail, bsize } = statfsSync(folder);
      return (bavail * bsize) / 1024;
    });
  }
}
