/** Permission rules, in Claude Code's syntax: `Tool` or `Tool(specifier)`. */
import { asText } from "../base/text.ts";
import { type Anchors, type PathPattern, patternsOf } from "./path-patterns.ts";

export type Effect = "deny" | "ask";

type Target =
  | { kind: "read" | "edit"; patterns: PathPattern[] }
  /** In `pattern`, a `*` stands for any text. */
  | { kind: "tool" | "command" | "domain" | "agent" | "skill"; pattern: string };

/** A rule that is in force. It is plain data, so that the tool process can be given it. */
export type Rule = Target & { effect: Effect; text: string; source: string };
export type PathRule = Extract<Rule, { patterns: unknown }>;

/** An entry of a list in the settings, whether or not it is in force. */
export interface ListedRule {
  list: Effect | "allow";
  text: string;
  /** The file that has it. */
  source: string;
  /** Why it does not count. */
  problem?: string;
  /** How far it is only advisory. */
  remark?: string;
  /** Set if the user may be relying on it, and so has to be told at the start of a run. */
  warns?: boolean;
}

export interface RuleSource {
  source: string;
  lists: Partial<Record<ListedRule["list"], readonly unknown[]>>;
  anchors: Anchors;
}

type Flaw = Pick<ListedRule, "problem" | "warns">;

const maxRuleLength = 1000;
/** The time that a path takes to match grows with the power of this number. */
const maxPathWildcards = 6;
const pathTools = new Map<string, "read" | "edit">([
  ["Read", "read"],
  ["Edit", "edit"],
  ["Write", "edit"],
  ["MultiEdit", "edit"],
]);
const wholeTools = ["Grep", "Glob", "LS", "WebSearch", "TodoWrite", "AskUserQuestion"];
const knownTools = [...pathTools.keys(), ...wholeTools, "Bash", "WebFetch", "Agent", "Task", "Skill"];
const parameter =
  /^(command|description|timeout|run_in_background|dangerouslyDisableSandbox|model|isolation)\s*:(?!\*$)/;

const flaw = (problem: string): Flaw => ({ problem, warns: true });

function split(text: string): [tool?: string, specifier?: string] {
  const [, tool, specifier] = /^([\w*.:-]+)\s*(?:\((.*)\))?$/s.exec(text) ?? [];
  return [tool, specifier?.trim()];
}

/** `later` are the entries that follow in the same list, where a path that starts with `!` makes an exception. */
function targetOf(text: string, later: readonly string[], anchors: Anchors): Target | Flaw {
  if (text.length > maxRuleLength) return flaw(`it is over ${maxRuleLength} characters long`);
  const [tool, specifier] = split(text);
  if (!tool) return flaw("it is not of the form Tool or Tool(specifier)");
  const meant = knownTools.find((known) => known.toLowerCase() === tool.toLowerCase());
  const isVerbOrGlob = /^[a-z]|\*/.test(tool);
  if (!specifier || specifier === "*") {
    if (knownTools.includes(tool) || isVerbOrGlob) return { kind: "tool", pattern: tool };
  } else if (meant === tool) {
    const kind = pathTools.get(tool);
    if (kind) return pathTarget(kind, specifier, later, anchors);
    if (parameter.test(specifier)) return flaw("proffer's verbs have no named parameters");
    const pattern = specifier.replace(/:\*$/, " *").replace(/\s+/g, " ");
    if (tool === "Bash") return { kind: "command", pattern };
    if (tool === "Skill") return { kind: "skill", pattern };
    if (tool === "Agent" || tool === "Task") return { kind: "agent", pattern };
    if (tool !== "WebFetch") return flaw(`${tool} takes no specifier; for a path, write Read(…)`);
    const domain = /^domain\s*:\s*([^\s/]+?)\.?$/.exec(specifier)?.[1];
    return domain ? { kind: "domain", pattern: domain.toLowerCase() } : flaw("write it as WebFetch(domain:HOST)");
  } else if (!meant && isVerbOrGlob) return flaw(`${tool} takes no specifier`);
  return meant ? flaw(`the tool is spelled ${meant}`) : { problem: `proffer has no tool like ${tool}` };
}

function pathTarget(kind: "read" | "edit", path: string, later: readonly string[], anchors: Anchors): Target | Flaw {
  const isUsable = (one: string): boolean => one.split(/\*+/).length <= maxPathWildcards + 1 && !/\p{Cc}/u.test(one);
  if (!isUsable(path)) return flaw(`a path takes at most ${maxPathWildcards} wildcards, and no control characters`);
  if (path.startsWith("!")) return { kind, patterns: [] };
  const exceptions = later
    .map(split)
    .flatMap(([tool = "", other]) => (pathTools.get(tool) === kind && other?.startsWith("!") ? other.slice(1) : []));
  return { kind, patterns: patternsOf(path, exceptions.filter(isUsable), anchors) };
}

function remarkOn({ kind }: Target, effect: Effect): string | undefined {
  if (kind === "command") return "advisory: it goes by the text of a command";
  if (kind === "domain") return "it holds for the verb fetch, and not for commands";
  if (kind !== "read" && kind !== "edit") return undefined;
  if (effect === "ask") return "advisory for commands";
  return kind === "read" ? "advisory for what git has stored, which a command can read" : undefined;
}

/** The lists of all sources add up. Nothing in one source lifts a rule of another. */
export function readRules(sources: readonly RuleSource[]): { rules: Rule[]; listed: ListedRule[] } {
  const rules: Rule[] = [];
  const listed: ListedRule[] = [];
  for (const effect of ["deny", "ask"] as const) {
    for (const { source, lists, anchors } of sources) {
      const texts = (lists[effect] ?? []).map((one) => asText(one).trim());
      const exceptions = texts.flatMap((text, at) => (text.includes("!") ? { text, at } : []));
      for (const [at, text] of texts.entries()) {
        const later = exceptions.flatMap((one) => (one.at > at ? one.text : []));
        const target = targetOf(text, later, anchors);
        if ("kind" in target) rules.push({ effect, text, source, ...target });
        listed.push({
          list: effect,
          text,
          source,
          ...("kind" in target ? { remark: remarkOn(target, effect) } : target),
        });
      }
    }
  }
  const problem = "it is not needed, since proffer allows all that no rule denies or asks about";
  for (const { source, lists } of sources)
    for (const text of lists.allow ?? []) listed.push({ list: "allow", text: asText(text), source, problem });
  return { rules, listed };
}

/** Whether the whole text fits a pattern in which `*` stands for any text. It never backtracks. */
export function fitsPattern(text: string, pattern: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A leading `*.` stands for any subdomains, and any other `*` for a part of one label. */
export function isForHost(rule: Rule, hostname: string): boolean {
  if (rule.kind !== "domain") return false;
  const wanted = rule.pattern.split(".");
  const labels = hostname.replace(/\.$/, "").split(".");
  const fits = wanted[0] === "*" ? labels.length >= wanted.length : labels.length === wanted.length;
  return fits && labels.slice(-wanted.length).every((label, at) => fitsPattern(label, wanted[at] ?? ""));
}

export const deniedReason = "a permission rule denies it";
export const deniedBy = ({ text }: Rule): string => `the user's permission rule ${text} denies it`;
export const whatToDoInstead = "Do not try it in another way. Go on without it, and say so in your report.";
