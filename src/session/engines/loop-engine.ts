import type { Asking } from "../../agent/compaction.ts";
import { ContextBudget } from "../../agent/context-budget.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { type Ending, type Loop, type Progress, pastDeadline, runLoop } from "../../agent/loop.ts";
import type { Meter } from "../../agent/meter.ts";
import { toProfferError } from "../../base/errors.ts";
import { type Call, note, type UserMessage } from "../../model/messages.ts";
import type { Model } from "../../model/model.ts";
import { toolDefinition } from "../../tools/definition.ts";
import type { ToolProcess, ToolResult } from "../../tools/tool-process.ts";
import type { Checked } from "../backends/verify.ts";
import type { Emit, Verification } from "../events.ts";

/** Where an agent's calls run. */
export interface ToolRunner {
  /** Calls wait for it, and if it rejects, the work fails. */
  ready: Promise<void>;
  tools: Pick<ToolProcess, "call">;
}

export interface Job {
  runner: ToolRunner;
  meter: Meter;
  signal: AbortSignal;
  maxTurns?: number;
  /** In epoch milliseconds. */
  deadline?: number;
  verify?(call: { number: number; signal: AbortSignal }): Promise<Checked>;
  /** Stands between the model and the tool: it may answer a call itself, or let `proceed` run it. */
  intercept?(call: Call, proceed: () => Promise<ToolResult>, signal: AbortSignal): Promise<ToolResult>;
  /** What proffer has to tell the model after the calls of a turn. */
  notes?(): UserMessage[];
}

export interface Outcome extends Progress {
  ending: Ending;
  verify: Verification | null;
}

export const graceMs = 30_000;
const maxRepairs = 3;

/** Names the stored output of a command that proffer runs itself, far above the numbers of the model's calls. */
export const ownCallNumber = ({ messages }: Conversation): number => 1_000_000 + messages.length;

/** A model with its conversation, which works on one prompt at a time. */
export class Agent {
  readonly budget: ContextBudget;
  /** What the user has said while the agent works. It reaches the model after the running calls. */
  readonly steering: UserMessage[] = [];

  constructor(
    model: Model,
    conversation: Conversation,
    public system: string,
    private readonly emit: Emit,
  ) {
    this.budget = new ContextBudget(model, conversation);
  }

  /** Works on the conversation as it stands. It never rejects. */
  async work(job: Job): Promise<Outcome> {
    const stop = new AbortController();
    const ready = job.runner.ready.catch((error) => stop.abort({ kind: "failed", error: toProfferError(error) }));
    const graceLeft = Math.min((job.deadline ?? Number.POSITIVE_INFINITY) + graceMs - Date.now(), 2 ** 31 - 1);
    const timer = job.deadline === undefined ? undefined : setTimeout(() => stop.abort(pastDeadline), graceLeft);
    const outcome: Outcome = { ending: { kind: "finished" }, turns: 0, answer: null, verify: null };
    const loop = this.#loopFor({ ...job, signal: AbortSignal.any([job.signal, stop.signal]) }, ready, outcome);
    try {
      outcome.ending = await this.#untilVerified(job, loop, ready, outcome);
    } catch (error) {
      outcome.ending = { kind: "failed", error: toProfferError(error) };
    }
    await ready;
    clearTimeout(timer);
    // A failure that came first is the one to report: a sandbox that denies the network also breaks the self-check.
    const stopped: Ending | undefined =
      job.signal.aborted || ["failed", "limit"].includes(outcome.ending.kind) ? undefined : stop.signal.reason;
    if (stopped && (stopped.kind === "failed" || outcome.ending.kind === "cancelled")) outcome.ending = stopped;
    return outcome;
  }

  compact(meter: Meter, signal: AbortSignal): Promise<boolean> {
    return this.budget.compact(this.#asking(meter, signal));
  }

  async #untilVerified(job: Job, loop: Loop, ready: Promise<void>, outcome: Outcome): Promise<Ending> {
    const { conversation, signal } = loop;
    for (let repairs = 0; ; repairs++) {
      const ending = await runLoop(loop);
      if (ending.kind !== "finished" || !job.verify) return ending;
      await ready;
      if (signal.aborted) return { kind: "cancelled" };
      const { output, ...verification } = await job.verify({ number: ownCallNumber(conversation), signal });
      outcome.verify = verification;
      if (signal.aborted) return { kind: "cancelled" };
      if (verification.passed || repairs === maxRepairs) return ending;
      const request = "Mend the cause without weakening the check, then give your report again.";
      conversation.add(note(`proffer ran \`${verification.command}\` and it failed. ${request}\n\n${output}`));
    }
  }

  #asking(meter: Meter, signal: AbortSignal): Asking {
    return { system: this.system, tool: toolDefinition, meter, signal, emit: this.emit };
  }

  #loopFor(
    { runner, meter, signal, maxTurns, deadline, intercept, notes }: Job,
    ready: Promise<void>,
    progress: Progress,
  ): Loop {
    const { conversation } = this.budget;
    return {
      conversation,
      progress,
      ask: (mayCall) => this.budget.ask(this.#asking(meter, signal), mayCall),
      call: async (call, number) => {
        await ready;
        const earlier = (wanted: number): string | undefined => conversation.resultOf(wanted);
        const proceed = (): Promise<ToolResult> => runner.tools.call(call.input, { number, signal, earlier });
        return intercept && !signal.aborted ? intercept(call, proceed, signal) : proceed();
      },
      hearUser: () =>
        [...(notes?.() ?? []), ...this.steering.splice(0).map((one) => ({ ...one, steers: true }))].map((message) =>
          conversation.add(message),
        ).length > 0,
      limits: { maxTurns, deadline, reachedCap: () => meter.reachedCap },
      now: Date.now,
      signal,
      emit: this.emit,
    };
  }
}
