/** Renders Markdown as rows for a terminal. */
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { looseDiff } from "../../presentation/short-diff.ts";
import type { Role } from "../theme.ts";
import { diffRows } from "./diff.ts";
import type { Highlighter } from "./highlight.ts";
import { asBlock, hanging, type Line, linesOf, padded, paragraph, type Span, span, widthOf, wrap } from "./line.ts";
import { wrapCode } from "./wrap-code.ts";

/** Text past these limits is shown as it is, because parsing it could hold up the keys. */
const limit = { inline: 3000, step: 16_000, nesting: /^([ \t]*(>|([-*+]|\d+[.)])[ \t])){16}/m };

function inline(tokens: readonly Token[], role: Role): Span[] {
  return (tokens as MarkedToken[]).flatMap((token): Span[] => {
    switch (token.type) {
      case "strong":
        return inline(token.tokens, role === "heading" ? role : "strong");
      case "em":
        return inline(token.tokens, role === "text" ? "emphasis" : role);
      case "codespan":
        return [{ text: token.text, role: "code" }];
      case "link":
        // The address is always shown, so that a link cannot hide where it leads.
        if (token.href.endsWith(token.text) && token.raw === token.text) return [{ text: token.text, role: "link" }];
        return [...inline(token.tokens, "link"), { text: ` (${token.href})`, role: "muted" }];
      case "br":
        return [{ text: "\n", role }];
      case "escape":
        return [{ text: token.text, role }];
      default:
        return [{ text: token.raw, role }];
    }
  });
}

function styled(text: string, role: Role): Line[] {
  return linesOf(text.length > limit.inline ? [{ text, role }] : inline(Lexer.lexInline(text), role));
}

function table({ header, rows }: Tokens.Table, width: number): Line[] {
  const cells = [header, ...rows].map((row, at) => row.map(({ text }) => styled(text, at ? "text" : "strong").flat()));
  const widths = header.map((_, column) => Math.max(2, ...cells.map((row) => widthOf(row[column] ?? []))));
  const room = width - 2 * (widths.length - 1);
  const fair = Math.floor(room / widths.length);
  if (fair < 4)
    return cells.flatMap((row) =>
      wrap(
        row.flatMap((cell) => [...cell, span(" | ", "border")]),
        width,
      ),
    );
  const wide = widths.filter((one) => one > fair);
  const share = Math.floor(widths.reduce((left, one) => (one > fair ? left : left - one), room) / (wide.length || 1));
  const fitted = widths.map((one) => (one > fair ? Math.min(one, share) : one));
  const drawn = cells.map((row) => {
    const columns = fitted.map((cellWidth, column) => wrap(row[column] ?? [], cellWidth));
    return Array.from({ length: Math.max(...columns.map(({ length }) => length)) }, (_, at) =>
      columns.flatMap((cell, column) =>
        padded(cell[at] ?? [], (fitted[column] ?? 0) + (column < fitted.length - 1 ? 2 : 0)),
      ),
    );
  });
  return drawn.toSpliced(1, 0, [[span(fitted.map((one) => "─".repeat(one)).join("  "), "border")]]).flat();
}

function block(token: MarkedToken, width: number, code: Highlighter): Line[] {
  switch (token.type) {
    case "space":
    case "checkbox":
      return [];
    case "heading":
    case "paragraph":
    case "text":
      return styled(token.text, token.type === "heading" ? "heading" : "text").flatMap((line) => wrap(line, width));
    case "code": {
      const [language = "", ...more] = (token.lang ?? "").split(/\s+/);
      const caption = more.length > 0 || token.text === "" ? paragraph(token.lang ?? "", "muted", width) : [];
      if (language === "diff") return [...caption, ...looseDiff(token.text).flatMap((line) => diffRows(line, width))];
      const lines = token.text === "" ? [] : code.lines(token.text, language);
      const rows = lines.flatMap((line) => wrapCode(line, width));
      return [...caption, ...asBlock(rows, width)];
    }
    case "blockquote":
      return blocks(token.tokens, width - 2, code, true).map((row) => [span("> ", "muted"), ...row]);
    case "list":
      return token.items.flatMap((item, at) => {
        const bullet = token.ordered ? `${Number(token.start) + at}. ` : "• ";
        const mark = item.task ? `${bullet}[${item.checked ? "x" : " "}] ` : bullet;
        const rows = blocks(item.tokens, width - mark.length, code, false);
        return hanging(span(mark, "muted"), rows.length > 0 ? rows : [[]]);
      });
    case "table":
      return table(token, width);
    case "hr":
      return [[span("─".repeat(Math.max(0, Math.min(width, 40))), "border")]];
    default:
      return paragraph(token.raw.trimEnd(), "text", width);
  }
}

const joined = (first: Line[], second: Line[]): Line[] =>
  first.concat(first.length && second.length ? [[]] : [], second);

function blocks(tokens: readonly Token[], width: number, code: Highlighter, spaced: boolean): Line[] {
  const parts = (tokens as MarkedToken[]).map((token) => block(token, width, code)).filter(({ length }) => length > 0);
  return parts.flatMap((rows, at) => (spaced && at > 0 ? [[], ...rows] : rows));
}

/** Draws a text that only grows. Blocks that can no longer change are parsed once, so a long answer streams evenly. */
export class Markdown {
  #settled = 0;
  #rows: Line[] = [];

  constructor(
    private readonly width: number,
    private readonly code: Highlighter,
  ) {}

  rowsOf(text: string): Line[] {
    for (let size = limit.step; ; ) {
      const source = text.slice(this.#settled, this.#settled + size);
      const isTail = this.#settled + size >= text.length;
      const tokens = new Lexer().blockTokens(limit.nesting.test(source) ? "" : source.replaceAll("\r", ""));
      // More text can still join the last block to the one before it.
      const firstOpen = tokens.flatMap(({ type }, at) => (type === "space" ? [] : at)).at(-2) ?? 0;
      const closed = tokens.slice(0, firstOpen);
      const raw = closed.map((token) => token.raw).join("");
      if (raw && source.startsWith(raw)) {
        this.#rows = joined(this.#rows, blocks(closed, this.width, this.code, true));
        this.#settled += raw.length;
        size = limit.step;
      } else if (tokens.length > 0 && isTail) return joined(this.#rows, blocks(tokens, this.width, this.code, true));
      else if (tokens.length > 0 && size === limit.step) size *= 4;
      else return joined(this.#rows, source.trim() ? paragraph(text.slice(this.#settled), "text", this.width) : []);
    }
  }
}
