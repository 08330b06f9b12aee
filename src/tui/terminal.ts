/** The real terminal: its modes, its input, and giving it back as it was. */
import { oneLine } from "../base/text.ts";
import { stdout } from "../terminal/print.ts";
import { Canvas } from "./canvas.ts";
import { type Input, KeyDecoder } from "./input/keys.ts";
import type { Frame, Window } from "./view/frame.ts";

/** The terminal modes that the UI switches on, each with the sequence that switches it off. */
const modes = [
  ["\x1b[22;2t", "\x1b[23;2t"], // keep the title
  ["\x1b[?1049h", "\x1b[?1049l"], // the alternate screen
  ["\x1b[?25l", "\x1b[m\x1b[?25h"], // the cursor
  ["\x1b[?7l", "\x1b[?7h"], // no wrapping at the edge
  ["\x1b[?2004h", "\x1b[?2004l"], // bracketed paste
  ["\x1b[?1000h\x1b[?1006h", "\x1b[?1006l\x1b[?1000l"], // wheel and clicks
  ["\x1b[?1004h", "\x1b[?1004l"], // reports of the focus
  ["\x1b[>4;2m", "\x1b[>4m"], // Shift+Enter, in xterm's way
  ["\x1b[>5u", "\x1b[<u"], // and in kitty's
] as const;

/** In a terminal that does not report its focus, the user counts as present for this long after a key. */
const presenceMs = 10_000;

interface TerminalListener {
  onInputs(inputs: Input[]): void;
  /** The screen has to be drawn again. */
  onReset(): void;
  /** The user has come back from another window. */
  onFocus(): void;
  onClosed(): void;
}

export class Terminal {
  readonly canvas = new Canvas();
  readonly #decoder = new KeyDecoder();
  #taken = false;
  #title: string | undefined;
  #cursor = "";
  #patience: NodeJS.Timeout | undefined;
  /** It is undefined until the terminal has reported it. */
  #hasFocus: boolean | undefined;
  #lastKeyAt = Number.NEGATIVE_INFINITY;
  /** Another program has the terminal, and Ctrl+C is meant for that. */
  lent = false;

  constructor(private readonly listener: TerminalListener) {
    process.stdin.setEncoding("utf8").on("data", (chunk: string) => this.#read(chunk));
    process.stdin.on("end", listener.onClosed).on("error", listener.onClosed);
    stdout.on("resize", () => this.reset());
    process.on("exit", () => this.giveBack());
  }

  get window(): Window {
    return { columns: stdout.columns || 80, rows: stdout.rows || 24 };
  }

  get isWatched(): boolean {
    return this.#hasFocus ?? performance.now() - this.#lastKeyAt < presenceMs;
  }

  /** Writes a sequence that draws nothing, unless another program has the terminal. */
  send(sequence: string): void {
    if (this.#taken) stdout.write(sequence);
  }

  take(): void {
    if (this.#taken) return;
    this.#taken = true;
    this.#title = this.#hasFocus = undefined;
    process.stdin.setRawMode(true).resume();
    stdout.write(modes.map(([on]) => on).join(""));
    this.reset();
  }

  giveBack(): void {
    if (!this.#taken) return;
    this.#taken = false;
    stdout.write(
      modes
        .map(([, off]) => off)
        .reverse()
        .join(""),
    );
    if (!process.stdin.destroyed) process.stdin.setRawMode(false).pause();
  }

  reset(): void {
    this.canvas.reset(this.window);
    this.listener.onReset();
  }

  draw({ rows, cursor }: Frame, title: string): void {
    if (!this.#taken) return;
    const cells = this.canvas.draw(rows);
    const place = cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H\x1b[?25h` : "";
    const naming = title === this.#title ? "" : `\x1b]2;${oneLine(title, 100)}\x07`;
    // Mode 2026 makes a terminal show the frame only when it is whole.
    if (cells || naming || place !== this.#cursor)
      stdout.write(`\x1b[?2026h\x1b[?25l${naming}${cells}${place}\x1b[?2026l`);
    [this.#title, this.#cursor] = [title, place];
  }

  async lend<T>(use: () => Promise<T>): Promise<T> {
    this.giveBack();
    this.lent = true;
    try {
      return await use();
    } finally {
      this.lent = false;
      this.take();
    }
  }

  /** Stops the whole job, as the terminal does outside raw mode. `kill` returns when the job is continued. */
  suspend(): void {
    this.giveBack();
    process.kill(0, "SIGTSTP");
    this.take();
  }

  /** Asks for the background colour. If the terminal answers, the answer arrives as an input. */
  askForBackground(): void {
    stdout.write("\x1b]11;?\x07");
  }

  /** Copies text to the clipboard through the terminal, which also works over SSH. */
  copy(text: string): void {
    stdout.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  }

  #read(chunk: string): void {
    clearTimeout(this.#patience);
    const inputs = this.#decoder.push(chunk);
    if (inputs.some(({ kind }) => kind !== "background")) this.#lastKeyAt = performance.now();
    const [focusAt, blurAt] = [chunk.lastIndexOf("\x1b[I"), chunk.lastIndexOf("\x1b[O")];
    if (focusAt !== blurAt) this.#hasFocus = focusAt > blurAt;
    if (focusAt > blurAt) this.listener.onFocus();
    const { patienceMs } = this.#decoder;
    if (patienceMs) this.#patience = setTimeout(() => this.listener.onInputs(this.#decoder.flush()), patienceMs);
    if (inputs.length > 0) this.listener.onInputs(inputs);
  }
}
