/** Decides when a frame is drawn. While nothing goes on, no timer runs. */
import type { State } from "./state.ts";
import type { Terminal } from "./terminal.ts";
import { Highlighter } from "./text/highlight.ts";
import { EntryRows } from "./view/entries.ts";
import { type Frame, frameOf } from "./view/frame.ts";
import { spinnerMs } from "./view/panels.ts";

const frameMs = 33;
/** Frames that no key press caused take at most this share of the time, however costly they are. */
const maxShare = 0.2;

export class Display {
  readonly #entryRows = new EntryRows(new Highlighter(() => this.soon()));
  #timer: NodeJS.Timeout | undefined;
  #spinner: NodeJS.Timeout | undefined;
  #nextAt = 0;

  constructor(
    private readonly state: State,
    private readonly terminal: Terminal,
  ) {}

  get frame(): Frame {
    return frameOf(this.state, this.terminal.window, this.#entryRows, Date.now());
  }

  /** Draws at once, which is what a key press needs. */
  now(): void {
    const { state } = this;
    const startedAt = performance.now();
    clearTimeout(this.#timer);
    clearTimeout(this.#spinner);
    this.#timer = undefined;
    this.terminal.draw(this.frame, state.title || "proffer");
    this.#nextAt = startedAt + Math.max(frameMs, (performance.now() - startedAt) / maxShare);
    if (state.activity) this.#spinner = setTimeout(() => this.soon(), spinnerMs);
  }

  /** Schedules a frame, so that many changes are drawn together. */
  soon(): void {
    this.#timer ??= setTimeout(() => this.now(), Math.max(0, this.#nextAt - performance.now()));
  }
}
