/** Runs another agent as a session's worker. The agent keeps its own conversation, and the session stores a copy. */

import type { Conversation } from "../../../agent/conversation.ts";
import type { Ending, Progress } from "../../../agent/loop.ts";
import { briefFor } from "../../../agent/prompt.ts";
import { withTimeout } from "../../../base/concurrency.ts";
import { ProfferError, toProfferError } from "../../../base/errors.ts";
import { type AgentMark, type AssistantMessage, note, type UserMessage } from "../../../model/messages.ts";
import type { Gate } from "../../../network/gate.ts";
import { AgentSession } from "../../../other-agents/acp-client/agent-session.ts";
import type { Update } from "../../../other-agents/acp-client/messages.ts";
import { resolveAgent } from "../../../other-agents/agent.ts";
import { updateRequest } from "../../../proposal/message.ts";
import type { Context } from "../../../settings/context.ts";
import type { PreparedFiles, WorkerName } from "../../backends/backend.ts";
import { loadDiffer } from "../../dispatch/approval-question.ts";
import { describeTerms } from "../../orientation/orientation.ts";
import { supervise } from "../../supervise.ts";
import type { Outcome } from "../engine.ts";
import type { Limits, Prompt, StartWorker, Worker, WorkerServices } from "../worker.ts";
import { Exchange, limitReached } from "./exchange.ts";
import { refuseUnfitFlags, unfitNotices } from "./flags.ts";
import { lastHeard, promptFrom } from "./hand-over.ts";
import { Launch } from "./launch.ts";
import { Recorder } from "./recorder.ts";

const maxStartSecs = 120;
/** The window in tokens that is assumed until the agent reports its own. */
const usualWindow = 128_000;

interface Stretch extends Limits {
  files: PreparedFiles;
  progress: Progress;
  signal: AbortSignal;
}

/** It throws if the agent is missing, or if a flag cannot apply to it. */
export function planAgent(given: string, context: Context): StartWorker {
  const agent = resolveAgent(given, context.env, context.cwd);
  refuseUnfitFlags(context, agent);
  return (services) => new AgentWorker(agent, services);
}

class AgentWorker implements Worker {
  conversation: Conversation;
  readonly steering: UserMessage[] = [];
  tokensInUse = 0;
  #window = 0;
  /** The model and thinking level from the caller's flags. Those in the settings are for proffer's own gateway. */
  #wanted: Pick<Context["given"], "model" | "thinking">;
  #launch: Launch | undefined;
  #session: AgentSession | undefined;
  #exchange: Exchange | undefined;
  /** Whether the agent's session is new, and has heard nothing yet. */
  #isBlank = false;
  /** What the agent says that its session has cost so far, in US dollars. */
  #totalCost: number | undefined;

  constructor(
    private readonly agent: ReturnType<typeof resolveAgent>,
    private readonly services: WorkerServices,
  ) {
    const { context, customisations, history, reporter } = services;
    this.conversation = history.conversation();
    this.#wanted = context.given;
    unfitNotices(context, agent, customisations.hasGates).forEach(reporter.notify);
  }

  get name(): WorkerName {
    const current = this.#session?.choice("model")?.current;
    const model = (current === "default" ? undefined : current) ?? this.#wanted.model ?? "";
    return { engine: this.agent.name, model, endpoint: "", with: this.agent.again };
  }

  get gate(): Gate | undefined {
    return this.#launch?.ownNetwork?.gate;
  }

  get models(): string[] {
    return this.#session?.choice("model")?.values ?? [];
  }

  get thinkingLevels(): string[] {
    return this.#session?.choice("thought_level")?.values ?? [];
  }

  async contextWindow(): Promise<number> {
    return this.#window || usualWindow;
  }

  async compact(): Promise<boolean> {
    const message = `The agent ${this.agent.name} summarises its conversation by itself, when it has to.`;
    throw new ProfferError("usage", message, "Start a new session to have a fresh context.");
  }

  useModelOf({ given }: Context): void {
    this.#wanted = given;
  }

  /** An agent that cannot be steered during a prompt gets the message after it has answered. */
  steer(message: UserMessage): void {
    this.steering.push(message);
    this.#exchange?.steer(message, () => {
      if (this.steering.includes(message)) this.steering.splice(this.steering.indexOf(message), 1);
      this.conversation.add({ ...message, steers: true });
    });
  }

  async work(prompt: Prompt, files: PreparedFiles, limits: Limits): Promise<Outcome> {
    const { task, attachments = [], source = "user", signal } = prompt;
    const { customisations } = this.services;
    const tell = (text: string): void => this.conversation.add(note(text));
    const additions = await customisations.collection.extensions?.beforePrompt(task, customisations.asking(signal));
    const news = [files.news, files.standingMessage && updateRequest(files.standingMessage)].filter(Boolean);
    this.conversation.add({ role: "user", source, content: [{ type: "text", text: task }, ...attachments] });
    if (news.length > 0) tell(`(${news.join("\n\n")})`);
    additions?.forEach(tell);
    const hasImages = attachments.some(({ type }) => type === "image");
    const work = (progress: Progress, stop: AbortSignal): Promise<Ending> =>
      this.#guarded({ ...limits, files, progress, signal: stop }, hasImages);
    return supervise({ work, tell }, files, { signal, deadline: limits.deadline });
  }

  close(): void {
    this.#launch?.close();
    this.#launch = undefined;
  }

  /** Runs the agent as if it were one command, so that the limits on memory, processes and disk apply. */
  async #guarded(stretch: Stretch, hasImages: boolean): Promise<Ending> {
    const { files, signal } = stretch;
    await files.ready;
    let ending: Ending = { kind: "cancelled" };
    if (signal.aborted) return ending;
    const problems = await files.tools.startServices(signal);
    if (problems) this.conversation.add(note(problems));
    const { failed: isPastLimit } = await files.tools.guarded(async () => {
      ending = await this.#converse(stretch, hasImages).catch(
        (error): Ending => (signal.aborted ? { kind: "cancelled" } : { kind: "failed", error: toProfferError(error) }),
      );
      return { text: "", failed: false };
    });
    this.#launch?.store.keep();
    return isPastLimit ? { kind: "limit", reason: "the agent and its commands passed a limit of the run" } : ending;
  }

  async #converse(stretch: Stretch, hasImages: boolean): Promise<Ending> {
    const { progress, signal } = stretch;
    const { maxTurns } = this.services.context.settings;
    const session = await this.#connect(stretch);
    if (hasImages && !session.takesImages)
      throw new ProfferError("usage", `The agent ${this.agent.name} takes no images.`, "Send the task without them.");
    for (;;) {
      const limit = limitReached(stretch, progress, maxTurns);
      if (limit || signal.aborted) return limit ?? { kind: "cancelled" };
      for (const message of this.steering.splice(0)) this.conversation.add({ ...message, steers: true });
      const ending = await this.#ask(session, stretch);
      if (ending.kind !== "finished" || this.steering.length === 0) return ending;
    }
  }

  get #brief(): string {
    const { mode, settings } = this.services.context;
    return briefFor(mode, settings);
  }

  /** Returns the running agent's session, or starts the agent and resumes its earlier session if it can. */
  async #connect({ files, signal }: Stretch): Promise<AgentSession> {
    const { agent, services } = this;
    if (this.#launch?.tools !== files.tools) this.close();
    this.#launch ??= await Launch.prepare(agent, services, files);
    const launch = this.#launch;
    const running = this.#session?.connection.link.open ? this.#session : undefined;
    const connection = running?.connection ?? launch.connect();
    const { stallTimeoutSecs } = services.context.settings;
    const secs = Math.min(stallTimeoutSecs, maxStartSecs);
    const startTimeout = withTimeout(signal, secs * 1000);
    try {
      const session = running ?? (await AgentSession.greet(connection, agent.name, startTimeout));
      if (!running) await this.#open(session, launch, startTimeout);
      const { model, thinking } = this.#wanted;
      if (model) await session.choose("model", model, "--model", startTimeout);
      if (thinking) await session.choose("thought_level", thinking, "--thinking", startTimeout);
      // Another model may come with another mode, so this is last.
      if (agent.known?.mode) await session.setMode(agent.known.mode, startTimeout);
      this.#session = session;
      return session;
    } catch (error) {
      const failure = error === startTimeout.reason ? connection.failure(`did not start within ${secs} s`) : error;
      await connection.link.close();
      throw failure;
    }
  }

  async #open(session: AgentSession, launch: Launch, signal: AbortSignal): Promise<void> {
    const { history, reporter } = this.services;
    const { name, known } = this.agent;
    const plan = {
      cwd: launch.root,
      mcpServers: launch.serversFor(session),
      instructions: this.#brief,
      _meta: known?.sessionMeta,
    };
    const earlier = lastHeard(history, name)?.mark;
    const isResumed = earlier !== undefined && (await session.resume(earlier.session, plan, signal));
    this.#totalCost = isResumed ? earlier.totalCost : undefined;
    if (isResumed) return;
    await session.begin(plan, signal);
    this.#isBlank = true;
    if (this.conversation.messages.some(({ role }) => role === "assistant"))
      reporter.notify(`The agent ${name} starts afresh, with a transcript of the session so far.`);
  }

  /** Sends all that the agent has not heard, and stores its answer. */
  async #ask(session: AgentSession, { files, progress, signal, ...limits }: Stretch): Promise<Ending> {
    const { agent, conversation, services } = this;
    const { history, reporter } = services;
    const { root } = files.tools.sandbox;
    const refusedHosts = this.#launch?.store.confinement.policy.network?.takeNote();
    if (refusedHosts) conversation.add(note(refusedHosts));
    const heard = this.#isBlank ? undefined : lastHeard(history, agent.name);
    const remarks = [
      !heard && !session.takesInstructions && this.#brief,
      !heard && files.workspace && describeTerms(files.workspace),
      heard && heard.mark.folder !== root && `(Your files have moved from ${heard.mark.folder} to ${root}.)`,
    ].flatMap((text) => (text ? note(text).content : []));
    const content = [...remarks, ...promptFrom(conversation.messages.slice(heard?.from), session.takesImages)];
    const author = (): Pick<AssistantMessage, "model" | "agent"> => {
      const mark: AgentMark = { engine: agent.name, session: session.id, owner: history.id, folder: root };
      return { model: this.name.model || agent.name, agent: { ...mark, totalCost: this.#totalCost } };
    };
    const place = { root, diffOf: await loadDiffer() };
    const recorder = new Recorder({ conversation, progress, reporter, place, author, written: files.tools.written });
    let cost: number | undefined;
    const onUpdate = (update: Update): void => {
      if (update.sessionUpdate === "config_option_update") session.choices.configOptions = update.configOptions;
      if (update.sessionUpdate !== "usage_update") return;
      [this.tokensInUse, this.#window] = [update.used, update.size];
      if (!update.cost) return;
      const [before, now] = [this.#totalCost ?? 0, update.cost.amount];
      // If the total has fallen, the agent has started counting again.
      cost = (cost ?? 0) + (now >= before ? now - before : now);
      this.#totalCost = now;
    };
    this.#exchange = new Exchange({ ...limits, session, recorder, progress, place, services, onUpdate });
    const { ending, reply } = await this.#exchange.run(content, signal);
    this.#exchange = undefined;
    if (!reply) await session.connection.link.close();
    // An agent may change files without a word, and only a prompt with a turn is saved.
    if (!reply && !recorder.hasWork && ending.kind === "failed") return ending;
    const { inputTokens = 0, outputTokens = 0, cachedReadTokens = 0, cachedWriteTokens = 0 } = reply?.usage ?? {};
    const usage = {
      input: inputTokens,
      output: outputTokens,
      cache_read: cachedReadTokens,
      cache_write: cachedWriteTokens,
    };
    limits.meter.add(recorder.end({ stop: reply?.stopReason ?? "interrupted", usage, cost }));
    this.#isBlank = false;
    if (reply && reply.stopReason !== "cancelled") progress.answer = recorder.answer ?? progress.answer;
    return ending;
  }
}
