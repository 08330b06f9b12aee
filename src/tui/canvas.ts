/**
 * Turns frames into the bytes that show what has changed, with blessed's screen. All workarounds for blessed are here: it gets
 * no real input or output, none of its widgets (so `{tags}` mean nothing), and neither the system's terminfo, whose
 * newer format it misreads, nor its own table of widths, which lacks emoji.
 */
import { readFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import blessed from "blessed";
import { packageFile } from "../base/installation.ts";
import { cellsOf, graphemesOf, type Line, type Span } from "./text/line.ts";
import { colourless, type Role, type Theme } from "./theme.ts";
import type { Window } from "./view/frame.ts";

type Cell = [attributes: number, text: string];

/** The part of blessed that is used, most of which its published types leave out. */
interface Blessed {
  screen: { _bound: boolean } & ((options: object) => Screen);
  tput: { prototype: { readTerminfo(): unknown; parseTerminfo(data: Buffer, file: string): unknown } };
  colors: { convert(colour: number | string): number; hexToRGB(hex: string): number[]; vcolors: number[][] };
}
interface Screen {
  lines: Array<Cell[] & { dirty: boolean }>;
  /** The cells that blessed believes the terminal is showing. */
  olines: Cell[][];
  dattr: number;
  program: { cols: number; rows: number; _write(text: string): void };
  tput: { brokenACS: boolean };
  alloc(): void;
  draw(firstRow: number, lastRow: number): void;
}

const { screen: newScreen, tput, colors } = blessed as unknown as Blessed;
const [bold, underline] = [1, 2];
const flags: Partial<Record<Role, number>> = { strong: bold, heading: bold, emphasis: underline, link: underline };

/** The palette's first 16 colours differ between terminals, so `#rrggbb` gets the nearest of the others. */
function indexOf(colour: number | string): number {
  if (typeof colour === "number" || !colour.startsWith("#")) return colors.convert(colour);
  const wanted = colors.hexToRGB(colour);
  const distances = colors.vcolors.map((rgb) => Math.hypot(...rgb.map((part, at) => part - (wanted[at] ?? 0))));
  return distances.indexOf(Math.min(...distances.slice(16)), 16);
}

function sameLine(one: Line, other: Line | undefined): boolean {
  const same = ({ text, role, ground }: Span, at: number): boolean =>
    text === other?.[at]?.text && role === other[at].role && ground === other[at].ground;
  return one.length === other?.length && one.every(same);
}

function withoutTrailingBlanks(line: Line): { text: Line; blanks: Line } {
  const at = line.findLastIndex(({ text }) => /[^ ]/.test(text));
  const last = line[at];
  if (!last) return { text: [], blanks: line };
  let end = last.text.length;
  while (last.text[end - 1] === " ") end--;
  return {
    text: [...line.slice(0, at), { ...last, text: last.text.slice(0, end) }],
    blanks: [{ ...last, text: last.text.slice(end) }, ...line.slice(at + 1)],
  };
}

export class Canvas {
  readonly #screen: Screen;
  #colours: Record<string, number> = {};
  #drawn: readonly Line[] = [];
  #output = "";

  constructor() {
    tput.prototype.readTerminfo = function () {
      const file = packageFile("dist", "xterm-256color");
      return this.parseTerminfo(readFileSync(file), file);
    };
    // This disables blessed's handlers for signals and crashes, which would exit before the proposal is saved.
    newScreen._bound = true;
    const [input, output] = [new PassThrough(), new PassThrough().resume()];
    this.#screen = newScreen({ input, output, terminal: "xterm-256color", forceUnicode: true });
    this.#screen.program._write = (text) => {
      this.#output += text;
    };
    // Box drawing needs no second character set.
    this.#screen.tput.brokenACS = true;
    this.setTheme(colourless);
  }

  setTheme(theme: Theme): void {
    this.#drawn = [];
    this.#colours = Object.fromEntries(Object.entries(theme).map(([name, colour]) => [name, indexOf(colour)]));
  }

  /** The next frame clears the screen and is drawn whole. */
  reset({ columns, rows }: Window): void {
    Object.assign(this.#screen.program, { cols: columns, rows });
    this.#screen.alloc();
    this.#drawn = [];
  }

  /** Returns the bytes that turn the last frame into this one. */
  draw(rows: readonly Line[]): string {
    const { lines, olines } = this.#screen;
    lines.forEach((cells, row) => {
      const line = rows[row] ?? [];
      if (sameLine(line, this.#drawn[row])) return;
      // A row's text is written in one piece, because blessed's jumps within it miscount wide characters.
      for (const shown of olines[row]?.slice(0, this.#fill(cells, line)) ?? []) shown[0] = -1;
      cells.dirty = true;
    });
    this.#drawn = rows;
    this.#screen.draw(0, lines.length - 1);
    const output = this.#output;
    this.#output = "";
    return output;
  }

  #attributesOf({ role, ground }: Span): number {
    const colour = (name = ""): number => this.#colours[name] ?? 0x1ff;
    return ((flags[role] ?? 0) << 18) | (colour(role) << 9) | colour(ground);
  }

  /** Returns the number of cells that have to be written. */
  #fill(cells: Cell[], line: Line): number {
    let column = 0;
    const put = (attributes: number, text: string): void => {
      const cell = cells[column++];
      if (!cell) return;
      cell[0] = attributes;
      cell[1] = text;
    };
    const { text, blanks } = withoutTrailingBlanks(line);
    for (const piece of text) {
      const attributes = this.#attributesOf(piece);
      for (const grapheme of graphemesOf(piece.text)) {
        const width = cellsOf(grapheme);
        if (width === 0 || column + width > cells.length) continue;
        // Terminals disagree on the width of emoji and clusters, so the cursor is put right after each.
        const sure = grapheme.length === 1 && width === 1;
        put(attributes, sure ? grapheme : `${width === 2 ? "\x1b[2X" : ""}${grapheme}\x1b[${column + width + 1}G`);
        if (width === 2) put(attributes, "");
      }
    }
    // The rest of the row is erased, and not filled with blanks, which a terminal would copy as text.
    for (const [at, piece] of blanks.entries()) {
      const count = Math.min(piece.text.length, cells.length - column);
      const last = column + count === cells.length;
      if (!piece.ground && blanks.slice(at).every(({ ground }) => !ground)) break;
      for (let cell = 0; cell < count; cell++)
        put(this.#attributesOf(piece), cell > 0 ? "" : last ? "\x1b[K" : `\x1b[${count}X\x1b[${count}C`);
    }
    put(this.#screen.dattr, "\x1b[K");
    const end = column;
    while (column < cells.length) put(this.#screen.dattr, "");
    return end;
  }
}
