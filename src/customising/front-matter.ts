/**
 * Parses Markdown front matter. Much real front matter is invalid YAML (`description: Use when: …`), so each top-level
 * entry goes to the YAML parser by itself, and one that is invalid counts as it is written. A value that is plain text
 * needs no parser, which saves loading it.
 */
import { badFile } from "../settings/bounded-files.ts";

export interface MarkdownDocument {
  /** Each top-level value as one line. A list, or the names in a mapping, are joined by commas. */
  fields: Record<string, string | undefined>;
  body: string;
}

/** In these fields, `#` and brackets are part of the text, which may run on without an indent. */
const prose = ["description", "when_to_use", "argument-hint"];
/** The examples in a description have lines that look like entries. */
const dialogue = /^(user|assistant|User|Assistant|Context|Examples?):/;
/** A mistyped `verbs` or `tools` line must be an error. If it were read as prose, the limit would silently be lost. */
const mistypedLimit = /^(verbs\s|(tools|disallowedTools)\s*(=|\[|\s[A-Z]))/;

/** An empty list becomes ",", to tell it apart from a missing field. */
const joined = (items: readonly string[]): string => items.filter(Boolean).join(", ") || ",";

function flattened(value: unknown): string {
  if (Array.isArray(value)) return joined(value.map(flattened));
  return typeof value === "object" && value ? joined(Object.keys(value)) : String(value ?? "");
}

/** Reads a value that is not valid YAML, such as a list of patterns that start with a star. */
function asWritten(raw: string): string {
  const bare = raw.replace(/(^|\s)#.*/g, "").trim();
  const list = /^\[(.*)\]$/s.exec(bare)?.[1];
  const items = list !== undefined ? itemsOf(list) : /^-\s/.test(bare) ? bare.split(/^[ \t]*-\s/m) : undefined;
  return items ? joined(items.map((item) => item.trim().replace(/^(["'])(.*)\1$/, "$2"))) : bare;
}

async function readValue(name: string, raw: string): Promise<string> {
  const text = raw.trim();
  const isProse = prose.includes(name);
  if (isProse ? !/^["'|>]/.test(text) : !/^["'|>[{&!]|[#\n]/.test(raw.replace(/^ +/, ""))) return text;
  if (/^"[^"\\]*"$|^'[^']*'$/.test(text)) return text.slice(1, -1);
  const { parse } = await import("yaml");
  try {
    const indented = raw.replaceAll("\n", "\n ");
    return flattened(parse(`value: ${indented}`, { schema: "failsafe", logLevel: "error", uniqueKeys: false }).value);
  } catch {
    return isProse ? text.replace(/^[|>][-+\d]*[ \t]*\n/, "") : asWritten(text);
  }
}

export async function parseDocument(path: string, text: string): Promise<MarkdownDocument> {
  const opening = /^\s*---[^\S\n]*\n/.exec(text)?.[0];
  if (opening === undefined) return { fields: {}, body: text.trim() };
  const firstLine = opening.split("\n").length;
  const rest = text.slice(opening.length);
  const closing = /^---[^\S\n]*$/m.exec(rest);
  if (!closing) throw badFile(`${path}:${firstLine - 1}`, "the front matter has no closing ---");

  const lines = rest.slice(0, closing.index).split("\n");
  const indent = /^[ \t]*/.exec(lines.find((line) => line.trim()) ?? "")?.[0] ?? "";
  const entries: Array<{ name: string; raw: string }> = [];
  for (const [at, whole] of lines.entries()) {
    const line = whole.startsWith(indent) ? whole.slice(indent.length) : whole;
    const [, name, raw = ""] = /^["']?(\w[\w.-]*)["']?[ \t]*:(.*)/s.exec(line) ?? [];
    const last = entries.at(-1);
    const inProse = last !== undefined && prose.includes(last.name);
    if (name && !(inProse && dialogue.test(line))) entries.push({ name: name.toLowerCase(), raw });
    else if (line.startsWith("#") || !line.trim()) continue;
    else if (last && (/^[\s\]}-]/.test(line) || (inProse && !mistypedLimit.test(line)))) last.raw += `\n${line}`;
    else throw badFile(`${path}:${firstLine + at}`, "expected `name: value`, or an indented line that continues one");
  }
  const fields: MarkdownDocument["fields"] = Object.create(null);
  for (const { name, raw } of entries) {
    const value = await readValue(name, raw);
    // Claude Code writes the line breaks of a description as a backslash and an n, without quotes.
    const unfolded = prose.includes(name) && !/^\s*["']/.test(raw) ? value.replace(/(\\n){2,}|\\n(?=<)/g, " ") : value;
    fields[name] = unfolded.replace(/\s+/g, " ").trim() || undefined;
  }
  return { fields, body: rest.slice(closing.index + closing[0].length).trim() };
}

/** Splits a field at its commas, apart from those in braces or parentheses. */
export function itemsOf(field = ""): string[] {
  return (field.match(/(?:\{[^{}]*\}|\([^()]*\)|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}

export const isTrue = (field = ""): boolean => /^(true|yes|on|1)$/i.test(field);
export const isFalse = (field = ""): boolean => /^(false|no|off|0)$/i.test(field);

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
