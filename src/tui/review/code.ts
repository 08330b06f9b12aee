/** Colours the lines of a diff by their syntax, and marks the words that changed. Only lines in view cost anything. */

import { mixesLineEnds, withMarks } from "../../presentation/file-lines.ts";
import { changedWords } from "../../proposal/changed-words.ts";
import type { FileDiff, PatchLine } from "../../proposal/file-diffs.ts";
import { partnersIn } from "../../proposal/partners.ts";
import { Highlighter } from "../text/highlight.ts";
import { graphemesOf, type Line, plainText, type Span, span } from "../text/line.ts";

/** Lines are coloured in blocks, so that a string or a comment can span several. */
const blockLines = 80;
const maxShownLength = 4000;

function wordsOf(text: string): string[] {
  const words: string[] = [];
  let isOpen = false;
  for (const grapheme of graphemesOf(text)) {
    // Scripts that are written without spaces are compared character by character.
    const joins = /^(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}_]/u.test(grapheme);
    words.push(joins && isOpen ? words.pop() + grapheme : grapheme);
    isOpen = joins;
  }
  return words;
}

export class CodeColours {
  readonly #highlighter: Highlighter;
  #known = new WeakMap<PatchLine, Line>();
  #finished = new WeakMap<PatchLine, Line>();

  /** With `underlines`, changed words are underlined, since there are no colours to mark them with. */
  constructor(
    changed: () => void,
    private readonly underlines: boolean,
  ) {
    this.#highlighter = new Highlighter(() => {
      this.#known = new WeakMap();
      this.#finished = new WeakMap();
      changed();
    });
  }

  lineOf(file: FileDiff, at: number): Line {
    const line = file.lines[at] as PatchLine;
    const styled = this.#finished.get(line) ?? this.#withWordsMarked(file, at);
    this.#finished.set(line, styled);
    return styled;
  }

  #withWordsMarked(file: FileDiff, at: number): Line {
    const own = this.#coloured(file, at);
    const partner = partnersIn(file).get(at);
    if (partner === undefined) return own;
    const [old, now] = [Math.min(at, partner), Math.max(at, partner)].map((one) =>
      plainText(this.#coloured(file, one)),
    );
    const words = changedWords(old ?? "", now ?? "", wordsOf);
    const mark: Partial<Span> = this.underlines
      ? { role: "emphasis" }
      : { role: "text", ground: at < partner ? "removedWordGround" : "addedWordGround" };
    return withMarks(own, words[at < partner ? "-" : "+"], (piece) => ({ ...piece, ...mark }));
  }

  #coloured(file: FileDiff, at: number): Line {
    const line = file.lines[at] as PatchLine;
    if (!this.#known.has(line)) this.#colourBlock(file, at);
    return this.#known.get(line) ?? [];
  }

  /** Colours the part of the hunk that shares a block with the line, first as the old file has it and then as the new. */
  #colourBlock(file: FileDiff, at: number): void {
    const start = at - (at % blockLines);
    let [from, to] = [at, at + 1];
    while (from > start && file.lines[from - 1]?.sign !== "@") from--;
    while (to < start + blockLines && (file.lines[to]?.sign ?? "@") !== "@") to++;
    const language = file.path.split(/[./]/).at(-1)?.toLowerCase() ?? "";
    for (const lacking of ["+", "-"]) {
      const side = file.lines.slice(from, to).filter(({ sign }) => sign !== lacking);
      const code = side.map(({ text }) => text.slice(0, maxShownLength).replace(/\r$/, "").replaceAll("\r", "␍"));
      const coloured = this.#highlighter.lines(code.join("\n"), language);
      side.forEach((line, row) => {
        const cut = line.text.length - maxShownLength;
        const hasReturn = line.text.endsWith("\r") && mixesLineEnds(file);
        const end = cut > 0 ? span(` … ${cut} more characters`, "warning") : hasReturn && span("␍", "muted");
        this.#known.set(line, [...(coloured[row] ?? []), ...(end ? [end] : [])]);
      });
    }
  }
}
