/** Notices a server that drops part of a request without an error, from the input tokens that it reports. */

import type { Gateway } from "../model/gateway.ts";
import { inputTokens, type Message } from "../model/messages.ts";
import { isHosted } from "../model/profiles.ts";
import type { Question } from "../model/wire.ts";
import { textsOf } from "./token-estimate.ts";

const smallestWindow = 2048;
/** Even the shortest turn adds this many tokens. */
const turnTokens = 10;
/** Ordinary text has about 4 bytes a token. Text with more than this is either very repetitive or was cut. */
const usualBytesPerToken = 8;
/** No tokenizer gets near this many bytes of compressed text into one token. */
const compressedBytesPerToken = 6;

const thinkingTokens = (message: Message): number =>
  message.role === "assistant" && message.content.some(({ type }) => type.endsWith("thinking"))
    ? message.usage.output
    : 0;

async function fewestTokensIn(text: string): Promise<number> {
  const { deflateRawSync } = await import("node:zlib");
  return Math.max(turnTokens, deflateRawSync(text).length / compressedBytesPerToken);
}

/** Follows a series of requests of which each extends the one before. */
export class TruncationWatch {
  #last: { messages: number; tokens: number } | undefined;
  #mostTokens = 0;
  /** False for a server whose counts do not show a cut. */
  enabled: boolean;

  constructor(gateway?: Gateway) {
    // A hosted vendor refuses what is too long, and its counts can fall when it routes a request to another backend.
    this.enabled = !(gateway?.endpoint.startsWith("https:") && isHosted(gateway.profile));
  }

  /** Starts a new series, because the next request is shorter than the last for a reason of our own. */
  restart(): void {
    this.#last = undefined;
  }

  /** Goes on from the last reply of a resumed session, so that its first request is checked too. */
  resume(messages: readonly Message[], model: string): void {
    const at = messages.findLastIndex(({ role }) => role === "assistant");
    const reply = messages[at];
    // Another agent's count is the sum of a whole prompt's requests, and includes a system prompt of its own.
    if (reply?.role !== "assistant" || reply.model !== model || reply.agent) return;
    this.#last = { messages: at, tokens: inputTokens(reply.usage) };
    this.#mostTokens = this.#last.tokens;
  }

  /** The server's window, if the `tokens` that it counted show that it cut this request. */
  async windowShownBy({ system, messages }: Question, tokens: number): Promise<number | undefined> {
    // A server that cuts keeps the system prompt. One that counts less than that counts something else.
    if (!this.enabled || tokens < system.length / usualBytesPerToken) return undefined;
    const last = this.#last ?? { messages: 0, tokens: 0 };
    this.#last = { messages: messages.length, tokens };
    this.#mostTokens = Math.max(this.#mostTokens, tokens);
    const added = messages.slice(last.messages);
    // Thinking and images are left out, because servers count them in many ways.
    const text = (last.messages === 0 ? system : "") + added.flatMap(textsOf).join("");
    // Many servers stop counting earlier thinking once the user has spoken again.
    const forgotten = added.some(({ role }) => role === "user")
      ? messages.slice(0, last.messages).reduce((sum, one) => sum + thinkingTokens(one), 0)
      : 0;
    const growth = tokens - last.tokens + forgotten;
    const expected = last.tokens + text.length / 4;
    if (expected <= smallestWindow || growth >= text.length / usualBytesPerToken) return undefined;
    if (text.length < 200 || growth >= (await fewestTokensIn(text))) return undefined;
    // The window holds the most that was counted, and not this request. It is usually a power of two.
    const rounded = Math.max(smallestWindow, 2 ** Math.ceil(Math.log2(this.#mostTokens)));
    return rounded <= expected * 1.25 ? rounded : this.#mostTokens;
  }
}
