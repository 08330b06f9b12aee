import { parseJson } from "../base/text.ts";
import {
  type Assembly,
  amount,
  argumentsIn,
  type CallPieces,
  eventIn,
  type Fields,
  fields,
  finishCall,
  list,
  string,
} from "./assembly.ts";
import { GatewayError, replyError } from "./faults.ts";
import { type AssistantContent, noUsage, type Usage } from "./messages.ts";
import type { Listener, Reply } from "./wire.ts";

/** Any other `finish_reason`, such as `network_error`, is a failure in the middle of the reply. */
const finishReasons = {
  end_turn: /^(stop|end|end_turn|eos|eos_token|stop_sequence|completed?)$/i,
  tool_use: /^(tool_calls?|tool_use|function_call)$/i,
  max_tokens: /^(length|model_length|max_tokens)$/i,
  refusal: /^(content_filter|refusal|sensitive|safety|recitation|prohibited_content)/i,
};

const reasoningFields = ["reasoning_content", "reasoning", "reasoning_text"];

/** The text of a string, or of Mistral's list of chunks. */
const textIn = (content: unknown): string =>
  string(content) ||
  list(content)
    .map(({ text }) => string(text))
    .join("");

function usageOf(usage: Fields): Usage {
  const details = fields(usage.prompt_tokens_details);
  const prompt = amount(usage.prompt_tokens);
  // The last three are DeepSeek's, Kimi's and Mistral's.
  const cache_read = amount(
    details.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens || usage.num_cached_tokens,
  );
  const cache_write = amount(details.cache_write_tokens || usage.cache_creation_input_tokens);
  // Gemini and xAI count thinking only in the total.
  const output = Math.max(amount(usage.completion_tokens), prompt && amount(usage.total_tokens) - prompt);
  return { input: Math.max(0, prompt - cache_read - cache_write), output, cache_read, cache_write };
}

/** Builds a reply from the chunks of Chat Completions. */
export class OpenAiAssembly implements Assembly {
  ended = false;
  readonly #calls: CallPieces[] = [];
  readonly #open = new Map<unknown, CallPieces>();
  readonly #details: Fields[] = [];
  #text = "";
  #thinking = "";
  #field = "";
  #usage = noUsage();
  #finishReason = "";

  constructor(private readonly listener: Omit<Listener, "signal">) {}

  take(data: string): void {
    this.ended = data.startsWith("[DONE]");
    const event = eventIn(data);
    const [choice = {}] = list(event.choices);
    const groq = fields(event.x_groq);
    const error = choice.error || groq.error;
    if (error) throw replyError(undefined, JSON.stringify({ error }));
    const usage = event.usage ?? choice.usage ?? groq.usage;
    if (usage) this.#usage = usageOf(fields(usage));

    const delta = fields(choice.delta);
    const text = textIn(delta.content) + string(delta.refusal);
    const details = list(delta.reasoning_details);
    const thinking = this.#thinkingIn(delta) || details.map((one) => string(one.text ?? one.summary)).join("");
    const pieces = list(delta.tool_calls);
    if (text || thinking || pieces.length > 0 || details.length > 0) this.listener.onProgress();
    if (thinking) this.listener.onThinking(thinking);
    if (text) this.listener.onText(text);
    this.#text += text;
    this.#thinking += thinking;
    for (const detail of details) this.#addDetail(detail);
    for (const piece of pieces) this.#extend(piece);
    this.#finishReason = string(choice.finish_reason) || this.#finishReason;
  }

  reply(): Reply | null {
    const stop = this.#stop();
    if (!stop) return null;
    const content = [
      ...this.#thinkingParts(),
      { type: "text" as const, text: this.#text },
      ...this.#calls.map(finishCall),
    ];
    return { content, stop, usage: this.#usage };
  }

  #stop(): string | undefined {
    const reason = this.#finishReason;
    if (!reason) {
      // Some servers never give a reason. Their reply counts if the stream was ended properly and no call is cut.
      if (!this.ended || this.#calls.some(({ json }) => parseJson(json) === undefined)) return undefined;
      if (this.#calls.length > 0) return "tool_use";
      return this.#text ? "end_turn" : undefined;
    }
    // Gemini reports a call that it could not parse as a filter, with `MALFORMED_FUNCTION_CALL` after it.
    const stop = /malformed/i.test(reason)
      ? undefined
      : Object.entries(finishReasons).find(([, words]) => words.test(reason));
    if (stop) return stop[0];
    throw new GatewayError(/context_window/.test(reason) ? "overflow" : "transient", `the reply broke off: ${reason}`);
  }

  #thinkingIn(delta: Fields): string {
    const chunks = list(delta.content)
      .map(({ thinking }) => textIn(thinking))
      .join("");
    this.#field ||= chunks ? "content" : (reasoningFields.find((field) => string(delta[field])) ?? "");
    return this.#field === "content" ? chunks : string(delta[this.#field]);
  }

  #thinkingParts(): AssistantContent[] {
    const part = { type: "thinking" as const, thinking: this.#thinking, field: this.#field || "reasoning" };
    if (this.#details.length === 0) return this.#thinking ? [part] : [];
    const bound = this.#details.some(({ format, signature }) =>
      format ? /^anthropic/.test(string(format)) : signature,
    );
    return [{ ...part, opaque: { reasoning_details: this.#details }, ...(bound && { bound }) }];
  }

  /** OpenRouter streams an entry of text in pieces, its signature last, and wants the whole entry back. */
  #addDetail(piece: Fields): void {
    const last = this.#details.at(-1);
    const key = piece.type === "reasoning.text" ? "text" : piece.type === "reasoning.summary" ? "summary" : undefined;
    const continues = last && last.type === piece.type && (piece.index ?? last.index) === last.index;
    if (!key || !continues || (last.signature && piece.text)) {
      this.#details.push(piece);
      return;
    }
    const words = string(last[key]) + string(piece[key]);
    for (const [name, value] of Object.entries(piece)) last[name] ||= value;
    last[key] = words;
  }

  /** A new id starts a new call, even at a used index. Without ids, a name that follows complete JSON starts one. */
  #extend(piece: Fields): void {
    const id = string(piece.id);
    const { name, arguments: json } = fields(piece.function);
    let call = this.#open.get(piece.index);
    if (!call || (id ? id !== call.id : name && parseJson(call.json) !== undefined)) {
      call = { id, name: "", json: "" };
      this.#open.set(piece.index, call);
      this.#calls.push(call);
    }
    call.name ||= string(name);
    call.json += argumentsIn(json);
    call.extra ??= piece.extra_content;
  }
}
