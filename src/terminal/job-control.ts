/** Joins a command's own terminal to the user's: the screen, the keyboard, the window's size, Ctrl+Z and `fg`. */
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { UserTerminal } from "./user-terminal.ts";

/** The requests that native-sandbox/attach.c takes. */
const [resize, goOn] = [1, 2];
const ctrlC = 3;
/** A shell sends no signal when it brings a running job to the foreground, so that has to be looked for. */
const foregroundCheckMs = 200;
/** How long the command's last output, or the terminal's answer to it, may take to arrive. */
const settleMs = 50;

interface Job {
  terminal: Duplex;
  requests: Duplex;
  /** Holds every process of the run still during `action`. */
  whilePaused(action: () => Promise<void>): Promise<void>;
  /** Whether other programs of a pipeline print to the terminal too. */
  isShared: boolean;
}

export class JobControl {
  /** Whether the last key was Ctrl+C. */
  wasInterrupted = false;
  #wantsKeyboard = false;
  #hasEnded = false;
  #sentEscapes = false;
  /** Changes to the terminal are made one after another. */
  #steps: Promise<void> = Promise.resolve();
  readonly #timer = setInterval(() => this.#step(() => this.#takeKeyboardIfDue()), foregroundCheckMs);

  constructor(
    private readonly user: UserTerminal,
    private readonly job: Job,
  ) {
    process.on("SIGWINCH", this.#onResize).on("SIGTSTP", this.#onStopSignal);
    job.terminal.on("data", (output: Buffer) => {
      this.#sentEscapes ||= output.includes(0x1b);
      user.show(output);
    });
    job.requests.on("data", (news: Buffer) => {
      if (news.includes("k")) void this.giveKeyboard().then(() => this.#request(goOn));
      // A command that was stopped by something other than the user's key must not stop the script that runs proffer.
      else if (user.hasKeyboard) void this.#step(() => this.#suspend("group"));
    });
  }

  /** Passes on the keys from now on, whenever proffer is in the foreground. */
  giveKeyboard(): Promise<void> {
    this.#wantsKeyboard = true;
    return this.#step(() => this.#takeKeyboardIfDue());
  }

  /** Gives the terminal back as it was. Call it once all output has been shown. */
  async end(): Promise<void> {
    this.#hasEnded = true;
    clearInterval(this.#timer);
    await this.#steps;
    process.off("SIGWINCH", this.#onResize).off("SIGTSTP", this.#onStopSignal);
    this.user.tidyScreen();
    // The terminal answers some sequences as if they were typed, and an answer must not reach the user's shell.
    if (this.#sentEscapes && this.user.hasKeyboard) await sleep(settleMs);
    await this.user.releaseKeyboard();
  }

  readonly #onResize = (): void => void this.#step(() => this.#resize());
  readonly #onStopSignal = (): void => void this.#step(() => this.#suspend("self"));

  /** A step that fails, as when the terminal has closed, must not keep the work from being saved. */
  #step(action: () => Promise<void>): Promise<void> {
    this.#steps = this.#steps.then(() => (this.#hasEnded ? undefined : action())).catch(() => {});
    return this.#steps;
  }

  #request(kind: number, rows = 0, columns = 0): void {
    this.job.requests.write(new Uint8Array(Uint16Array.of(kind, rows, columns).buffer));
  }

  async #resize(): Promise<void> {
    const { rows, columns } = await this.user.size();
    this.#request(resize, rows, columns);
  }

  async #takeKeyboardIfDue(): Promise<void> {
    const { user, job } = this;
    if (!this.#wantsKeyboard || user.hasKeyboard || !user.isInForeground) return;
    (await user.takeKeyboard(job)).on("data", (keys: Buffer) => {
      this.wasInterrupted = keys.includes(ctrlC);
      job.terminal.write(keys);
    });
  }

  /** Stops proffer, and pauses the run's processes meanwhile, because a stopped proffer cannot enforce their limits. */
  async #suspend(whom: "self" | "group"): Promise<void> {
    await sleep(settleMs);
    await this.user.releaseKeyboard();
    await this.job.whilePaused(async () => {
      process.off("SIGTSTP", this.#onStopSignal);
      // This returns once the shell continues the job, or at once if there is no shell that could.
      process.kill(whom === "self" ? process.pid : 0, "SIGTSTP");
      process.on("SIGTSTP", this.#onStopSignal);
    });
    await this.#takeKeyboardIfDue();
    await this.#resize();
    if (this.#wantsKeyboard) this.#request(goOn);
  }
}
