import { setTimeout as sleep } from "node:timers/promises";
import { inBackground, onAbort } from "../base/concurrency.ts";
import { newId } from "../base/ids.ts";
import { Adaptation } from "./adaptation.ts";
import { explain } from "./explain.ts";
import { GatewayError, toGatewayError } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import { type AssistantContent, type AssistantMessage, callsOf, type Message } from "./messages.ts";
import { costOf, loadPrices } from "./prices.ts";
import { replaysThinking, withDigest } from "./replay.ts";
import type { ModelRequest, Question, Reply } from "./wire.ts";
import { sendRequest } from "./wires.ts";

export type ModelEvent =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "retry"; attempt: number; wait_ms: number; reason: string }
  | { type: "notice"; message: string };

export interface ModelOptions {
  /** The main gateway, then its fallbacks in the order in which they take over. */
  gateways: readonly [Gateway, ...Gateway[]];
  thinking?: ModelRequest["thinking"];
  maxRetries: number;
  maxOutputTokens: number;
  stallTimeoutSecs: number;
}

type Emit = (event: ModelEvent) => void;

const longestWaitMs = 5 * 60_000;

/** Returns the `GatewayError` behind an error that `Model.ask` threw, if there is one. */
export function gatewayErrorIn(error: unknown): GatewayError | undefined {
  return error instanceof Error && error.cause instanceof GatewayError ? error.cause : undefined;
}

/** Sends requests to a model. All retries, stall timeouts and moves to a fallback are decided here. */
export class Model {
  /** What has been learnt about the gateway in use. It is replaced when a fallback takes over. */
  adaptation: Adaptation;
  readonly #fallbacks: Gateway[];
  #answered = false;
  /** The price table is loaded while the first reply streams, so that no turn waits for it. */
  #pricesLoaded: Promise<unknown> | undefined;

  constructor(private options: ModelOptions) {
    const [first, ...fallbacks] = options.gateways;
    this.adaptation = new Adaptation(first, options);
    this.#fallbacks = fallbacks;
  }

  get gateway(): Gateway {
    return this.adaptation.gateway;
  }

  /** Sets the thinking level of later requests, also at a fallback. */
  thinkAt(thinking: ModelOptions["thinking"]): void {
    this.options = { ...this.options, thinking };
    this.adaptation.thinkAt(thinking);
  }

  /** Returns the context window in tokens. The gateway is asked only if the settings do not give it. */
  window(signal: AbortSignal): Promise<number> {
    return this.adaptation.lookUpWindow(signal);
  }

  /** Returns a complete reply. It throws a `ProfferError`, whose cause is the `GatewayError`, or the signal's reason. */
  async ask(
    question: Question,
    signal: AbortSignal,
    emit: Emit,
    maxRetries = this.options.maxRetries,
  ): Promise<AssistantMessage> {
    let dropThinking = false;
    for (let attempt = 1, failures = 0; ; attempt++) {
      const request = await this.adaptation.requestFor(question, dropThinking, signal);
      try {
        const reply = await this.#messageOf(await this.#tryOnce(request, signal, emit), question.messages);
        this.adaptation.noteReply();
        this.#answered = true;
        return withDigest(this.gateway, request, dropThinking ? { ...reply, earlierThinkingDropped: true } : reply);
      } catch (cause) {
        signal.throwIfAborted();
        const error = toGatewayError(cause);
        const adapted = this.adaptation.adaptTo(error, request);
        if (adapted?.notice) emit({ type: "notice", message: adapted.notice });
        // Only the server can check replayed thinking, so any rejection that is not explained may be about that.
        const blamesThinking = !adapted && error.fault === "invalid" && replaysThinking(request.messages);
        dropThinking ||= blamesThinking;
        const wait = adapted || blamesThinking ? 0 : this.#waitAfter(error, ++failures, maxRetries);
        if (wait === undefined) {
          this.#fallBack(error, emit);
          failures = 0;
        }
        emit({ type: "retry", attempt, wait_ms: wait ?? 0, reason: error.message });
        await sleep(wait, undefined, { signal });
      }
    }
  }

  async #tryOnce(request: ModelRequest, signal: AbortSignal, emit: Emit): Promise<Reply> {
    const { stallTimeoutSecs } = this.options;
    const stop = new AbortController();
    const stall = (): void => stop.abort(new GatewayError("transient", `nothing came for ${stallTimeoutSecs} s`));
    const timer = setTimeout(stall, Math.min(stallTimeoutSecs * 1000, 2 ** 31 - 1));
    const stopListening = onAbort(signal, () => stop.abort());
    try {
      return await sendRequest(this.gateway, request, {
        signal: stop.signal,
        onText: (text) => emit({ type: "text", text }),
        onThinking: (text) => emit({ type: "thinking", text }),
        onProgress: () => {
          timer.refresh();
          this.#pricesLoaded ??= inBackground(loadPrices(this.gateway));
        },
      });
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : error;
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }

  /** Returns how long to wait before this gateway is tried again, or undefined if it should not be. */
  #waitAfter({ fault, details }: GatewayError, failures: number, maxRetries: number): number | undefined {
    const mayPass = fault === "transient" || (fault === "unreachable" && this.#answered);
    if (!mayPass || failures > maxRetries) return undefined;
    const backoff = Math.min(30_000, 500 * 2 ** (failures - 1)) * (0.8 + Math.random() * 0.2);
    const wait = Math.round(details.retryAfterMs ?? backoff);
    return wait > longestWaitMs ? undefined : wait;
  }

  #fallBack(error: GatewayError, emit: Emit): void {
    const next = error.fault === "overflow" || error.fault === "invalid" ? undefined : this.#fallbacks.shift();
    const minutes = Math.round((error.details.retryAfterMs ?? 0) / 60_000);
    if (minutes > 0) error.message += ` (it asks to wait ${minutes} minutes)`;
    if (!next) throw explain(error, this.gateway, this.#answered);
    emit({ type: "notice", message: `${this.gateway.model} failed, so ${next.model} at ${next.endpoint} takes over.` });
    this.adaptation = new Adaptation(next, this.options);
  }

  async #messageOf({ content, stop, usage }: Reply, history: readonly Message[]): Promise<AssistantMessage> {
    const { model } = this.gateway;
    const cost = await costOf(this.gateway, usage);
    const cut = stop === "max_tokens" || stop === "model_context_window_exceeded";
    const parts = content.filter((part) => part.type !== "text" || part.text.trim());
    // The output limit may have cut the last call anywhere, also where its JSON happens to close.
    if (cut && parts.at(-1)?.type === "call") parts.pop();
    return {
      role: "assistant",
      content: withUniqueIds(parts, history),
      model,
      stop: cut ? "max_tokens" : stop,
      usage,
      ...(cost !== undefined && { cost }),
    };
  }
}

/** Replaces missing and repeated call ids. Some servers produce them, and others reject them. */
function withUniqueIds(parts: AssistantContent[], history: readonly Message[]): AssistantContent[] {
  const used = new Set(history.flatMap((one) => (one.role === "assistant" ? callsOf(one).map(({ id }) => id) : [])));
  return parts.map((part) => {
    if (part.type !== "call") return part;
    const id = /^[\w-]+$/.test(part.id) && !used.has(part.id) ? part.id : `call_${newId()}`;
    used.add(id);
    return { ...part, id };
  });
}
