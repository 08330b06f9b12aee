import type { AgentContext, ContentBlock, SessionConfigOption, StopReason } from "@agentclientprotocol/sdk";
import type { Ending } from "../agent/loop.ts";
import { withTimeout } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { listModels } from "../model/catalogue.ts";
import { InPlaceSession } from "../session/backends/in-place.ts";
import type { Site } from "../session/backends/in-place-tools.ts";
import type { RunEvent } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { Queue } from "../session/queue.ts";
import { Reporter } from "../session/reporter.ts";
import type { Context } from "../settings/context.ts";
import { taskOf } from "./content.ts";
import { HostView } from "./host-view.ts";

const catalogueMs = 2000;

/** One open session: its model, and its prompts, one at a time. */
export class Thread {
  view!: HostView;
  readonly #reporter: Reporter;
  readonly #queue = new Queue<string>();
  #session!: InPlaceSession;
  #models: string[] = [];
  /** A host knows no session before its answer has come, so what opening it said waits for the first prompt. */
  readonly #early: RunEvent[] = [];

  private constructor(
    context: Context,
    readonly site: Site,
  ) {
    this.#reporter = new Reporter(context, (event) =>
      this.#queue.busy ? this.view.draw(event) : this.#early.push(event),
    );
  }

  static async open(context: Context, site: Site, origin: Origin, host: AgentContext): Promise<Thread> {
    const thread = new Thread(context, site);
    const session = await InPlaceSession.open(context, site, origin, thread.#reporter);
    const late = withTimeout(new AbortController().signal, catalogueMs);
    const offered = await listModels(session.agent.budget.model.gateway, late).catch(() => []);
    thread.#session = session;
    thread.#models = [session.model, ...offered.map(({ id }) => id)];
    thread.view = new HostView(host, session, thread.#reporter.redactor);
    session.customisations.confirm = thread.view.confirm;
    return thread;
  }

  get id(): string {
    return this.#session.history.id;
  }

  /** `models` is what hosts from before config options read. */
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
    this.#session.model = name.trim();
  }

  async prompt(blocks: readonly ContentBlock[], hostSignal: AbortSignal): Promise<StopReason> {
    const task = taskOf(blocks);
    const { busy, cancelling, waiting } = this.#queue;
    // A host may send the next prompt right behind its cancellation, and cancel that too.
    if (waiting.length > 0 || (busy && !cancelling))
      throw new ProfferError("usage", "A prompt is running already.", "Wait for it, or cancel it.");
    const work = async (signal: AbortSignal): Promise<StopReason> => {
      for (const event of this.#early.splice(0)) this.view.draw(event);
      const ending = await this.#session.prompt({ ...task, source: "user", signal, permit: this.view.permit });
      return signal.aborted ? "cancelled" : this.#stopReasonOf(ending);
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

  note(message: string): void {
    this.#reporter.notify(message);
  }

  /** Throws a failure for which the protocol has no reason. */
  #stopReasonOf(ending: Ending): StopReason {
    if (ending.kind === "cancelled") return "cancelled";
    if (ending.kind === "finished") return "end_turn";
    if (ending.kind === "limit") return ending.reason.includes("token") ? "max_tokens" : "max_turn_requests";
    const last = this.#session.agent.budget.conversation.messages.at(-1);
    if (last?.role === "assistant" && last.stop === "refusal") return "refusal";
    ending.error.message = this.#reporter.redactor.text(ending.error.message);
    throw ending.error;
  }
}
