/** Colours the lines of a block by their syntax, and marks the words that changed. */
import type { HLJSApi } from "highlight.js";
import type { HunkTokens, TokenNode } from "react-diff-view";
import { printable } from "../../../base/text.ts";
import { mixesLineEnds, withMarks } from "../../../presentation/file-lines.ts";
import { highlight } from "../../../presentation/highlight.ts";
import { changedWords, type Stretch } from "../../../proposal/changed-words.ts";
import { type FileDiff, isHunkHeader, type PatchLine } from "../../../proposal/file-diffs.ts";
import { partnersIn } from "../../../proposal/partners.ts";

interface Piece {
  text: string;
  className: string;
}

/** Longer lines, as in minified code, get neither colours nor marks. */
const maxLength = 2000;

/** Characters that would not show, or would reorder the line, are spelled out. So are line ends, where they differ. */
export function shownText(file: FileDiff, { text }: PatchLine): string {
  return printable(text.replace(/\r$/, mixesLineEnds(file) ? "␍" : ""));
}

const wordsOf = (text: string): string[] =>
  text.match(/(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_])+|./gsu) ?? [];

function coloured(texts: readonly string[], path: string, grammars: HLJSApi | undefined): Piece[][] {
  const language = path.replace(/.*[./]/s, "");
  if (!grammars?.getLanguage(language) || texts.some(({ length }) => length > maxLength))
    return texts.map((text) => [{ text, className: "" }]);
  const lines: Piece[][] = [[]];
  for (const piece of highlight(grammars, texts.join("\n"), language)) {
    piece.text.split("\n").forEach((text, at) => {
      if (at > 0) lines.push([]);
      if (text) lines.at(-1)?.push({ text, className: piece.classes.at(-1) ?? "" });
    });
  }
  return lines;
}

const asChanged = ({ text, className }: Piece): Piece => ({ text, className: `${className} diff-code-edit` });
const tokenOf = ({ text, className }: Piece): TokenNode => ({
  type: className ? "piece" : "text",
  className,
  value: text,
});

function changesIn(file: FileDiff, at: number): Stretch[] {
  const [line, partner] = [at, partnersIn(file).get(at) ?? -1].map((index) => file.lines[index]);
  if (!line || !partner || line.text.length + partner.text.length > maxLength) return [];
  const [own, other] = [shownText(file, line), shownText(file, partner)];
  return line.sign === "-" ? changedWords(own, other, wordsOf)["-"] : changedWords(other, own, wordsOf)["+"];
}

export function tokensOf(file: FileDiff, indexes: readonly number[], grammars: HLJSApi | undefined): HunkTokens {
  const sideOf = (lacks: "+" | "-", numbered: "oldNumber" | "newNumber"): TokenNode[][] => {
    const own = indexes.filter((at) => file.lines[at]?.sign !== lacks);
    const lines = own.map((at) => file.lines[at] as PatchLine);
    const pieces = coloured(
      lines.map((line) => shownText(file, line)),
      file.path,
      grammars,
    );
    const byNumber: TokenNode[][] = [];
    own.forEach((at, row) => {
      const tokens = withMarks(pieces[row] ?? [], changesIn(file, at), asChanged).map(tokenOf);
      const next = file.lines[at + 1];
      if (next?.sign === "@" && !isHunkHeader(next))
        tokens.push({ type: "piece", className: "review-remark", value: "no line end" });
      byNumber[(lines[row] as PatchLine)[numbered] - 1] = tokens;
    });
    return byNumber;
  };
  return { old: sideOf("+", "oldNumber"), new: sideOf("-", "newNumber") };
}
