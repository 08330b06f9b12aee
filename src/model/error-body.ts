/** Finds the cause in the body of an error reply. Every vendor and proxy keeps it in another place. */
import { parseJson } from "../base/text.ts";

export interface ErrorBody {
  /** The text to show the user. It leaves out any echo of the request, whose words could be mistaken for the server's. */
  cause: string;
  /** The types and codes, the outermost first. */
  codes: string[];
  /** The field of the request that it blames. */
  param?: string;
}

const causeKeys = [
  "message",
  "Message",
  "msg",
  "error",
  "error_description",
  "errors",
  "detail",
  "details",
  "metadata",
  "raw",
];
const codeKeys = ["code", "type", "status", "error_code", "reason"];

const withoutMarkup = (text: string): string =>
  /<\/(html|head|body|title|h1|p|div|pre|Error)>|<!doctype/i.test(text)
    ? text.replace(/<(script|style)\b.*?(<\/\1>|$)/gis, " ").replace(/<[^<>]*>/g, " ")
    : text;

export function readErrorBody(body: string): ErrorBody {
  const causes = new Set<string>();
  const codes: string[] = [];
  let param: string | undefined;

  function visit(value: unknown, depth: number): void {
    if (depth > 12) return;
    if (typeof value === "string") {
      const nested = parseJson(value);
      const before = causes.size;
      if (typeof nested === "object" || typeof nested === "string") visit(nested, depth + 1);
      if (causes.size === before && value.trim()) causes.add(withoutMarkup(value).trim());
    } else if (Array.isArray(value)) {
      for (const one of value) visit(one, depth + 1);
    } else if (typeof value === "object" && value !== null) {
      const record = value as Record<string, unknown>;
      codes.push(...codeKeys.flatMap((key) => (/string|number/.test(typeof record[key]) ? String(record[key]) : [])));
      if (typeof record.param === "string") param ??= record.param;
      // This is how servers written in Python report an invalid field.
      if (Array.isArray(record.loc) && typeof record.msg === "string")
        causes.add(`${record.loc.join(".")}: ${record.msg}`);
      else for (const key of causeKeys) visit(record[key], depth + 1);
    }
  }

  visit(body, 0);
  return { cause: [...causes].join("; ") || "the reply gives no reason", codes, param };
}
