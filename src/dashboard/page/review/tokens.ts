/** Colours the lines of a block by their syntax, and marks the words that changed. */
import type { HLJSApi } from "highlight.js";
import { useEffect, useState } from "react";
import type { HunkTokens, TokenNode } from "react-diff-view";
import { printable } from "../../../base/text.ts";
import { changedWords, type Stretch } from "../../../proposal/changed-words.ts";
import { type FileDiff, isHunkHeader, type PatchLine } from "../../../proposal/file-diffs.ts";
import { partnersIn } from "../../../proposal/partners.ts";

interface Piece {
  value: string;
  className: string;
}

/** Longer lines, as in minified code, get neither colours nor marks. */
const maxLength = 2000;
const entities: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };
const mixesLineEnds = new WeakMap<FileDiff, boolean>();
let loaded: HLJSApi | undefined;

/** The diff is drawn at once, and again with colours when the grammars have come. */
export function useGrammars(): HLJSApi | undefined {
  const [grammars, setGrammars] = useState(loaded);
  useEffect(() => {
    if (loaded) return setGrammars(loaded);
    import("highlight.js/lib/common").then(
      (module) => {
        loaded = module.default;
        setGrammars(loaded);
      },
      () => {},
    );
  }, []);
  return grammars;
}

/** Characters that would not show, or would reorder the line, are spelled out. So are line ends, where they differ. */
export function shownText(file: FileDiff, { text }: PatchLine): string {
  if (!mixesLineEnds.has(file)) {
    const ends = file.lines.flatMap((line) => (line.sign === "@" ? [] : line.text.endsWith("\r")));
    mixesLineEnds.set(file, new Set(ends).size > 1);
  }
  return printable(text.replace(/\r$/, mixesLineEnds.get(file) ? "␍" : ""));
}

const wordsOf = (text: string): string[] =>
  text.match(/(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_])+|./gsu) ?? [];

function coloured(texts: readonly string[], path: string, grammars: HLJSApi | undefined): Piece[][] {
  const language = path.replace(/.*[./]/s, "");
  if (!grammars?.getLanguage(language) || texts.some(({ length }) => length > maxLength))
    return texts.map((value) => [{ value, className: "" }]);
  const html = grammars.highlight(texts.join("\n"), { language, ignoreIllegals: true }).value;
  const lines: Piece[][] = [[]];
  const open: string[] = [];
  for (const [token, className] of html.matchAll(/<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g)) {
    if (className !== undefined) open.push(className);
    else if (token === "</span>") open.pop();
    else if (token === "\n") lines.push([]);
    else {
      const value = token.replace(/&[#\w]+;/g, (entity) => entities[entity] ?? entity);
      lines.at(-1)?.push({ value, className: open.at(-1) ?? "" });
    }
  }
  return lines;
}

function marked(pieces: readonly Piece[], stretches: readonly Stretch[]): TokenNode[] {
  let start = 0;
  return pieces.flatMap(({ value, className }) => {
    const [from, to] = [start, start + value.length];
    start = to;
    const cuts = [from, ...stretches.flat().filter((cut) => cut > from && cut < to), to];
    return cuts.slice(0, -1).map((cut, at) => {
      const isChanged = stretches.some(([first, end]) => cut >= first && cut < end);
      const names = isChanged ? `${className} diff-code-edit` : className;
      return {
        type: names ? "piece" : "text",
        className: names,
        value: value.slice(cut - from, (cuts[at + 1] ?? to) - from),
      };
    });
  });
}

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
      const tokens = marked(pieces[row] ?? [], changesIn(file, at));
      const next = file.lines[at + 1];
      if (next?.sign === "@" && !isHunkHeader(next))
        tokens.push({ type: "piece", className: "review-remark", value: "no line end" });
      byNumber[(lines[row] as PatchLine)[numbered] - 1] = tokens;
    });
    return byNumber;
  };
  return { old: sideOf("+", "oldNumber"), new: sideOf("-", "newNumber") };
}
