import { setTimeout as sleep } from "node:timers/promises";
import { onAbort, withTimeout } from "../base/concurrency.ts";
import { newId } from "../base/ids.ts";
import { describeModel } from "./catalogue.ts";
import { explain } from "./explain.ts";
import { GatewayError, toGatewayError } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import { type AssistantContent, type AssistantMessage, callsOf, type Message, withoutImages } from "./messages.ts";
import { costOf, knownWindow } from "./prices.ts";
import type { ModelRequest, Reply } from "./wire.ts";
import { sendRequest } from "./wires.ts";

export type ModelEvent =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "retry"; attempt: number; wait_ms: number; reason: string }
  | { type: "notice"; message: string };

export interface ModelOptions {
  /** The first is used until it is exhausted, then the next. */
  gateways: readonly [Gateway, ...Gateway[]];
  thinking?: ModelRequest["thinking"];
  maxRetries: number;
  maxOutputTokens: number;
  stallTimeoutSecs: number;
}

export type Question = Pick<ModelRequest, "system" | "messages" | "tool" | "mayCall">;
type Emit = (event: ModelEvent) => void;

const defaultWindow = 128_000;
const longestWaitMs = 5 * 60_000;

/** A model that can be relied on: it retries, gives up on a stall and moves to a fallback. The one retry policy. */
export class Model {
  gateway: Gateway;
  readonly #fallbacks: Gateway[];
  readonly #cacheKey = newId();
  #answered = false;
  #takesImages = true;
  #window: number | undefined;
  #outputLimit: number;

  constructor(private readonly options: ModelOptions) {
    [this.gateway, ...this.#fallbacks] = options.gateways;
    this.#window = this.gateway.contextWindow;
    this.#outputLimit = options.maxOutputTokens;
  }

  /** In tokens. The gateway is asked only once, and only if the settings do not say. */
  async window(signal: AbortSignal): Promise<number> {
    if (this.#window) return this.#window;
    const facts = await describeModel(this.gateway, withTimeout(signal, 3000));
    if (signal.aborted) return defaultWindow;
    this.#window = facts.window ?? (await knownWindow(this.gateway)) ?? defaultWindow;
    return this.#window;
  }

  /** For when a request has shown the window to be smaller than was thought. */
  narrowWindow(tokens: number): void {
    this.#window = Math.min(Math.floor(tokens), this.#window ?? Number.POSITIVE_INFINITY);
  }

  get maxOutputTokens(): number {
    return Math.min(this.#outputLimit, Math.ceil((this.#window ?? Number.POSITIVE_INFINITY) / 4));
  }

  /** A whole reply. It throws a `ProfferError`, whose cause is the `GatewayError`, or the signal's reason. */
  async ask(question: Question, signal: AbortSignal, emit: Emit): Promise<AssistantMessage> {
    for (let attempt = 1, failures = 0; ; attempt++) {
      try {
        const reply = await this.#tryOnce(question, signal, emit);
        this.#answered = true;
        return await this.#messageOf(reply, question.messages);
      } catch (cause) {
        signal.throwIfAborted();
        const error = toGatewayError(cause);
        const adapted = this.#loweredOutputLimit(error) || this.#gaveUpImages(error, question, emit);
        const wait = adapted ? 0 : this.#waitAfter(error, ++failures);
        if (wait === undefined) {
          this.#fallBack(error, emit);
          failures = 0;
        }
        emit({ type: "retry", attempt, wait_ms: wait ?? 0, reason: error.message });
        await sleep(wait, undefined, { signal });
      }
    }
  }

  async #tryOnce(question: Question, signal: AbortSignal, emit: Emit): Promise<Reply> {
    const { stallTimeoutSecs, thinking } = this.options;
    const request = new AbortController();
    const stall = (): void => request.abort(new GatewayError("transient", `nothing came for ${stallTimeoutSecs} s`));
    const timer = setTimeout(stall, Math.min(stallTimeoutSecs * 1000, 2 ** 31 - 1));
    const stopListening = onAbort(signal, () => request.abort());
    try {
      return await sendRequest(
        this.gateway,
        {
          ...question,
          messages: this.#takesImages ? question.messages : question.messages.map(withoutImages),
          thinking,
          cacheKey: this.#cacheKey,
          maxOutputTokens: this.maxOutputTokens,
        },
        {
          signal: request.signal,
          onText: (text) => emit({ type: "text", text }),
          onThinking: (text) => emit({ type: "thinking", text }),
          onProgress: () => timer.refresh(),
        },
      );
    } catch (error) {
      throw request.signal.aborted ? request.signal.reason : error;
    } finally {
      clearTimeout(timer);
      stopListening();
    }
  }

  /** The default is more than some models can write. */
  #loweredOutputLimit({ details: { outputLimit } }: GatewayError): boolean {
    if (!outputLimit || outputLimit >= this.maxOutputTokens) return false;
    this.#outputLimit = outputLimit;
    return true;
  }

  /** An image that is refused stays in the history, and would fail every later request. */
  #gaveUpImages({ details }: GatewayError, { messages }: Question, emit: Emit): boolean {
    if (!this.#takesImages || !details.aboutImages || messages.every((one) => withoutImages(one) === one)) return false;
    this.#takesImages = false;
    emit({ type: "notice", message: "The gateway refused an image, so the model gets none from here on." });
    return true;
  }

  /** How long to wait before this gateway is tried again; undefined when that is of no use. */
  #waitAfter({ fault, details }: GatewayError, failures: number): number | undefined {
    const mayPass = fault === "transient" || (fault === "unreachable" && this.#answered);
    if (!mayPass || failures > this.options.maxRetries) return undefined;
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
    this.gateway = next;
    this.#takesImages = true;
    this.#outputLimit = this.options.maxOutputTokens;
    this.#window = next.contextWindow;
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
      content: withSoundIds(parts, history),
      model,
      stop: cut ? "max_tokens" : stop,
      usage,
      ...(cost !== undefined && { cost }),
    };
  }
}

/** Some servers give no id, or the same one in every turn; others reject both. */
function withSoundIds(parts: AssistantContent[], history: readonly Message[]): AssistantContent[] {
  const used = new Set(history.flatMap((one) => (one.role === "assistant" ? callsOf(one).map(({ id }) => id) : [])));
  return parts.map((part) => {
    if (part.type !== "call") return part;
    const id = /^[\w-]+$/.test(part.id) && !used.has(part.id) ? part.id : `call_${newId()}`;
    used.add(id);
    return { ...part, id };
  });
}
