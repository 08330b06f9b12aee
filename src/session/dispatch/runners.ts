/** The table from a verb to what runs it: the sandbox, the host itself, or an extension. */

import { resolve } from "node:path";
import type { Conversation } from "../../agent/conversation.ts";
import { finish } from "../../agent/finish.ts";
import { count } from "../../base/text.ts";
import { type AgentDefinition, worker } from "../../customising/agents.ts";
import { runSkillVerb } from "../../customising/skills.ts";
import { parseTasks } from "../../customising/tasks.ts";
import { ruleAgainstReading } from "../../permissions/paths.ts";
import { deniedBy, whatToDoInstead } from "../../permissions/rules.ts";
import type { VerbSummary } from "../../tools/host-verbs.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { PreparedFiles } from "../backends/backend.ts";
import type { Customisations } from "../customisations.ts";
import type { Reporter } from "../reporter.ts";
import type { Delegation } from "./delegation.ts";
import type { SubagentJobs } from "./subagent-jobs.ts";
import { wait } from "./wait.ts";

export interface RunnerContext {
  files: PreparedFiles;
  conversation: Conversation;
  customisations: Customisations;
  reporter: Reporter;
  /** Set if the calls are a subagent's. */
  definition?: AgentDefinition;
  /** Set where subagents can be started. */
  delegation?: Delegation;
  jobs?: SubagentJobs;
  /** Set in plan mode. */
  plans?: boolean;
}

interface RoutedCall {
  id: string;
  /** The verb, and then its arguments. */
  args: string[];
  signal: AbortSignal;
  inSandbox(): Promise<ToolResult>;
}

export interface Runner extends VerbSummary {
  run(call: RoutedCall): Promise<ToolResult> | ToolResult;
  /** Whether it keeps a long answer within the limit of a result. */
  pagesItself?: boolean;
}

type HostRunner = (args: string[], context: RunnerContext, call: RoutedCall) => ReturnType<Runner["run"]>;

const hostRunners: Record<string, HostRunner> = {
  finish: (_, { conversation, jobs }) => finish(conversation.messages, jobs?.open),
  help(names, { customisations, definition }) {
    const verbs = customisations.verbsOf(definition);
    const asked = verbs.filter(({ name }) => names.includes(name));
    const lines = (asked.length > 0 ? asked : verbs).map(({ usage, about, details }) =>
      [`${usage}: ${about}`, ...(asked.length > 0 && details ? [details] : [])].join("\n"),
    );
    return { text: lines.join("\n"), failed: false };
  },
  skill(args, { customisations }) {
    // The user may have invoked a skill that the model cannot load, and the model still needs that skill's files.
    const skills = args.length > 1 ? [...customisations.collection.skills.values()] : customisations.skills;
    const [name, file] = args;
    const folder = skills.find((one) => one.name === name)?.folder;
    const rule = folder && file && ruleAgainstReading(customisations.context.settings.rules, resolve(folder, file));
    if (rule) return { text: `${file} cannot be read: ${deniedBy(rule)}. ${whatToDoInstead}`, failed: true };
    return { text: runSkillVerb(args, skills, customisations.root), failed: false };
  },
  tasks(args, { reporter }) {
    const { tasks } = reporter.emit({ type: "tasks", tasks: parseTasks(reporter.redactor.data(args)) });
    const done = tasks.filter(({ status }) => status === "done");
    return { text: `${done.length} of ${count(tasks.length, "task")} done.`, failed: false };
  },
  remember(args, { customisations, reporter }) {
    const words = reporter.redactor.text(args.filter((arg) => arg !== "--user").join(" "));
    const { id, scope, text } = customisations.memory.add(args.includes("--user") ? "user" : "project", words);
    reporter.notify(`Remembered (${scope}): ${text} Undo: \`proffer memory remove ${id}\``);
    return { text: "Kept.", failed: false };
  },
  async ask(args, context, { signal }) {
    return (await import("./ask.ts")).ask(args, context, signal);
  },
  async mcp(args, context, { signal }) {
    return (await import("./mcp.ts")).mcp(args, context, signal);
  },
  async delegate(args, { customisations, delegation, jobs, plans }, { id, signal }) {
    if (!delegation || !jobs) return { text: "delegate is not available here.", failed: true };
    const { delegate } = await import("./delegate.ts");
    const { agents } = customisations.collection;
    const readers = [[worker.name, worker] as const, ...agents].map(
      ([name, agent]) => [name, { ...agent, readOnly: true }] as const,
    );
    return delegate(args, plans ? new Map(readers) : agents, { ...delegation, callId: id, signal }, jobs);
  },
  async "web-search"(args, { customisations: { searchService, context }, reporter }, { signal }) {
    if (!searchService) return { text: "web-search is not available here.", failed: true };
    return (await import("./web-search.ts")).webSearch(args, searchService, reporter, signal, context.gate);
  },
  wait(args, { customisations, definition, jobs }, { signal, inSandbox }) {
    const hasShell = customisations.verbsOf(definition).some(({ name }) => name === "bash-smart");
    return wait(args, jobs, { signal, ...(hasShell && { inSandbox }) });
  },
};

function runnerOf(verb: VerbSummary, context: RunnerContext): Runner {
  const { customisations, files } = context;
  const added = customisations.collection.extensions?.added.verbs.find(({ name }) => name === verb.name);
  const onHost = !added && Object.hasOwn(hostRunners, verb.name) && hostRunners[verb.name];
  if (onHost) return { ...verb, run: (call) => onHost(call.args.slice(1), context, call) };
  if (!added) return { ...verb, run: ({ inSandbox }) => inSandbox(), pagesItself: true };
  return {
    ...verb,
    run: ({ args, signal }) =>
      added.run(args.slice(1), {
        ...customisations.asking(signal),
        call: (...inner) =>
          files.tools.call({ args: inner }, { number: customisations.outputNumber(), signal, forProgram: true }),
      }),
  };
}

export function runnersFor(context: RunnerContext, verbs: readonly VerbSummary[]): Map<string, Runner> {
  return new Map(verbs.map((verb) => [verb.name, runnerOf(verb, context)]));
}
