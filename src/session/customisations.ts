import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { type Audience, buildPrompt } from "../agent/prompt.ts";
import type { Env } from "../base/programs.ts";
import { count } from "../base/text.ts";
import { type AgentDefinition, agentsSection } from "../customising/agents.ts";
import { extensionsFor, type RunExtensions } from "../customising/chosen-extensions.ts";
import { type Collection, collect } from "../customising/collection.ts";
import { commandsOf, expand, type OwnCommand } from "../customising/commands.ts";
import type { Asking, Compaction, CompactionAdvice } from "../customising/extension-api.ts";
import { Memory, memorySection } from "../customising/memory.ts";
import { type Skill, skillsSection } from "../customising/skills.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { type FoundServers, findServers } from "../mcp-client/discovery.ts";
import { isNamedBy, type Server, serversSection } from "../mcp-client/server.ts";
import { pathRules } from "../permissions/paths.ts";
import type { Rule } from "../permissions/rules.ts";
import { denying, rulesForMcp, rulesForName, rulesForVerb } from "../permissions/tools.ts";
import { withProviders } from "../settings/added-providers.ts";
import { accessOf, type Context } from "../settings/context.ts";
import { checkoutAround } from "../settings/trust.ts";
import { type SearchService, searchServiceOf } from "../settings/web-search.ts";
import { hostVerbs, type VerbSummary, waitVerb } from "../tools/host-verbs.ts";
import { verbNamed, verbsFor } from "../tools/verb-table.ts";
import { askingOf } from "./asking.ts";
import { isChosen, refuseUnknownVerbs } from "./chosen-verbs.ts";
import type { RunResult } from "./events.ts";
import type { Questions } from "./questions.ts";
import { Reporter } from "./reporter.ts";

interface Options {
  /** With `runsCommand`, as for `proffer exec`, no customisation is read. */
  context: Context & { runsCommand?: boolean };
  mode: Exclude<Audience, "subagent">;
  reporter: Reporter;
  /** The user's checkout. */
  project: Pick<Repository, "root" | "subfolder" | "commonDir" | "project">;
  /** Puts an extension's questions to the user. Without it, nobody answers. */
  questions?: Questions;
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
  mcp!: FoundServers;
  /** Whether somebody could answer questions when the prompt began. It is fixed for a prompt, like the list of verbs. */
  isAttended: boolean;
  #lastOutput = 2_000_000;

  private constructor(private readonly options: Options) {
    this.isAttended = options.mode === "interactive" || options.mode === "acp";
    this.memory = new Memory(options.context.folders, options.project);
    options.reporter.watcher = (event) => event.type !== "result" && this.collection?.extensions?.hear({ ...event });
  }

  static async open(options: Options): Promise<Customisations> {
    const customisations = new Customisations(options);
    if (options.context.runsCommand) return customisations;
    await customisations.reload();
    try {
      refuseUnknownVerbs(options.context.settings.verbs, customisations.collection.extensions?.added.verbs);
    } catch (error) {
      await customisations.closeExtensions();
      throw error;
    }
    return customisations;
  }

  /** Loads the customisations, extensions included, for a front end that has no session yet. */
  static async preview(context: Context, mode: Options["mode"]): Promise<Customisations> {
    const project = await projectAround(context.cwd, context.env);
    return Customisations.open({ context, mode, project, reporter: new Reporter(context, () => {}) });
  }

  /** Returns the context for using the gateway without a session. It loads extensions only if one supplies it. */
  static async gatewayContext(context: Context): Promise<Context> {
    if (!context.settings.awaitsProvider) return context;
    return (await Customisations.preview(context, "one-shot")).withProviders(context);
  }

  get context(): Context {
    return this.options.context;
  }

  get questions(): Questions | undefined {
    return this.options.questions;
  }

  /** The top of the user's checkout. */
  get root(): string {
    return this.options.project.root;
  }

  /** Reads the files again, and returns a summary such as "2 instruction files, 1 skill, …". */
  async reload(): Promise<string> {
    const { context, project, reporter } = this.options;
    const forRun: RunExtensions = {
      ...extensionsFor(context, reporter.notify),
      status: (extension, text) => void reporter.emit({ type: "status_line", extension, text }),
    };
    await this.closeExtensions();
    this.collection = await collect({ ...context, ...project, forRun }, reporter.notify);
    this.mcp = await findServers(context, project.root);
    this.mcp.notices.forEach(reporter.notify);
    const { instructions, skills, templates, agents, extensions } = this.collection;
    return [
      count(instructions.atStart.length, "instruction file"),
      count(skills.size, "skill"),
      count(templates.size, "template"),
      count(agents.size, "agent"),
      count(extensions?.paths.length ?? 0, "extension"),
    ].join(", ");
  }

  /** Lets the extensions clean up. It never rejects. */
  async closeExtensions(): Promise<void> {
    await this.collection?.extensions?.close();
  }

  /** `context` with the providers that extensions have registered. */
  withProviders(context: Context): Context {
    return withProviders(context, Object.fromEntries(this.collection.extensions?.added.providers ?? []));
  }

  /** Lets extensions take part in a summary. */
  readonly adviseOnSummary = (dropped: Compaction, signal: AbortSignal): Promise<CompactionAdvice> | undefined =>
    this.collection.extensions?.beforeCompaction(dropped, this.asking(signal));

  /** Whether an extension may refuse calls, or change what the model sees of them. */
  get hasGates(): boolean {
    const { gates = [], resultChanges = [] } = this.collection.extensions?.added ?? {};
    return gates.length + resultChanges.length > 0;
  }

  /** Undefined where `web-search` is not offered. */
  get searchService(): SearchService | undefined {
    return searchServiceOf(this.options.context.settings, this.options.context.env);
  }

  /** Whether a gate or a rule may stop the reading of a file that the snapshot has. */
  get guardsReading(): boolean {
    const { rules } = this.context.settings;
    return this.hasGates || pathRules(rules, "read", "ask").length > 0 || this.rulesForVerb("read").length > 0;
  }

  /** Whether an extension has added this verb. */
  isAdded(name: string): boolean {
    return this.collection.extensions?.added.verbs.some((verb) => verb.name === name) === true;
  }

  /** The permission rules that name the whole verb. */
  rulesForVerb(name: string): Rule[] {
    return rulesForVerb(this.context.settings.rules, name, verbNamed(name)?.effect === "reads");
  }

  #isDenied(kind: "agent" | "skill", name: string): boolean {
    return denying(rulesForName(this.context.settings.rules, kind, name)) !== undefined;
  }

  /** The skills that the model may load by itself. */
  get skills(): Skill[] {
    return [...this.collection.skills.values()].filter(({ manual, name }) => !manual && !this.#isDenied("skill", name));
  }

  /** The MCP servers of the session's own agent, or of a subagent. */
  serversOf(agent?: AgentDefinition): Server[] {
    return this.mcp.servers
      .filter(({ name }) => !agent?.mcpTools || isNamedBy(agent.mcpTools, name))
      .filter(({ name }) => !denying(rulesForMcp(this.context.settings.rules, name)));
  }

  /** The verbs of the session's own agent, or of a subagent. */
  verbsOf(agent?: AgentDefinition): VerbSummary[] {
    const { context, mode } = this.options;
    const { noNetwork, memory = mode === "interactive" || mode === "acp" } = context.settings;
    const offered: Record<string, boolean> = {
      fetch: !noNetwork,
      "web-search": this.searchService !== undefined,
      skill: this.skills.length > 0,
      mcp: this.serversOf(agent).length > 0,
      tasks: !agent,
      ask: !agent && this.isAttended,
      // `finish` sends the report before the results are in, which would mislead someone who is watching.
      finish: !agent && mode === "one-shot" && accessOf(context.settings) === "full",
      remember: !agent && memory,
      delegate: !agent && mode !== "acp",
    };
    const access = agent?.readOnly ? "read-only" : accessOf(context.settings);
    const added = this.collection.extensions?.added.verbs.map((verb) => ({ ...verb, listed: true })) ?? [];
    const delegates = offered.delegate && !this.isLeftOut("delegate");
    const inSandbox = verbsFor(access).filter(({ name }) => name !== "wait" || !delegates);
    const builtIn = [...inSandbox, ...hostVerbs, ...(delegates ? [waitVerb] : [])].filter(
      ({ name }) => offered[name] !== false && !added.some((verb) => verb.name === name),
    );
    // Without a shell, the model cannot do without these.
    const all = [...builtIn, ...added].map((verb) =>
      access !== "full" && ["ls", "git"].includes(verb.name) ? { ...verb, listed: true } : verb,
    );
    return all.filter(
      ({ name }) => isChosen(name, agent?.verbs) && !this.isLeftOut(name) && !denying(this.rulesForVerb(name)),
    );
  }

  /** Whether `--verbs` takes this verb away. */
  isLeftOut(name: string): boolean {
    return !isChosen(name, this.options.context.settings.verbs);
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
        has("delegate")
          ? agentsSection([...this.collection.agents.values()].filter(({ name }) => !this.#isDenied("agent", name)))
          : undefined,
        has("mcp") ? serversSection(this.serversOf(agent)) : undefined,
        has("skill") ? skillsSection(this.skills) : undefined,
        ...this.collection.instructions.atStart.map(({ text }) => text),
        appendSystemPrompt,
        this.collection.claudeMemory,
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
    return askingOf(this.options.questions, this.options.reporter.redactor, signal);
  }

  expand(task: string, signal: AbortSignal): Promise<string | null> {
    return expand(task, this.commands, this.asking(signal));
  }

  /** Numbers a stored output that belongs to no call, above those of the model's calls and proffer's commands. */
  outputNumber(): number {
    return ++this.#lastOutput;
  }

  /** Gives extensions the result just before it is emitted, since no event may follow it. */
  async finish(result: RunResult): Promise<void> {
    const extensions = this.collection?.extensions;
    extensions?.hear({ ...this.options.reporter.redactor.data(result) });
    await extensions?.listenersDone();
  }
}
