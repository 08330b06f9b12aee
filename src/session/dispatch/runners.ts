/** The table from a verb to what runs it: the sandbox, the host itself, or an extension. */
import { count } from "../../base/text.ts";
import { runSkillVerb } from "../../customising/skills.ts";
import { parseTasks } from "../../customising/tasks.ts";
import type { VerbSummary } from "../../tools/host-verbs.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { PreparedFiles } from "../backends/backend.ts";
import type { Customisations } from "../customisations.ts";
import type { Reporter } from "../reporter.ts";
import type { Delegation } from "./subagent.ts";

export interface RunnerContext {
  files: PreparedFiles;
  customisations: Customisations;
  reporter: Reporter;
  /** Set where subagents can be started. */
  delegation?: Delegation;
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
  skill(args, { customisations }) {
    // The user may have invoked a skill that the model cannot load, and the model still needs that skill's files.
    const skills = args.length > 1 ? [...customisations.collection.skills.values()] : customisations.skills;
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
  async delegate(args, { customisations, delegation }, { id, signal }) {
    if (!delegation) return { text: "delegate is not available here.", failed: true };
    const { delegate } = await import("./delegate.ts");
    return delegate(args, customisations.collection.agents, { ...delegation, callId: id, signal });
  },
};

function runnerOf(verb: VerbSummary, context: RunnerContext): Runner {
  const { customisations, files } = context;
  const onHost = Object.hasOwn(hostRunners, verb.name) && hostRunners[verb.name];
  if (onHost) return { ...verb, run: (call) => onHost(call.args.slice(1), context, call) };
  const added = customisations.collection.extensions?.added.verbs.find(({ name }) => name === verb.name);
  if (!added) return { ...verb, run: ({ inSandbox }) => inSandbox(), pagesItself: true };
  return {
    ...verb,
    run: ({ args, signal }) =>
      added.run(args.slice(1), {
        ...customisations.asking(signal),
        call: (...inner) => files.tools.call({ args: inner }, { number: customisations.outputNumber(), signal }),
      }),
  };
}

export function runnersFor(context: RunnerContext, verbs: readonly VerbSummary[]): Map<string, Runner> {
  return new Map(verbs.map((verb) => [verb.name, runnerOf(verb, context)]));
}
