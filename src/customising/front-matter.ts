/**
 * Parses Markdown front matter. Much real front matter is invalid YAML (`description: Use when: …`), only top-level
 * strings and lists are needed, and a YAML library took 30 ms for 100 skills. So this reads just those values.
 */
import { badFile } from "../settings/bounded-files.ts";

export interface MarkdownDocument {
  /** Each top-level value as one line. A list is joined by commas. */
  fields: Record<string, string | undefined>;
  body: string;
}

/** In these fields, `#` and brackets are part of the text. */
const prose = ["description", "argument-hint"];

function unescaped(text: string): string {
  return text.replace(/\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5})|\n\s*|([nrt ])|(["\\/]))/gu, (...match) => {
    const [, byte, unit, point, space, plain = ""] = match;
    const hex = byte ?? unit ?? point;
    return hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : space ? " " : plain;
  });
}

function readValue(name: string, raw: string): string {
  const [, block, double, single] =
    /^(?:[|>][-+\d]*[ \t]*(?:#[^\n]*)?(\n.*|$)|"((?:[^"\\]|\\.)*)"\s*(?:#.*)?|'((?:[^']|'')*)'\s*(?:#.*)?)$/s.exec(
      raw,
    ) ?? [];
  const marked = block ?? (double && unescaped(double)) ?? single?.replaceAll("''", "'");
  if (marked !== undefined || prose.includes(name)) return marked ?? raw;
  const bare = raw.replace(/(^|\s)#.*/g, "").trim();
  const items = /^\[(.*)\]$/s.exec(bare)?.[1]?.split(",") ?? (/^-\s/.test(bare) ? bare.split(/^\s*-\s/m) : undefined);
  // An empty list becomes ",", to tell it apart from a missing field.
  return items
    ? items
        .map((item) => item.trim().replace(/^(["'])(.*)\1$/, "$2"))
        .filter(Boolean)
        .join(", ") || ","
    : bare;
}

export function parseDocument(path: string, text: string): MarkdownDocument {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (opening === undefined) return { fields: {}, body: text.trim() };
  const firstLine = opening.split("\n").length;
  const rest = text.slice(opening.length);
  const closing = /^---[ \t]*$/m.exec(rest);
  if (!closing) throw badFile(`${path}:${firstLine - 1}`, "the front matter has no closing ---");

  const entries: Array<{ name: string; raw: string }> = [];
  for (const [at, line] of rest.slice(0, closing.index).split("\n").entries()) {
    const [, name, raw = ""] = /^["']?(\w[\w.-]*)["']?[ \t]*:(.*)/s.exec(line) ?? [];
    const last = entries.at(-1);
    if (name) entries.push({ name: name.toLowerCase(), raw });
    else if (line.startsWith("#") || !line.trim()) continue;
    else if (last && /^[\s\]}-]/.test(line)) last.raw += `\n${line}`;
    else throw badFile(`${path}:${firstLine + at}`, "expected `name: value`, or an indented line that continues one");
  }
  const fields = entries.map(({ name, raw }) => [
    name,
    readValue(name, raw.trim()).replace(/\s+/g, " ").trim() || undefined,
  ]);
  return { fields: Object.fromEntries(fields), body: rest.slice(closing.index + closing[0].length).trim() };
}

/** What a document is for: its `description`, else its first line of prose, else its heading. */
export function descriptionOf({ fields, body }: MarkdownDocument): string {
  return fields.description ?? /^[^#\s].*/m.exec(body)?.[0] ?? /[^#\s].*/.exec(body)?.[0] ?? "";
}

/** Turns text into a name that is safe in a slash command and in a list. */
export function nameFrom(text: string): string {
  return text
    .replace(/[^\p{L}\p{M}\p{N}_.:]+/gu, "-")
    .replace(/^-|-$/g, "")
    .slice(0, 64)
    .toWellFormed();
}
