/** Fills in the placeholders of a template, by proffer's rules, Claude Code's or Codex's. Arguments are not expanded again. */
import { ProfferError } from "../base/errors.ts";
import type { MarkdownDocument } from "./front-matter.ts";

/** Quotes keep words together only where they enclose them, so that an apostrophe is just a letter. */
const word = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g;
const placeholder = /\$(ARGUMENTS\b|[1-9](?![.,]?\d))/g;

/** Numbered arguments end at a blank line, where piped input begins. */
const wordsIn = (typed: string): RegExpExecArray[] => [...(typed.split(/\n\r?\n/, 1)[0] ?? "").matchAll(word)];
const unquoted = ([whole = "", double, single]: readonly string[] = []): string => double ?? single ?? whole;

/** proffer's rules: `$1` is the first word. Text that no placeholder uses is appended, so that none of the input is lost. */
export function fillIn(body: string, typed: string): string {
  const names = [...body.matchAll(placeholder)].map(([, name]) => name);
  const highest = Math.max(0, ...names.map(Number).filter(Boolean));
  const words = wordsIn(typed).slice(0, highest);
  const last = words.at(-1);
  const rest = names.includes("ARGUMENTS") ? "" : typed.slice(last ? last.index + last[0].length : 0).trim();
  const filled = body.replace(placeholder, (_, name: string) =>
    name === "ARGUMENTS" ? typed : unquoted(words[Number(name) - 1]),
  );
  return [filled, rest].filter(Boolean).join("\n\n");
}

/**
 * Claude Code's rules: `$0` is the first word, `names` are further names of the words, and a numbered placeholder
 * without a word stays. Unless the placeholders take all that was typed, it is appended.
 */
export function fillInAsClaude(body: string, typed: string, names: readonly string[]): string {
  const matches = wordsIn(typed);
  const used = new Set<number>();
  let takesAll = false;
  const pattern = /(\\{0,2})\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?!\w)|([A-Za-z_]\w*))/g;
  const filled = body.replace(pattern, (whole, slashes: string, index?: string, short?: string, name?: string) => {
    if (name && name !== "ARGUMENTS" && !names.includes(name)) return whole;
    if (slashes.length === 1) return whole.slice(1);
    takesAll ||= name === "ARGUMENTS";
    if (name === "ARGUMENTS") return slashes + typed;
    const at = name ? names.indexOf(name) : Number(index ?? short);
    if (!matches[at]) return name ? slashes : whole;
    used.add(at);
    return slashes + unquoted(matches[at]);
  });
  const isTaken = takesAll || (used.size === matches.length && !/\n\r?\n/.test(typed));
  return isTaken ? filled : `${filled}\n\nARGUMENTS: ${typed}`;
}

/** Codex's rules: `$1` is the first word, `$FILE` is given as `FILE=VALUE`, and `$$` is a dollar sign. */
export function fillInAsCodex(body: string, typed: string, command: string): string {
  const pattern = /\$(\$|[A-Z][A-Z\d_]*)/g;
  const names = [...body.matchAll(pattern)].flatMap(([, name = ""]) => (/^(\$|ARGUMENTS)$/.test(name) ? [] : name));
  // A file that was read holds no NUL, so it can stand for the dollar signs meanwhile.
  if (names.length === 0) return fillIn(body.replaceAll("$$", "\0"), typed).replaceAll("\0", "$");
  const values = new Map([
    ["$", "$"],
    ["ARGUMENTS", typed],
  ]);
  const rest = typed.replace(/(?<!\S)(\w+)=(?:"([^"]*)"|'([^']*)'|(\S*))/g, (whole, name, double, single, bare) => {
    if (!names.includes(name) || values.has(name)) return whole;
    values.set(name, double ?? single ?? bare);
    return "";
  });
  const missing = [...new Set(names)].filter((name) => !values.has(name));
  if (missing.length > 0) {
    const example = [...new Set(names)].map((name) => `${name}="…"`).join(" ");
    throw new ProfferError("usage", `/${command} needs ${missing.join(", ")}.`, `Type /${command} ${example}`);
  }
  return [body.replace(pattern, (_, name: string) => values.get(name) ?? ""), rest.trim()].filter(Boolean).join("\n\n");
}

const inlineCommand = /(^|\s)!`[^`\n]+`|^```!/m;

/**
 * Fills in Claude Code's variables. `folder` is that of the file. Claude Code runs a file's inline commands on the
 * host. Here the model is asked to, so that the sandbox and the user's permissions hold for them.
 */
export function withClaudeVariables(body: string, folder: string): string {
  const text = body.replace(/\$\{CLAUDE_(SKILL|PROJECT)_DIR\}/g, (_, which) => (which === "SKILL" ? folder : "."));
  if (!inlineCommand.test(text)) return text;
  return `${text}\n\nFirst run each command above that is marked with "!". The text means its output in that place.`;
}

/** Lists the features of a Claude Code command or skill that behave differently here. */
export function remarksOn({ fields, body }: MarkdownDocument): string[] {
  const unused = ["model", "allowed-tools", "disallowed-tools", "context", "paths"].filter((name) => fields[name]);
  return [
    ...(unused.length > 0 ? [`without effect here: ${unused.join(", ")}`] : []),
    ...(fields.hooks ? [`its hooks do not run: ${fields.hooks}`] : []),
    ...(inlineCommand.test(body) ? ["the model is asked to run its inline commands"] : []),
  ];
}
