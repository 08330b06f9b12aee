/** Agent definitions: `agents/NAME.md` gives a subagent its model, prompt and verbs. */
import { basename } from "node:path";
import { oneLine, someOf } from "../base/text.ts";
import { badFile } from "../settings/bounded-files.ts";
import { verbsFor } from "../tools/verb-table.ts";
import { descriptionOf, type MarkdownDocument, nameFrom } from "./front-matter.ts";
import { listingOf } from "./listing.ts";

export interface AgentDefinition {
  name: string;
  about: string;
  prompt: string;
  /** The first of `models`. */
  model?: string;
  /** The model, then those to fall back on, as written: `sonnet` or `inherit` may be among them. Defaults to the parent's. */
  models?: string[];
  /** Defaults to all of the parent's verbs. */
  verbs?: readonly string[];
  /** The MCP tools that it may use, as `mcp__server` or `mcp__server__tool`. Defaults to all. */
  mcpTools?: readonly string[];
  /** The MCP tools that it may not use, whatever `mcpTools` says. */
  deniedMcpTools?: readonly string[];
  /** The skills whose text follows its prompt. */
  skills?: readonly string[];
  /** Limits the agent's turns. It cannot raise the run's own limit. */
  maxTurns?: number;
  /** If set, the agent's sandbox allows no writes. */
  readOnly: boolean;
  /** Its file, unless it is built in. */
  path?: string;
  /** Set if the file was written for Claude Code or Codex, whose models this gateway may not have. */
  isForOtherAgent?: boolean;
  remarks?: string[];
}

export const worker: AgentDefinition = { name: "worker", about: "any task", prompt: "", readOnly: false };

export const builtInAgents: readonly AgentDefinition[] = [
  worker,
  {
    name: "explore",
    about: "read-only research",
    prompt: "You only investigate. Answer the question with file:line for each claim, and say what you did not find.",
    readOnly: true,
  },
  {
    name: "planner",
    about: "plans a change without making it",
    prompt:
      "You plan a change and do not make it. Read the code that it touches, with its callers and tests, and look for " +
      "what can be reused. Answer with numbered steps in the order of the work. Each names its files and functions, " +
      "and how to check it. End with the risks, and the questions that the code cannot answer.",
    readOnly: true,
  },
  {
    name: "reviewer",
    about: "finds faults in a change without fixing them",
    prompt:
      "You review and do not fix. Unless the task names what to review, it is the change that `git status` and " +
      "`git diff HEAD` show. Read the code around it, and its callers. Look for wrong behaviour, lost data, security " +
      "holes, and missing or weakened tests. Report the gravest first, each with file:line, the input that shows it, " +
      "and a fix. Leave out matters of taste. If you find no fault, say so, and say what you checked.",
    readOnly: true,
  },
];

/** Maps the tool names in Claude Code's agent definitions to verbs. A tool without a counterpart grants nothing. */
const verbsOfTool = new Map([
  ["Read", ["read", "ls"]],
  ["NotebookRead", ["read"]],
  ["LS", ["ls"]],
  ["Glob", ["search", "ls"]],
  ["Grep", ["search"]],
  ["Bash", ["bash-smart"]],
  ["Write", ["write"]],
  ["Edit", ["replace", "patch"]],
  ["MultiEdit", ["replace", "patch"]],
  ["NotebookEdit", ["replace", "patch"]],
  ["WebFetch", ["fetch"]],
  ["WebSearch", ["web-search"]],
  ["Skill", ["skill"]],
]);

/** A name may be followed by a pattern in parentheses. */
const namesIn = (list = ""): string[] => list.match(/(?:\([^()]*\)|[^\s,])+/g) ?? [];
const isMcpTool = (tool: string): boolean => tool.startsWith("mcp__");

/** What the fields `tools` and `disallowedTools` allow. A tool that is limited by a pattern is not granted. */
function toolLimits(
  fields: MarkdownDocument["fields"],
  known: readonly string[],
): Pick<AgentDefinition, "verbs" | "mcpTools" | "deniedMcpTools" | "remarks"> {
  const only =
    fields.tools === undefined || /^(\*|all( tools)?)$/i.test(fields.tools) ? undefined : namesIn(fields.tools);
  const except = namesIn(fields.disallowedtools ?? fields["disallowed-tools"]);
  if (!only && except.length === 0) return {};
  const counterparts = (tool: string): string[] =>
    (verbsOfTool.get(tool) ?? [isMcpTool(tool) ? "mcp" : tool]).filter((verb) => known.includes(verb));
  const taken = except.flatMap((tool) => (isMcpTool(tool) ? [] : counterparts(tool.replace(/\(.*/, ""))));
  // Denying one way to edit denies them all, since `patch` can create a file and `write` can change one.
  const edits = verbsFor("full").flatMap(({ name, effect }) => (effect === "edits" ? name : []));
  if (taken.includes("write") && taken.includes("patch")) taken.push(...edits);
  const lost = only?.filter((tool) => counterparts(tool).length === 0) ?? [];
  return {
    verbs: [...new Set(only?.flatMap(counterparts) ?? known)].filter((verb) => !taken.includes(verb)),
    mcpTools: only?.some(isMcpTool) ? only.filter(isMcpTool) : undefined,
    deniedMcpTools: except.filter(isMcpTool),
    remarks: lost.length > 0 ? [`these tools have no counterpart: ${someOf(lost)}`] : [],
  };
}

/** Parses an agent definition. A name in `verbs` that is not `known` is an error, so a typo cannot lift the limit. */
export function agentFrom(path: string, document: MarkdownDocument, known: readonly string[]): AgentDefinition {
  const { fields, body } = document;
  const name = nameFrom(fields.name ?? basename(path).replace(/\.(md|toml)$/, ""));
  if (!name || !descriptionOf(document)) throw badFile(`${path}:1`, "an agent needs a name and a description");
  const limits: ReturnType<typeof toolLimits> =
    fields.verbs === undefined ? toolLimits(fields, known) : { verbs: namesIn(fields.verbs) };
  const { verbs, remarks = [] } = limits;
  const unknown = verbs?.find((verb) => !known.includes(verb));
  if (unknown) throw badFile(path, `there is no verb "${oneLine(unknown, 60)}"; there are ${known.join(", ")}`);
  const models = namesIn(fields.model);
  const harmless = ["skill", "fetch", "web-search", "help", ...verbsFor("read-only").map((verb) => verb.name)];
  const unused = ["mcpServers", "memory", "effort"].filter((field) => fields[field.toLowerCase()]);
  if (unused.length > 0) remarks.push(`without effect here: ${unused.join(", ")}`);
  const maxTurns = /^[1-9]\d*$/.test(fields.maxturns ?? "") ? Number(fields.maxturns) : undefined;
  if (fields.maxturns && !maxTurns) remarks.push("maxTurns is not a whole number above 0, and has no effect");
  if (fields.hooks) remarks.push(`its hooks do not run: ${fields.hooks}`);
  return {
    ...{ ...limits, name, path, remarks },
    about: oneLine(descriptionOf(document), 300),
    prompt: body,
    ...(models.some((model) => model !== "inherit") && { model: models[0], models }),
    skills: namesIn(fields.skills),
    maxTurns,
    readOnly: fields.permissionmode === "plan" || (verbs?.every((verb) => harmless.includes(verb)) ?? false),
  };
}

/** The built-in agents are named in the help of `delegate`, which keeps them out of the default prompt. */
export function agentsSection(agents: readonly AgentDefinition[]): string | undefined {
  const own = agents.filter((one) => !builtInAgents.includes(one));
  return own.length > 0 ? `More agents for delegate --agent:\n${listingOf(own)}` : undefined;
}
