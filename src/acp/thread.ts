import type { AgentContext, ContentBlock, SessionConfigOption, StopReason } from "@agentclientprotocol/sdk";
import type { Ending } from "../agent/loop.ts";
import { withTimeout } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { listModels } from "../model/catalogue.ts";
import type { Backend } from "../session/backends/backend.ts";
import { ownEngine } from "../session/backends/backend.ts";
import { inPlace } from "../session/backends/in-place.ts";
import type { Site } from "../session/backends/in-place-tools.ts";
import type { Origin } from "../session/history.ts";
import { Queue } from "../session/queue.ts";
import { Reporter } from "../session/reporter.ts";
import { Session } from "../session/session.ts";
import type { Context } from "../settings/context.ts";
import { taskOf } from "./content.ts";
import { HostView } from "./host-view.ts";

const catalogueMs = 2000;

/** One open session: its model, and its prompts, one at a time. */
export class Thread {
  view!: HostView;
  readonly #reporter: Reporter;
  readonly #queue = new Queue<string>();
  #session!: Session<Backend>;
  #models: string[] = [];
  /** A host learns the session's id only from our response, so events are held back except during a prompt. */
  #release: () => void;

  private constructor(
    context: Context,
    readonly site: Site,
  ) {
    this.#reporter = new Reporter(context, (event) => this.view.draw(event));
    this.#release = this.#reporter.hold();
  }

  static async open(context: Context, site: Site, origin: Origin, host: AgentContext): Promise<Thread> {
    const thread = new Thread(context, site);
    const { signal } = new AbortController();
    // The editor is asked about every call, which only proffer's own loop can promise.
    const given = { ...context.given, with: ownEngine };
    const options = { ...context, given, mode: "acp", origin, title: "", signal } as const;
    const session = await Session.openOn(({ gate }) => inPlace({ ...context, gate }, site), options, thread.#reporter);
    const { gateway } = session.worker;
    const offered = gateway ? await listModels(gateway, withTimeout(signal, catalogueMs)).catch(() => []) : [];
    thread.#session = session;
    thread.#models = [session.model, ...offered.map(({ id }) => id)];
    // A host that resumes a session by a run's id goes on calling it that.
    const id = origin.kind === "resume" ? origin.id : session.id;
    thread.view = new HostView(host, session, site.folder, thread.#reporter.redactor, id);
    session.questions.dialog = thread.view.dialog;
    return thread;
  }

  get id(): string {
    return this.#session.id;
  }

  get hostServers(): Context["hostServers"] {
    return this.#session.options.hostServers;
  }

  /** Older editors read `models`, and newer ones read `configOptions`. */
  get choices(): { configOptions: SessionConfigOption[]; models: object } {
    const current = this.#session.model;
    const names = [...new Set([...this.#models, current])];
    const options = names.map((name) => ({ value: name, name }));
    return {
      configOptions: [
        { id: "model", name: "Model", category: "model", type: "select", currentValue: current, options },
      ],
      models: { currentModelId: current, availableModels: names.map((name) => ({ modelId: name, name })) },
    };
  }

  /** A gateway need not list all that it serves, so any name is taken. */
  setModel(name: unknown): void {
    if (typeof name !== "string" || !name.trim())
      throw new ProfferError("usage", "That is no model.", "Give its name.");
    const { options } = this.#session;
    this.#session.useModelOf({ ...options, settings: { ...options.settings, model: name.trim() } });
  }

  async prompt(blocks: readonly ContentBlock[], hostSignal: AbortSignal): Promise<StopReason> {
    const task = taskOf(blocks);
    const { busy, cancelling, waiting } = this.#queue;
    // A host may send the next prompt right behind its cancellation, and cancel that too.
    if (waiting.length > 0 || (busy && !cancelling))
      throw new ProfferError("usage", "A prompt is running already.", "Wait for it, or cancel it.");
    const work = async (signal: AbortSignal): Promise<StopReason> => {
      this.#release();
      await this.#session.prompt({ ...task, signal, permit: this.view.permit });
      this.#release = this.#reporter.hold();
      return signal.aborted ? "cancelled" : this.#stopReasonOf(this.#session.lastEnding);
    };
    return (await this.#queue.add(task.task, work, hostSignal)) ?? "cancelled";
  }

  cancel(): void {
    void this.#queue.stop();
  }

  async close(): Promise<void> {
    await this.#queue.stop();
    await this.#session.close();
  }

  /** Throws a failure for which the protocol has no reason. */
  #stopReasonOf(ending: Ending): StopReason {
    if (ending.kind === "cancelled") return "cancelled";
    if (ending.kind === "finished") return "end_turn";
    if (ending.kind === "limit") return ending.reason.includes("token") ? "max_tokens" : "max_turn_requests";
    const last = this.#session.messages.at(-1);
    if (last?.role === "assistant" && last.stop === "refusal") return "refusal";
    ending.error.message = this.#reporter.redactor.text(ending.error.message);
    throw ending.error;
  }
}
