import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { type Audience, buildPrompt } from "../agent/prompt.ts";
import type { Env } from "../base/programs.ts";
import { count } from "../base/text.ts";
import { type AgentDefinition, agentsSection } from "../customising/agents.ts";
import { type Collection, collect } from "../customising/collection.ts";
import { commandsOf, expand, type OwnCommand } from "../customising/commands.ts";
import type { Asking } from "../customising/extension-api.ts";
import { Memory, memorySection } from "../customising/memory.ts";
import { type Skill, skillsSection } from "../customising/skills.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { accessOf, type Context } from "../settings/context.ts";
import { checkoutAround } from "../settings/trust.ts";
import { hostVerbs, type VerbSummary } from "../tools/host-verbs.ts";
import { verbsFor } from "../tools/verb-table.ts";
import type { RunResult } from "./events.ts";
import { Reporter } from "./reporter.ts";

interface Options {
  context: Context;
  mode: Exclude<Audience, "subagent">;
  reporter: Reporter;
  /** The user's checkout. */
  project: Pick<Repository, "root" | "subfolder" | "commonDir" | "project">;
  /** Puts an extension's question to the user. Without it, the answer is no. */
  confirm?(question: string, signal: AbortSignal): Promise<boolean>;
}

/** Outside git, the folder is its own project. */
export async function projectAround(cwd: string, env: Env): Promise<Options["project"]> {
  if (checkoutAround(cwd)) return openRepository(cwd, env);
  const root = realpathSync.native(cwd);
  return { root, subfolder: "", commonDir: root, project: basename(root) };
}

/** The user's and the project's instructions, skills, templates, memory, subagents and extensions. */
export class Customisations {
  readonly memory: Memory;
  collection!: Collection;
  #lastOutput = 2_000_000;

  private constructor(private readonly options: Options) {
    this.memory = new Memory(options.context.folders, options.project);
    options.reporter.watcher = (event) => event.type !== "result" && this.collection?.extensions?.hear({ ...event });
  }

  static async open(options: Options): Promise<Customisations> {
    const customisations = new Customisations(options);
    await customisations.reload();
    return customisations;
  }

  /** For a front end that has no session yet, and wants the prompt or the commands. It loads extensions. */
  static async preview(context: Context, mode: Options["mode"]): Promise<Customisations> {
    const project = await projectAround(context.cwd, context.env);
    return Customisations.open({ context, mode, project, reporter: new Reporter(context, () => {}) });
  }

  /** The top of the user's checkout. */
  get root(): string {
    return this.options.project.root;
  }

  /** Reads the files again, and says what there is now. */
  async reload(): Promise<string> {
    const { context, project, reporter } = this.options;
    this.collection = await collect({ folders: context.folders, ...project }, reporter.notify);
    const { instructions, skills, templates, agents, extensions } = this.collection;
    return [
      count(instructions.length, "instruction file"),
      count(skills.size, "skill"),
      count(templates.size, "template"),
      count(agents.size, "agent"),
      count(extensions?.paths.length ?? 0, "extension"),
    ].join(", ");
  }

  /** The skills that the model may load by itself. */
  get skills(): Skill[] {
    return [...this.collection.skills.values()].filter(({ manual }) => !manual);
  }

  /** The verbs of the session's own agent, or of a subagent. */
  verbsOf(agent?: AgentDefinition): VerbSummary[] {
    const { context, mode } = this.options;
    const { noNetwork, memory = mode === "interactive" || mode === "acp" } = context.settings;
    const offered: Record<string, boolean> = {
      fetch: !noNetwork,
      skill: this.skills.length > 0,
      tasks: !agent,
      remember: !agent && memory,
      delegate: !agent && mode !== "acp",
    };
    const access = agent?.readOnly ? "read-only" : accessOf(context.settings);
    const all = [...verbsFor(access), ...hostVerbs, ...(this.collection.extensions?.added.verbs ?? [])];
    // Without `expand`, a folded output would be a dead end.
    const wanted = agent?.verbs && [...agent.verbs, "expand"];
    return all.filter(({ name }) => offered[name] !== false && wanted?.includes(name) !== false);
  }

  systemOf(agent?: AgentDefinition): string {
    const { context, mode } = this.options;
    const { systemPrompt, appendSystemPrompt, language, memory } = context.settings;
    const verbs = this.verbsOf(agent);
    const has = (name: string): boolean => verbs.some((verb) => verb.name === name);
    return buildPrompt(agent ? "subagent" : mode, {
      verbs,
      replacement: agent ? undefined : systemPrompt,
      language: agent ? undefined : language,
      additions: [
        agent?.prompt,
        has("delegate") ? agentsSection([...this.collection.agents.values()]) : undefined,
        has("skill") ? skillsSection(this.skills) : undefined,
        ...this.collection.instructions.map(({ text }) => text),
        appendSystemPrompt,
        memory === false ? undefined : memorySection(this.memory.list()),
      ],
    });
  }

  get system(): string {
    return this.systemOf();
  }

  get commands(): OwnCommand[] {
    return commandsOf(this.collection, this.root);
  }

  asking(signal: AbortSignal): Asking {
    const { reporter, confirm = async () => false } = this.options;
    return { signal, confirm: (question) => confirm(reporter.redactor.text(String(question)), signal) };
  }

  expand(task: string, signal: AbortSignal): Promise<string | null> {
    return expand(task, this.commands, this.asking(signal));
  }

  /** A number for stored output that belongs to no call. It lies above those of the model's calls and proffer's commands. */
  outputNumber(): number {
    return ++this.#lastOutput;
  }

  /** Extensions hear of a result just before it goes out, since nothing may follow it. */
  async finish(result: RunResult): Promise<void> {
    const { extensions } = this.collection;
    extensions?.hear({ ...this.options.reporter.redactor.data(result) });
    await extensions?.listenersDone();
  }
}
