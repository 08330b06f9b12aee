/** Which of Claude Code's tools each verb stands for. */
import { fitsPattern, type Rule } from "./rules.ts";

const toolsOfVerb = new Map(
  Object.entries({
    "bash-smart": ["Bash"],
    write: ["Edit", "Write"],
    replace: ["Edit", "MultiEdit"],
    patch: ["Edit", "MultiEdit"],
    search: ["Read", "Grep"],
    ls: ["Glob", "LS"],
    fetch: ["WebFetch"],
    "web-search": ["WebSearch"],
    delegate: ["Agent", "Task"],
    skill: ["Skill"],
    tasks: ["TodoWrite"],
    ask: ["AskUserQuestion"],
  }),
);

/** Claude Code writes the other characters of a server's or a tool's name as underscores. */
export const plainMcpName = (name: string): string => name.replace(/[^\w*-]/g, "_");
const mcpName = (name: string): string => plainMcpName(name).toLowerCase();

/** The rules that name the whole verb. `readsFiles` says that it is a built-in verb which only reads. */
export function rulesForVerb(rules: readonly Rule[], verb: string, readsFiles: boolean): Rule[] {
  // These only go on with what an earlier call began.
  if (["expand", "wait", "help", "finish"].includes(verb)) return [];
  const names = [verb, ...(toolsOfVerb.get(verb) ?? (readsFiles ? ["Read"] : []))];
  return rules.filter((rule) => rule.kind === "tool" && names.some((name) => fitsPattern(name, rule.pattern)));
}

/** The rules for a server's tool, or without `tool` those for all of its tools. */
export function rulesForMcp(rules: readonly Rule[], server: string, tool = ""): Rule[] {
  const names = [`mcp__${server.trim()}`, `mcp__${server.trim()}__${tool.trim()}`].map(mcpName);
  return rules.filter((rule) => rule.kind === "tool" && names.some((name) => fitsPattern(name, mcpName(rule.pattern))));
}

/** Claude Code's names for the agents that proffer has built in. */
const agentAliases = new Map([
  ["worker", "general-purpose"],
  ["planner", "plan"],
]);

/** The rules that name this agent or skill. */
export function rulesForName(rules: readonly Rule[], kind: "agent" | "skill", name: string): Rule[] {
  const names = [name, (kind === "agent" && agentAliases.get(name)) || name].map((one) => one.toLowerCase());
  const fits = (pattern: string): boolean =>
    names.some((one) => fitsPattern(one, pattern.replace(/ \*$/, "").toLowerCase()));
  return rules.filter((rule) => rule.kind === kind && "pattern" in rule && fits(rule.pattern));
}

export const denying = (rules: readonly Rule[]): Rule | undefined => rules.find(({ effect }) => effect === "deny");
