import { ProfferError, toProfferError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { type AssistantMessage, type Call, callsOf, note, type Usage, wordsOf } from "../model/messages.ts";
import type { ModelEvent } from "../model/model.ts";
import { summarise, toolDefinition } from "../tools/definition.ts";
import { repaired } from "../tools/repair.ts";
import type { ToolResult } from "../tools/tool-process.ts";
import type { Conversation } from "./conversation.ts";
import { finished, reportWithResults } from "./finish.ts";
import { type Flaw, flawOf } from "./flaws.ts";
import { Repetition } from "./repetition.ts";

export type LoopEvent =
  | ModelEvent
  | { type: "tool_start"; id: string; name: string; summary: string; args: unknown }
  /** The preview is the whole result until it has been redacted, since half a secret cannot be told from text. */
  | { type: "tool_finish"; id: string; failed: boolean; elapsed_ms: number; preview: string }
  | { type: "turn_complete"; stop: string; usage: Usage };

export type Ending =
  | { kind: "finished" }
  | { kind: "limit"; reason: string }
  | { kind: "cancelled" }
  | { kind: "failed"; error: ProfferError };

/** The state of one prompt. It is kept when the loop is started again for the same prompt. */
export interface Progress {
  turns: number;
  /** The text of the last reply that called no tool, or that ended with `finish`. */
  answer: string | null;
}

export interface Loop {
  conversation: Conversation;
  progress: Progress;
  ask(mayCall: boolean): Promise<AssistantMessage>;
  /** Runs one tool call. It never rejects: a failure is a result. */
  call(call: Call, number: number): Promise<ToolResult>;
  /** Whether the call only reads, so that it can run beside others that do. */
  mayOverlap?(call: Call): boolean;
  /**
   * Adds what the user has said meanwhile to the conversation, and tells whether there was anything. If not, and
   * the model `isDone`, the loop ends.
   */
  addSteering(isDone: boolean): boolean | Promise<boolean>;
  limits: { maxTurns?: number; reachedCap(): string | undefined; deadline?: number };
  now(): number;
  signal: AbortSignal;
  emit(event: LoopEvent): void;
}

const maxAtOnce = 8;

export const pastDeadline: Ending = { kind: "limit", reason: "the deadline was reached" };

function capReached({ limits, progress }: Loop): string | undefined {
  if (limits.maxTurns !== undefined && progress.turns >= limits.maxTurns) {
    return `the cap of ${count(limits.maxTurns, "turn")} was reached`;
  }
  const cap = limits.reachedCap();
  return cap && `the cap of ${cap} was reached`;
}

async function startCall({ call, now }: Loop, one: Call, number: number): Promise<[ToolResult, elapsedMs: number]> {
  const startedAt = now();
  const result: ToolResult =
    one.name === toolDefinition.name
      ? await call(one, number)
      : { text: `There is no tool ${one.name}. Call ${toolDefinition.name} with {"args": ["VERB", …]}.`, failed: true };
  return [result, Math.round(now() - startedAt)];
}

/** Runs the calls in order. Neighbours that only read start together, and are still reported one after another. */
async function runCalls(loop: Loop, calls: readonly Call[]): Promise<Array<[Call, ToolResult]>> {
  const { conversation, signal, emit, mayOverlap } = loop;
  const firstNumber = conversation.nextCallNumber;
  const started: Array<ReturnType<typeof startCall>> = [];
  const overlaps = (at: number): boolean => at < calls.length && mayOverlap?.(calls[at] as Call) === true;
  const startNext = (): number =>
    started.push(startCall(loop, calls[started.length] as Call, firstNumber + started.length));
  const turn: Array<[Call, ToolResult]> = [];
  try {
    for (const [at, one] of calls.entries()) {
      const { id, name, input } = one;
      if (at === started.length) signal.throwIfAborted();
      emit({ type: "tool_start", id, name, summary: summarise(input), args: input.args ?? null });
      if (at === started.length) startNext();
      while (!signal.aborted && started.length < at + maxAtOnce && overlaps(at) && overlaps(started.length))
        startNext();
      const [result, elapsed_ms] = await (started[at] as (typeof started)[number]);
      conversation.add({ role: "tool", callId: id, number: firstNumber + at, ...result });
      emit({ type: "tool_finish", id, failed: result.failed, elapsed_ms, preview: result.text });
      turn.push([one, result]);
    }
    return turn;
  } finally {
    await Promise.allSettled(started);
  }
}

async function takeTurns(loop: Loop): Promise<Ending> {
  const { conversation, progress, limits, signal, emit } = loop;
  const repetition = new Repetition();
  /** The flaws of the replies since the last one without a flaw. */
  let flaws: Flaw[] = [];
  for (;;) {
    signal.throwIfAborted();
    if (limits.deadline !== undefined && loop.now() >= limits.deadline) return pastDeadline;
    const cap = capReached(loop) ?? repetition.verdict;
    if (cap) conversation.add(note(`Stop here: ${cap}. Call no tool. Give your final report, with what is left.`));

    const reply = await loop.ask(!cap);
    const calls = callsOf(reply).map(repaired);
    const flaw = flawOf(reply);
    conversation.add(reply);
    progress.turns++;
    const isAnswer = (cap || calls.length === 0) && flaw?.kind !== "call as text";
    progress.answer = (isAnswer && wordsOf(reply)) || null;
    emit({ type: "turn_complete", stop: reply.stop, usage: reply.usage });
    if (cap) return { kind: "limit", reason: cap };
    if (reply.stop === "refusal") throw new ProfferError("failed", "The model refused.", "Reword the task.");

    const turn = await runCalls(loop, calls);
    const warning = turn.length > 0 && repetition.add(turn);
    if (warning) conversation.add(note(warning));
    flaws = flaw ? [...flaws, flaw] : [];
    const flawed = flaws.filter(({ kind }) => kind === flaw?.kind).length;
    if (flaw && flawed > flaw.maxRepeats) {
      throw new ProfferError("failed", `The model's reply ${flaw.what} ${flawed} times in a row.`, flaw.hint);
    }
    if (flaw) conversation.add(note(`Your reply ${flaw.what}. ${flaw.request}`));
    const hasFinished = calls.at(-1)?.input.args?.toString() === "finish" && turn.at(-1)?.[1].text === finished;
    const isDone = (calls.length === 0 || hasFinished) && !flaw;
    if (await loop.addSteering(isDone)) repetition.forget();
    else if (isDone) {
      if (hasFinished) progress.answer = reportWithResults(conversation.view());
      return { kind: "finished" };
    }
  }
}

/** Lets the model work until it is done or something stops it. Every call has a result afterwards. */
export async function runLoop(loop: Loop): Promise<Ending> {
  try {
    return await takeTurns(loop);
  } catch (error) {
    return loop.signal.aborted ? { kind: "cancelled" } : { kind: "failed", error: toProfferError(error) };
  } finally {
    loop.conversation.closeOpenCalls("Not run: the run was stopped first.");
  }
}
