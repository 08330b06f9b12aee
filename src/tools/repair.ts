/** Repairs a malformed call that has only one possible meaning. Any other call is left for the tool to refuse. */
import { parseJson } from "../base/text.ts";
import { hostVerbs, type VerbSummary } from "./host-verbs.ts";
import { verbNamed } from "./verb-table.ts";

const wrappers = ["args", "argv", "arguments", "input", "parameters", "params", "proffer"];
/** By now the wire formats have replaced each character of a name, except letters, digits and dashes, with `_`. */
const ownName = /(^|[_-])proffer(_\d+|_+channel_\w*)?$/i;
const namespace = /^((functions?|tools?|default_api|proffer)[_-]+)+/i;

/** The built-in verb that a word stands for, in any case and with `_` for `-`. */
export function verbMeantBy(word: string): VerbSummary | undefined {
  const name = word.toLowerCase().replaceAll("_", "-");
  return verbNamed(name) ?? hostVerbs.find((verb) => verb.name === name);
}

/** A fractional number may have lost digits (version 1.10 becomes 1.1), so it is accepted only as a timeout. */
function wordOf(item: unknown, before: unknown): string | undefined {
  if (typeof item === "string") return item.toWellFormed();
  const isSeconds = typeof item === "number" && before === "--timeout";
  return isSeconds || Number.isSafeInteger(item) || typeof item === "boolean" ? String(item) : undefined;
}

/** Extracts the single list of words from an input, however it is wrapped or encoded. */
export function wordsIn(input: unknown, depth = 0): string[] | undefined {
  if (depth > 6 || !input) return undefined;
  if (typeof input === "string") return wordsIn(parseJson(input), depth + 1);
  if (Array.isArray(input)) {
    if (input.length === 1 && Array.isArray(input[0])) return wordsIn(input[0], depth + 1);
    const isMcpInput = (item: unknown, at: number): boolean => input[0] === "mcp" && at === 3 && item instanceof Object;
    const words = input.map((item, at) => (isMcpInput(item, at) ? JSON.stringify(item) : wordOf(item, input[at - 1])));
    return typeof input[0] === "string" && words.every((word) => word !== undefined) ? words : undefined;
  }
  const [only, ...others] = Object.entries(input).filter(([key, value]) => key !== "name" || value !== "proffer");
  return only && others.length === 0 && wrappers.includes(only[0]) ? wordsIn(only[1], depth + 1) : undefined;
}

/** Handles a call that uses the verb as the tool's name. If the first word repeats the verb, it may be an operand. */
function withVerb({ name, usage }: VerbSummary, words: string[]): string[] | undefined {
  if (words[0] !== name) return [name, ...words];
  if (usage.includes("…")) return undefined;
  const required = usage.replace(/\[.*?\]/g, "").match(/\b[A-Z]+\b/g)?.length ?? 0;
  return words.slice(1).filter((word) => !word.startsWith("--")).length >= required ? words : [name, ...words];
}

function argsOf(name: string, input: Record<string, unknown>): string[] | undefined {
  const words = wordsIn(input);
  const isOwn = ownName.test(name);
  // Instructions that were written for other agents name an MCP tool in this way.
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(isOwn ? (words?.[0] ?? "") : name) ?? [];
  if (server && tool) return ["mcp", server, tool, ...(isOwn && words ? words.slice(1) : [JSON.stringify(input)])];
  if (isOwn) return words?.[0] === "proffer" && verbMeantBy(words[1] ?? "") ? words.slice(1) : words;
  const verb = verbMeantBy(name.replace(namespace, ""));
  return verb && words && withVerb(verb, words);
}

/** Returns the repaired call. The original is never changed, because it is replayed as the model sent it. */
export function repaired<T extends { name: string; input: Record<string, unknown> }>(call: T): T {
  const args = argsOf(call.name, call.input);
  return args ? { ...call, name: "proffer", input: { args } } : call;
}
