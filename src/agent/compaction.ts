/** Shortens what the model is shown of a conversation: it blanks old results, and summarises old turns. */

import { count, oneLine } from "../base/text.ts";
import { type AssistantMessage, isTask, type Message, note, wordsOf } from "../model/messages.ts";
import { gatewayErrorIn, type Model, type ModelEvent } from "../model/model.ts";
import type { Question } from "../model/wire.ts";
import type { CompactionState, Conversation } from "./conversation.ts";
import type { Meter } from "./meter.ts";
import { bytesOf, bytesPerToken, sizeOf, type TokenEstimate, textsOf } from "./token-estimate.ts";

/** `system` is used only for a conversation that has stored no prompt of its own. */
export interface Asking extends Pick<Question, "system" | "tool"> {
  signal: AbortSignal;
  meter: Meter;
  emit(event: ModelEvent): void;
  /** What the user wants of the summary. */
  wishes?: string;
  /** Lets extensions add to the request for a summary, or write the summary. It never rejects. */
  advise?(
    dropped: { summary: string; messages: Array<{ role: Message["role"]; text: string }> },
    signal: AbortSignal,
  ): Promise<{ instructions?: string; summary?: string }> | undefined;
}

/** Fractions of the room for input. Each shrink frees a lot, so that the prompt cache is seldom invalidated. */
export const share = { shrinkAt: 0.9, summariseAt: 0.55, recent: 0.15, summary: 0.15, firstTask: 0.3 };

const summaryRequest =
  "Call no tool. The messages above are about to be replaced by your summary of them. Write it now: what was asked, " +
  "decisions, files changed, what was checked and found, and what is left. Keep paths and names exact.";

export class Compactor {
  constructor(
    private readonly model: Model,
    private readonly conversation: Conversation,
    private readonly estimate: TokenEstimate,
    private readonly asking: Asking,
  ) {}

  /** The request that shows the messages before `end` in this state. */
  viewOf(compaction: CompactionState = this.conversation.compaction, end?: number): Omit<Question, "mayCall"> {
    const { conversation, asking } = this;
    const system = conversation.system(compaction) ?? asking.system;
    return { system, tool: asking.tool, messages: conversation.view(compaction, end) };
  }

  tokensWith(compaction?: CompactionState): number {
    return this.estimate.of(bytesOf(this.viewOf(compaction)));
  }

  /** The window, less what is kept for the reply. */
  async room(): Promise<number> {
    return (await this.model.window(this.asking.signal)) - this.model.adaptation.maxOutputTokens;
  }

  /** Blanks old results, and summarises if that is not enough. Returns false if nothing could be removed. */
  async shrink(urgently: boolean): Promise<boolean> {
    const { conversation } = this;
    const room = await this.room();
    const before = conversation.compaction;
    const recent = this.#recentStart(share.recent * room);
    const blank = { ...before, blankBefore: Math.max(before.blankBefore, recent) };
    const left = this.tokensWith(blank);
    if (!urgently && left <= share.summariseAt * room && left < this.tokensWith(before)) {
      conversation.shrink(blank);
      return true;
    }
    const recentFit = this.tokensWith({ ...before, from: recent }) <= room;
    if (recentFit && (await this.summarise(recent))) return true;
    // The last turn alone is too much. Its results go first, and then the turn itself.
    const end = conversation.messages.length;
    const allBlank = { ...before, blankBefore: end };
    const withoutResults = this.tokensWith(allBlank);
    if (withoutResults > share.summariseAt * room || withoutResults >= this.tokensWith(before)) {
      return this.summarise(end);
    }
    conversation.shrink(allBlank);
    return true;
  }

  /** Replaces the messages before `from` by a summary. False when there is nothing to summarise. */
  async summarise(from: number): Promise<boolean> {
    const { conversation } = this;
    const before = conversation.compaction;
    const dropped = conversation.messages.slice(before.from, from);
    const present = conversation.messages.findLast(isTask);
    if (!dropped.some((one) => one.role === "assistant" || (isTask(one) && one !== present))) return false;
    this.asking.emit({
      type: "notice",
      message: `Summarising ${count(dropped.length, "older message")} to make room.`,
    });

    const room = await this.room();
    const { advise, signal } = this.asking;
    const asText = (message: Message) => ({ role: message.role, text: textsOf(message).join("\n") });
    const advice = await advise?.({ summary: before.summary, messages: dropped.map(asText) }, signal);
    const reply = advice?.summary ? undefined : await this.#askForSummary(from, room, advice?.instructions);
    const limit = Math.floor(share.summary * room * bytesPerToken.cautious);
    const written = advice?.summary ?? (reply && wordsOf(reply));
    const summary = written?.slice(0, limit) || digestOf(before.summary, dropped).slice(-limit);
    const first = conversation.messages.find(isTask);
    const clipFirst = first && sizeOf(first) > share.firstTask * room * bytesPerToken.cautious;
    conversation.shrink(
      { blankBefore: Math.max(before.blankBefore, from), from, summary: summary.toWellFormed(), clipFirst },
      reply && { model: reply.model, usage: reply.usage, cost: reply.cost },
    );
    return true;
  }

  /** Returns undefined if the request for a summary does not fit, or is rejected. */
  async #askForSummary(from: number, room: number, instructions?: string): Promise<AssistantMessage | undefined> {
    const { signal, emit, meter, wishes } = this.asking;
    const before = this.conversation.compaction;
    // Unchanged, these messages are a prefix of the last request, and so still in the cache.
    const views = [before, { ...before, blankBefore: from }].map((one) => this.viewOf(one, from));
    const view = views.find((one) => this.estimate.of(bytesOf(one)) <= room);
    if (!view) return undefined;
    const request = [summaryRequest, instructions, wishes && `The user asks this of the summary: ${wishes}`]
      .filter(Boolean)
      .join("\n\n");
    const question = { ...view, mayCall: false, messages: [...view.messages, note(request)] };
    const quietly: typeof emit = (event) => event.type !== "text" && event.type !== "thinking" && emit(event);
    try {
      const reply = await this.model.ask(question, signal, quietly);
      meter.add(reply);
      return reply;
    } catch (error) {
      const fault = gatewayErrorIn(error)?.fault;
      if (fault === "overflow" || fault === "invalid") return undefined;
      throw error;
    }
  }

  /** Finds the reply at which the recent turns start, so that calls keep their results. The last turn is always recent. */
  #recentStart(tokens: number): number {
    const { messages, compaction } = this.conversation;
    let start: number | undefined;
    for (let at = messages.length - 1, bytes = 0; at >= compaction.from; at--) {
      const message = messages[at] as Message;
      bytes += sizeOf(message);
      if (start !== undefined && this.estimate.of(bytes) > tokens) break;
      if (message.role === "assistant") start = at;
    }
    return start ?? compaction.from;
  }
}

/** Builds a fallback for when the model gives no summary, with a line for each message and each call. */
function digestOf(earlier: string, messages: readonly Message[]): string {
  const lines = messages.flatMap((message) => {
    if (message.role === "tool") return [`  result: agent-output-${message.number}`];
    return textsOf(message).map((line) => `${message.role}: ${oneLine(line, 160)}`);
  });
  return [earlier, ...lines].join("\n");
}
