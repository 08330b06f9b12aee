import type { Codebase } from "../codebase.ts";
import type { SourceFile, Sym } from "../source-file.ts";

const maxLineLength = 400;
const maxSignatureLength = 160;
const cut = (text: string, limit: number): string =>
  text.length > limit ? `${text.slice(0, limit - 1).toWellFormed()}…` : text;

/** Reads source text for one answer. The index stores no text, so it comes from the files. */
export class Excerpts {
  readonly #files = new Map<SourceFile, string[]>();

  constructor(private readonly codebase: Codebase) {}

  lines(file: SourceFile, first: number, last: number): string[] {
    const lines = this.#files.get(file) ?? this.codebase.text(file.path).split(/\r?\n/);
    this.#files.set(file, lines);
    return lines.slice(first - 1, last);
  }

  line(file: SourceFile, line: number): string {
    return cut(this.lines(file, line, line)[0]?.trim() ?? "", maxSignatureLength);
  }

  /** Numbers the lines as `read` does. If it leaves some out, it names the call that shows them. */
  numbered(file: SourceFile, first: number, last: number, limit: number): string {
    const end = last - first > limit + 2 ? first + limit - 1 : last;
    const rows = this.lines(file, first, end).map((text, index) => {
      const rest = text.length > maxLineLength ? ` [whole line: read ${file.path} --lines ${first + index}]` : "";
      return `${first + index}\t${cut(text, maxLineLength)}${rest}`;
    });
    return [...rows, ...(end < last ? [`[rest: read ${file.path} --lines ${end + 1}:${last}]`] : [])].join("\n");
  }

  /** Returns the line that has the name, plus more lines while a parenthesis is open, and stops at the body. */
  signature({ file, line, last }: Sym): string {
    let text = "";
    for (const next of this.lines(file, line, Math.min(last, line + 12))) {
      text += ` ${next
        .slice(0, maxLineLength)
        .replace(/\s(\/\/|#)\s.*$/, "")
        .trim()}`;
      if (text.split("(").length <= text.split(")").length || /(=>|\))\s*\{$/.test(text)) break;
    }
    return cut(
      text
        .trim()
        .replace(/([(]) |,? ([)])/g, "$1$2")
        .replace(/\s*(\{|:|;|,|=> \{|=)$/, ""),
      maxSignatureLength,
    );
  }
}
