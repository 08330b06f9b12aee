/** The user's terminal on Linux, while a command's own terminal is shown on it. */
import { constants, openSync, readFileSync } from "node:fs";
import { isatty, ReadStream, WriteStream } from "node:tty";
import { attempt } from "../base/files.ts";
import { runProgram } from "../base/programs.ts";
import { ScreenModes } from "./screen-modes.ts";

const open = (path: string): number => openSync(path, constants.O_RDWR | constants.O_NOCTTY);

export class UserTerminal {
  readonly #screen: WriteStream;
  readonly #modes = new ScreenModes();
  #keyboard: { stream: ReadStream; settings: string } | undefined;

  private constructor(
    private readonly path: string,
    private readonly fd: number,
  ) {
    this.#screen = new WriteStream(open(path)).on("error", () => {});
  }

  /** The controlling terminal, or else one that a standard stream leads to. */
  static find(): UserTerminal | undefined {
    for (const path of ["/dev/tty", ...[0, 1, 2].filter(isatty).map((fd) => `/proc/self/fd/${fd}`)]) {
      const fd = attempt(() => open(path));
      if (fd !== undefined) return new UserTerminal(path, fd);
    }
    return undefined;
  }

  /** Whether proffer may use the keyboard, which a shell's background job may not. */
  get isInForeground(): boolean {
    // "PID (NAME) STATE PARENT GROUP SESSION TERMINAL FOREGROUND-GROUP …", as in proc_pid_stat(5).
    const stat = readFileSync("/proc/self/stat", "latin1");
    const [, , group, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return foreground === group || foreground === "-1";
  }

  get hasKeyboard(): boolean {
    return this.#keyboard !== undefined;
  }

  async size(): Promise<{ rows: number; columns: number }> {
    const [rows = 0, columns = 0] = (await this.#stty("size")).split(" ").map(Number);
    return { rows, columns };
  }

  show(output: Buffer): void {
    this.#modes.watch(output);
    this.#screen.write(output);
  }

  /** Switches off what the command has left on, such as the other screen or the mouse. */
  tidyScreen(): void {
    const { undoing } = this.#modes;
    if (undoing) this.show(Buffer.from(undoing));
  }

  /**
   * Gives every key as it is typed. Node's own raw mode would go on adding a carriage return to each line feed, which
   * moves a full-screen program's cursor. That stays on only where other programs print to the terminal too.
   */
  async takeKeyboard({ isShared }: { isShared: boolean }): Promise<ReadStream> {
    const settings = await this.#stty("-g");
    await this.#stty("raw", "-echo", "-iexten", ...(isShared ? ["opost"] : []));
    this.#keyboard = { stream: new ReadStream(open(this.path)).on("error", () => {}), settings };
    return this.#keyboard.stream;
  }

  async releaseKeyboard(): Promise<void> {
    if (!this.#keyboard) return;
    const { stream, settings } = this.#keyboard;
    stream.destroy();
    await this.#stty(settings);
    this.#keyboard = undefined;
  }

  /** Ignores failure. `stty` fails only once the terminal has closed, and then there is nothing left to set. */
  async #stty(...args: string[]): Promise<string> {
    const { stdout } = await runProgram("stty", args, { env: process.env, input: this.fd });
    return stdout.toString().trim();
  }
}
