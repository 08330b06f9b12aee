import { ProfferError, toProfferError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { type AssistantMessage, type Call, callsOf, note, type Usage, wordsOf } from "../model/messages.ts";
import type { ModelEvent } from "../model/model.ts";
import { summarise, toolDefinition } from "../tools/definition.ts";
import { repaired } from "../tools/repair.ts";
import type { ToolResult } from "../tools/tool-process.ts";
import type { Conversation } from "./conversation.ts";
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
  /** The text of the last reply that called no tool. */
  answer: string | null;
}

export interface Loop {
  conversation: Conversation;
  progress: Progress;
  ask(mayCall: boolean): Promise<AssistantMessage>;
  /** Runs one tool call. It never rejects: a failure is a result. */
  call(call: Call, number: number): Promise<ToolResult>;
  /** Adds what the user has said meanwhile to the conversation, and tells whether there was anything. */
  addSteering(): boolean;
  limits: { maxTurns?: number; reachedCap(): string | undefined; deadline?: number };
  now(): number;
  signal: AbortSignal;
  emit(event: LoopEvent): void;
}

export const pastDeadline: Ending = { kind: "limit", reason: "the deadline was reached" };

function capReached({ limits, progress }: Loop): string | undefined {
  if (limits.maxTurns !== undefined && progress.turns >= limits.maxTurns) {
    return `the cap of ${count(limits.maxTurns, "turn")} was reached`;
  }
  const cap = limits.reachedCap();
  return cap && `the cap of ${cap} was reached`;
}

async function runCall({ conversation, call, now, emit }: Loop, one: Call): Promise<ToolResult> {
  const { id, name, input } = one;
  const number = conversation.nextCallNumber;
  const startedAt = now();
  emit({ type: "tool_start", id, name, summary: summarise(input), args: input.args ?? null });
  const result: ToolResult =
    name === toolDefinition.name
      ? await call(one, number)
      : { text: `There is no tool ${name}. Call ${toolDefinition.name} with {"args": ["VERB", …]}.`, failed: true };
  conversation.add({ role: "tool", callId: id, number, ...result });
  emit({
    type: "tool_finish",
    id,
    failed: result.failed,
    elapsed_ms: Math.round(now() - startedAt),
    preview: result.text,
  });
  return result;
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

    const turn: Array<[Call, ToolResult]> = [];
    for (const call of calls) {
      signal.throwIfAborted();
      turn.push([call, await runCall(loop, call)]);
    }
    const warning = turn.length > 0 && repetition.add(turn);
    if (warning) conversation.add(note(warning));
    flaws = flaw ? [...flaws, flaw] : [];
    const flawed = flaws.filter(({ kind }) => kind === flaw?.kind).length;
    if (flaw && flawed > flaw.maxRepeats) {
      throw new ProfferError("failed", `The model's reply ${flaw.what} ${flawed} times in a row.`, flaw.hint);
    }
    if (flaw) conversation.add(note(`Your reply ${flaw.what}. ${flaw.request}`));
    if (loop.addSteering()) repetition.forget();
    else if (calls.length === 0 && !flaw) return { kind: "finished" };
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
