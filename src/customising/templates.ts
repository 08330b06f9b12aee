/** Prompt templates: `prompts/NAME.md`, used as `/NAME ARGS`. */
import { basename } from "node:path";
import { oneLine } from "../base/text.ts";
import { badFile } from "../settings/bounded-files.ts";
import { descriptionOf, type MarkdownDocument, nameFrom } from "./front-matter.ts";

export interface Template {
  name: string;
  about: string;
  body: string;
}

export function templateFrom(path: string, document: MarkdownDocument): Template {
  if (!document.body) throw badFile(`${path}:1`, "the template is empty");
  const about = [document.fields["argument-hint"], descriptionOf(document)].filter(Boolean).join(" ");
  return { name: nameFrom(basename(path, ".md")), about: oneLine(about, 200), body: document.body };
}

/** Quotes keep words together only where they enclose them, so that an apostrophe is just a letter. */
const word = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;
const placeholder = /\$(ARGUMENTS\b|[1-9](?![.,]?\d))/g;

/**
 * Fills in a template. Arguments are inserted as typed and are not expanded again. Numbered arguments end at a blank
 * line, where piped input begins. Text that no placeholder uses is appended, so that none of the input is lost.
 */
export function fillIn(body: string, typed: string): string {
  const names = [...body.matchAll(placeholder)].map(([, name]) => name);
  const highest = Math.max(0, ...names.map(Number).filter(Boolean));
  const words = [...(typed.split(/\n\r?\n/, 1)[0] ?? "").matchAll(word)].slice(0, highest);
  const last = words.at(-1);
  const rest = names.includes("ARGUMENTS") ? "" : typed.slice(last ? last.index + last[0].length : 0).trim();
  const filled = body.replace(placeholder, (_, name: string) => {
    const [whole = "", double, single] = words[Number(name) - 1] ?? [];
    return name === "ARGUMENTS" ? typed : (double ?? single ?? whole);
  });
  return [filled, rest].filter(Boolean).join("\n\n");
}
