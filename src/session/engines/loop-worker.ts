/** proffer's own worker: a model, the verbs, and subagents. */

import { Agent } from "../../agent/agent.ts";
import type { Conversation } from "../../agent/conversation.ts";
import type { Meter } from "../../agent/meter.ts";
import { planRemark } from "../../agent/plan.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import { isTask, note, type UserMessage } from "../../model/messages.ts";
import { updateRequest } from "../../proposal/message.ts";
import { type Context, modelFor } from "../../settings/context.ts";
import { ownEngine, type PreparedFiles, type WorkerName } from "../backends/backend.ts";
import { ratesForCap } from "../cost-cap.ts";
import type { Delegation, SubagentRun } from "../dispatch/delegation.ts";
import { Dispatcher } from "../dispatch/dispatcher.ts";
import { SubagentJobs } from "../dispatch/subagent-jobs.ts";
import { type Orientation, orient } from "../orientation/orientation.ts";
import { supervise } from "../supervise.ts";
import type { Outcome } from "./engine.ts";
import { loopEngine } from "./loop-engine.ts";
import type { Limits, Prompt, StartWorker, Worker, WorkerServices } from "./worker.ts";

/** Who works on a task, and within which limits. `definition` is set for a subagent. */
interface Assignee extends Limits {
  agent: Agent;
  definition?: AgentDefinition;
  orientation?: Orientation;
  /** What extensions add to the task. */
  additions?: string[];
}

/** It throws if the gateway's settings have a fault. */
export function planLoop(context: Context): StartWorker {
  if (!context.settings.awaitsProvider) modelFor(context);
  return async (services) => {
    const worker = new LoopWorker(services);
    await worker.rates();
    return worker;
  };
}

class LoopWorker implements Worker {
  readonly #agent: Agent;
  /** The settings that name the gateway. */
  #modelContext: Context;
  /** The meter of the latest prompt. */
  #meter: Meter | undefined;

  constructor(private readonly services: WorkerServices) {
    const { context, customisations, history, reporter } = services;
    this.#modelContext = context;
    this.#agent = new Agent(
      modelFor(customisations.withProviders(context)),
      history.conversation(),
      () => customisations.system,
      reporter.emit,
      customisations.adviseOnSummary,
    );
  }

  get name(): WorkerName {
    const { model, endpoint } = this.#agent.model.gateway;
    return { engine: ownEngine, model, endpoint };
  }

  get gateway(): Worker["gateway"] {
    return this.#agent.model.gateway;
  }

  get conversation(): Conversation {
    return this.#agent.conversation;
  }

  set conversation(conversation: Conversation) {
    this.#agent.conversation = conversation;
  }

  get steering(): UserMessage[] {
    return this.#agent.steering;
  }

  get tokensInUse(): number {
    return this.#agent.tokensInUse;
  }

  steer(message: UserMessage): void {
    this.#agent.steer(message);
  }

  contextWindow(signal: AbortSignal): Promise<number> {
    return this.#agent.model.window(signal);
  }

  compact(meter: Meter, signal: AbortSignal, instructions?: string): Promise<boolean> {
    return this.#agent.compact(meter, signal, instructions);
  }

  /** The running prompt's cap on cost has to know the model too. */
  async checkModelOf(context: Context): Promise<void> {
    const { customisations } = this.services;
    const whole = customisations.withProviders(context);
    const rates = await ratesForCap(whole, modelFor(whole), customisations);
    if (rates && this.#meter) this.#meter.rates = new Map([...(this.#meter.rates ?? []), ...rates]);
  }

  useModelOf(context: Context): void {
    this.#agent.model = modelFor(this.services.customisations.withProviders(context));
    this.#modelContext = context;
  }

  useThinkingOf(context: Context): void {
    this.#agent.model.thinkAt(context.settings.thinking);
    this.#modelContext = context;
  }

  /** The extension that supplies the provider has started anew, perhaps on another port. */
  reloaded(): void {
    if (this.#modelContext.settings.awaitsProvider) this.useModelOf(this.#modelContext);
  }

  rates(): Promise<Meter["rates"]> {
    const { customisations } = this.services;
    return ratesForCap(customisations.withProviders(this.#modelContext), this.#agent.model, customisations);
  }

  async prepare(meter: Meter): Promise<void> {
    this.#meter = meter;
    meter.rates = await this.rates();
  }

  async work(prompt: Prompt, files: PreparedFiles, limits: Limits): Promise<Outcome> {
    const { task, signal } = prompt;
    const { customisations } = this.services;
    const orientation = await this.#orientation(task, files);
    const additions = await customisations.collection.extensions?.beforePrompt(task, customisations.asking(signal));
    return this.#runTask(prompt, files, { ...limits, agent: this.#agent, orientation, additions });
  }

  /** Builds the orientation for a session's first task. The model can do without it, so a failure is ignored. */
  async #orientation(task: string, { workspace }: PreparedFiles): Promise<Orientation | undefined> {
    if (!workspace || this.conversation.messages.some(isTask) || this.services.context.settings.noOrientation)
      return undefined;
    // Code is quoted from the baseline, so it is left out if the files may differ, or if a gate or a rule guards
    // reading.
    const showsCode =
      !workspace.plan.inherited?.length && !workspace.tools.ranCommands && !this.services.customisations.guardsReading;
    return orient(workspace, task, showsCode).catch(() => undefined);
  }

  /** The one place where a task is put to an agent, whether that is the session's own or a subagent. */
  async #runTask(prompt: Prompt, files: PreparedFiles, assignee: Assignee): Promise<Outcome> {
    const { agent, definition, meter, deadline, orientation } = assignee;
    const { task, attachments = [], source = "user", signal, permit, plans = false } = prompt;
    const { customisations, reporter } = this.services;
    const { workspace } = files;
    const reminder = !plans && files.standingMessage && updateRequest(files.standingMessage);
    // If a note follows the task, the reminder joins it. Otherwise it goes first, so that the task is the last message.
    if (reminder && !files.news) agent.remind(`(${reminder})`);
    const remark = definition ? [] : planRemark(agent.conversation.messages, plans);
    const content: UserMessage["content"] = [{ type: "text", text: task }, ...attachments, ...remark];
    agent.addTask({ role: "user", source, content, ...(plans && { plans }) });
    if (files.news) agent.conversation.add(note(`(${[files.news, reminder].filter(Boolean).join("\n\n")})`));
    for (const text of assignee.additions ?? []) agent.conversation.add(note(text));
    const jobs = new SubagentJobs(() => agent.steered);
    const modelContext = (): Context => customisations.withProviders(this.#modelContext);
    const delegation: Delegation | undefined = workspace && {
      ...{ workspace, meter, deadline, reporter, history: this.services.history },
      sessionJobs: this.services.jobs,
      // The user may change the model while the prompt runs.
      get model() {
        return agent.model;
      },
      get context() {
        return modelContext();
      },
      work: (subagent) => this.#runSubagent(subagent, { meter, deadline }, plans),
    };
    const dispatcher = new Dispatcher({
      ...{ files, conversation: agent.conversation, customisations, reporter, definition, permit, plans },
      delegation: definition ? undefined : delegation,
      jobs,
    });
    if (orientation) {
      await dispatcher.touch(["read", ...orientation.paths]);
      for (const message of [note(orientation.text), ...dispatcher.takeNotes()]) agent.conversation.add(message);
    }
    const caps = [this.services.context.settings.maxTurns, definition?.maxTurns].filter((cap) => cap !== undefined);
    const limits = { meter, deadline, maxTurns: caps.length > 0 ? Math.min(...caps) : undefined };
    const takeNews = (): string[] => (definition ? [] : this.services.jobs.takeNews());
    const engine = loopEngine(agent, dispatcher, limits, { jobs, takeNews, notify: reporter.notify });
    const reviewing = this.services.context.settings.review && !definition ? delegation : undefined;
    const review: PreparedFiles["review"] =
      reviewing && (async (stop) => (await import("../review/second-opinion.ts")).secondOpinion(task, reviewing, stop));
    // A plan changes no file, so there is nothing to check, and nothing could be repaired.
    const checked = plans ? { ready: files.ready, tools: files.tools } : { ...files, review };
    return supervise(engine, checked, { signal, deadline });
  }

  async #runSubagent(subagent: SubagentRun, limits: Limits, plans: boolean): Promise<Outcome> {
    const { runId, title, task, definition, files, model, emit, signal } = subagent;
    const history = this.services.history.ofSubagent(runId);
    try {
      await history.open(title);
      const agent = new Agent(
        model,
        history.conversation(),
        () => this.services.customisations.systemOf(definition),
        emit,
        this.services.customisations.adviseOnSummary,
      );
      subagent.onStart(agent);
      return await this.#runTask({ task, source: "parent", signal, plans }, files, { ...limits, agent, definition });
    } finally {
      history.writer.close();
    }
  }
}
