/** Agent definitions: `agents/NAME.md` gives a subagent its model, prompt and verbs. */
import { basename } from "node:path";
import { oneLine } from "../base/text.ts";
import { badFile } from "../settings/bounded-files.ts";
import { verbsFor } from "../tools/verb-table.ts";
import { descriptionOf, type MarkdownDocument, nameFrom } from "./front-matter.ts";

export interface AgentDefinition {
  name: string;
  about: string;
  prompt: string;
  /** Defaults to the parent's model. */
  model?: string;
  /** Defaults to all of the parent's verbs. */
  verbs?: readonly string[];
  /** If set, the agent's sandbox allows no writes. */
  readOnly: boolean;
}

export const worker: AgentDefinition = { name: "worker", about: "any task", prompt: "", readOnly: false };
export const explorer: AgentDefinition = {
  name: "explore",
  about: "read-only research",
  prompt: "You only investigate. Answer the question with file:line for each claim, and say what you did not find.",
  readOnly: true,
};

/** Maps the tool names in Claude Code's agent definitions to verbs. A tool without a counterpart grants nothing. */
const verbsOfTool = new Map([
  ["Read", ["read", "ls"]],
  ["Glob", ["search", "ls"]],
  ["Grep", ["search"]],
  ["Bash", ["bash-smart"]],
  ["Write", ["write"]],
  ["Edit", ["replace", "patch"]],
  ["WebFetch", ["fetch"]],
]);

const namesIn = (list: string): string[] => list.split(/[\s,]+/).filter(Boolean);

/** Parses an agent definition. A name in `verbs` that is not `known` is an error, so a typo cannot lift the limit. */
export function agentFrom(path: string, document: MarkdownDocument, known: readonly string[]): AgentDefinition {
  const { fields, body } = document;
  const name = nameFrom(fields.name ?? basename(path, ".md"));
  if (!name || !descriptionOf(document)) throw badFile(`${path}:1`, "an agent needs a name and a description");
  const counterparts = (tool: string): string[] => verbsOfTool.get(tool) ?? known.filter((verb) => verb === tool);
  const verbs =
    fields.verbs !== undefined
      ? namesIn(fields.verbs)
      : fields.tools !== undefined
        ? namesIn(fields.tools).flatMap(counterparts)
        : undefined;
  const unknown = verbs?.find((verb) => !known.includes(verb));
  if (unknown) throw badFile(path, `there is no verb "${oneLine(unknown, 60)}"; there are ${known.join(", ")}`);
  const harmless = ["skill", "fetch", ...verbsFor("read-only").map((verb) => verb.name)];
  return {
    name,
    about: oneLine(descriptionOf(document), 300),
    prompt: body,
    model: fields.model === "inherit" ? undefined : fields.model,
    verbs,
    readOnly: verbs?.every((verb) => harmless.includes(verb)) ?? false,
  };
}

export function agentsSection(agents: readonly AgentDefinition[]): string | undefined {
  const lines = agents
    .filter((one) => one !== worker && one !== explorer)
    .map(({ name, about }) => `- ${name}: ${about}`);
  return lines.length > 0 ? `More agents for delegate --agent:\n${lines.join("\n")}` : undefined;
}
