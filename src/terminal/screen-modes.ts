/** The private modes that a shell expects to be off: cursor keys, mouse, focus, other screens, pasting and held output. */
const usuallyOff = [1, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048, 47, 1047, 1049];
/** Those that it expects to be on: wrapping and the cursor. */
const usuallyOn = [7, 25];

const csi = "\x1b[";
const longestSequence = 64;

/** Follows what a program switches in the terminal, so that it can be switched back if the program is killed. */
export class ScreenModes {
  readonly #modes = new Map<number, boolean>();
  /** How many keyboard modes of the kitty protocol it has pushed. */
  #keyboardModes = 0;
  #hasStyle = false;
  #hasMargins = false;
  #modifiesKeys = false;
  /** The start of a sequence that the last piece of output ended in. */
  #unfinished = "";

  watch(output: Buffer): void {
    const pieces = (this.#unfinished + output.toString("latin1")).split("\x1b");
    const last = pieces.length > 1 ? (pieces.at(-1) ?? "") : "text";
    this.#unfinished = last.length < longestSequence && /^(\[[0-?]*)?$/.test(last) ? `\x1b${last}` : "";
    for (const piece of pieces.slice(1)) {
      const [, prefix, numbers = "", final] = /^\[([?<>]?)([\d;:]*)([hlmru])/.exec(piece) ?? [];
      const kind = `${prefix}${final}`;
      if (kind === "?h" || kind === "?l") {
        for (const mode of numbers.split(";").map(Number))
          if (usuallyOff.includes(mode) || usuallyOn.includes(mode)) this.#modes.set(mode, final === "h");
      }
      if (kind === "m") this.#hasStyle = Number(numbers) !== 0;
      if (kind === "r") this.#hasMargins = numbers !== "";
      if (kind === ">m") this.#modifiesKeys = /^4;[1-9]/.test(numbers);
      if (kind === ">u") this.#keyboardModes++;
      if (kind === "<u") this.#keyboardModes = Math.max(0, this.#keyboardModes - Number(numbers || 1));
    }
  }

  /** The sequences that undo what is still switched. It is empty after a program that has cleaned up. */
  get undoing(): string {
    return [
      this.#keyboardModes > 0 && `${csi}<${this.#keyboardModes}u`,
      this.#modifiesKeys && `${csi}>4m`,
      // Setting the margins moves the cursor, so its place is saved and restored.
      this.#hasMargins && `\x1b7${csi}r\x1b8`,
      ...usuallyOff.map((mode) => this.#modes.get(mode) && `${csi}?${mode}l`),
      ...usuallyOn.map((mode) => this.#modes.get(mode) === false && `${csi}?${mode}h`),
      this.#hasStyle && `${csi}m`,
    ]
      .filter(Boolean)
      .join("");
  }
}
