/** One prompt to another agent, until it answers or is stopped. */

import { type Ending, type Progress, pastDeadline } from "../../../agent/loop.ts";
import { onAbort } from "../../../base/concurrency.ts";
import { ProfferError, toProfferError } from "../../../base/errors.ts";
import { count, oneLine } from "../../../base/text.ts";
import type { UserContent, UserMessage } from "../../../model/messages.ts";
import type { AgentSession } from "../../../other-agents/acp-client/agent-session.ts";
import type { Listener } from "../../../other-agents/acp-client/connection.ts";
import type { Reply, ToolCall, Update } from "../../../other-agents/acp-client/messages.ts";
import type { Limits, WorkerServices } from "../worker.ts";
import type { Place } from "./calls.ts";
import { refusalOf } from "./permission.ts";
import type { Recorder } from "./recorder.ts";

export interface ExchangeOptions extends Limits {
  session: AgentSession;
  recorder: Recorder;
  progress: Progress;
  place: Place;
  services: WorkerServices;
  /** Hears each update too. */
  onUpdate(update: Update): void;
}

/** How long an agent has to answer a cancellation, before it is killed. */
const cancelMs = 3000;
const unreachableModel =
  "The network is restricted, so it may not have reached its model. Name that host with --allow-host HOST:PORT, even if it is on this machine.";

/** The limit that forbids a further turn. */
export function limitReached(
  { deadline, meter }: Limits,
  { turns }: Progress,
  maxTurns = Number.POSITIVE_INFINITY,
): Ending | undefined {
  const cap = turns > maxTurns ? count(maxTurns, "turn") : meter.reachedCap;
  if (cap) return { kind: "limit", reason: `the cap of ${cap} was reached` };
  return deadline !== undefined && Date.now() >= deadline ? pastDeadline : undefined;
}

function endingOf({ stopReason }: Reply): Ending {
  if (stopReason === "end_turn") return { kind: "finished" };
  if (stopReason === "refusal")
    return { kind: "failed", error: new ProfferError("failed", "The agent refused to go on.", "Reword the task.") };
  return { kind: "limit", reason: `the agent stopped (${oneLine(stopReason, 40)})` };
}

export class Exchange implements Listener {
  /** Aborts, with the ending as its reason, once the agent has been told to stop. */
  readonly #stopped = new AbortController();
  /** Aborts when the agent is no longer waited for. */
  readonly #over = new AbortController();
  readonly #silence: NodeJS.Timeout;
  /** Questions to the user are put one at a time, and so are steering messages to the agent. */
  #asking: Promise<unknown> = Promise.resolve();
  #steering: Promise<unknown> = Promise.resolve();
  /** Set if a call was not allowed, which some agents take as a cancellation. */
  #refusal: string | undefined;

  constructor(private readonly options: ExchangeOptions) {
    const { session, recorder, services } = options;
    const { stallTimeoutSecs: secs, noNetwork, allowHosts } = services.context.settings;
    const advice = noNetwork || allowHosts ? unreachableModel : undefined;
    const check = (): void => {
      if (recorder.isCalling) this.#silence.refresh();
      else this.#stop({ kind: "failed", error: session.connection.failure(`said nothing for ${secs} s`, advice) });
    };
    this.#silence = setTimeout(check, Math.min(secs * 1000, 2 ** 31 - 1));
  }

  /** It never rejects. Without a reply, the agent's process is of no further use. */
  async run(content: readonly UserContent[], signal: AbortSignal): Promise<{ ending: Ending; reply?: Reply }> {
    const { session } = this.options;
    session.connection.listener = this;
    const answered = session.prompt(content, this.#over.signal);
    const stopListening = onAbort(signal, () => this.#stop({ kind: "cancelled" }));
    const result = await answered.then(
      (reply) => ({ reply, ending: endingOf(reply) }),
      (error) => ({ reply: undefined, ending: { kind: "failed", error: toProfferError(error) } satisfies Ending }),
    );
    const { reply } = result;
    const isRefused = reply?.stopReason === "cancelled" && this.#refusal;
    const own: Ending = isRefused
      ? { kind: "limit", reason: "the agent stopped when a call was denied" }
      : result.ending;
    const ending: Ending = this.#stopped.signal.reason ?? own;
    stopListening();
    clearTimeout(this.#silence);
    session.connection.listener = undefined;
    this.#stopped.abort(ending);
    const timer = setTimeout(() => this.#over.abort(), cancelMs);
    await Promise.all([this.#asking, this.#steering]);
    clearTimeout(timer);
    return { reply, ending };
  }

  /** Calls `onHeard` if the agent takes the message into the running prompt. */
  steer(message: UserMessage, onHeard: () => void): void {
    this.#steering = this.#steering.then(async () => {
      if (!this.#stopped.signal.aborted && (await this.options.session.steer(message.content, this.#over.signal)))
        onHeard();
    });
  }

  update(update: Update): void {
    const { recorder, onUpdate } = this.options;
    this.#silence.refresh();
    recorder.take(update);
    onUpdate(update);
    if ("toolCallId" in update) this.#checkLimits();
  }

  permit(asked: ToolCall): Promise<boolean | undefined> {
    const { recorder, place, services } = this.options;
    const { signal } = this.#stopped;
    const call = recorder.asked(asked);
    this.#checkLimits();
    const decided = this.#asking.then(async () => {
      const refusal = signal.aborted ? undefined : await refusalOf(call, place, services, signal);
      if (signal.aborted) return undefined;
      if (refusal) recorder.refused(call, refusal);
      this.#refusal = refusal;
      this.#silence.refresh();
      return !refusal;
    });
    this.#asking = decided.catch(() => {});
    return decided;
  }

  /** The turn after the last allowed one may give a report, but make no call. Running calls may outlast the deadline. */
  #checkLimits(): void {
    const { options } = this;
    const limit = limitReached(options, options.progress, options.services.context.settings.maxTurns);
    if (limit && !(limit === pastDeadline && options.recorder.isCalling)) this.#stop(limit);
  }

  #stop(ending: Ending): void {
    if (this.#stopped.signal.aborted) return;
    this.#stopped.abort(ending);
    this.options.session.cancel();
    setTimeout(() => this.#over.abort(), cancelMs).unref();
  }
}
