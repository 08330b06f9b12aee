/** A full screen that brings its own drawing and keys. `dialogs.open` shows it. */
import type { Action, Bindings } from "./input/bindings.ts";
import type { Input } from "./input/keys.ts";
import type { Line } from "./text/line.ts";

export interface ScreenView {
  width: number;
  height: number;
  bindings: Bindings;
  /** In epoch milliseconds. */
  now: number;
}

export interface Screen {
  /** Returns at most `height` rows of at most `width` cells. It is called whenever the UI's state changes. */
  draw(view: ScreenView): { rows: Line[]; cursor?: { row: number; column: number } };
  /**
   * Takes one key, letter, paste or click, with the action that the key is bound to. Esc is the screen's to handle too.
   * The screen is drawn again at once, and when the returned promise settles.
   */
  take(input: Input, action: Action | undefined): void | Promise<void>;
}
