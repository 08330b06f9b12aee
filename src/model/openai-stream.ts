import { parseJson } from "../base/text.ts";
import {
  type Assembly,
  amount,
  type CallPieces,
  eventIn,
  type Fields,
  fields,
  finishCall,
  string,
} from "./assembly.ts";
import { type AssistantContent, noUsage } from "./messages.ts";
import type { Listener, Reply } from "./wire.ts";

const stops = new Map([
  ["stop", "end_turn"],
  ["tool_calls", "tool_use"],
  ["length", "max_tokens"],
  ["content_filter", "refusal"],
]);

/** Servers that fail in the middle of a reply say so in place of a reason to stop. */
const failures = ["", "error", "abort", "insufficient_system_resource"];

const list = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fields) : []);

/** Builds a reply from the chunks of Chat Completions. */
export class OpenAiAssembly implements Assembly {
  ended = false;
  readonly #calls: CallPieces[] = [];
  readonly #open = new Map<unknown, CallPieces>();
  #text = "";
  #thinking = "";
  #field = "";
  #usage = noUsage();
  #stop = "";

  constructor(private readonly listener: Pick<Listener, "onText" | "onProgress">) {}

  take(data: string): void {
    this.ended = data.startsWith("[DONE]");
    const { choices, usage } = eventIn(data);
    if (usage) this.#count(fields(usage));
    const [choice = {}] = list(choices);
    const delta = fields(choice.delta);
    const text = string(delta.content) + string(delta.refusal);
    this.#field ||= ["reasoning_content", "reasoning"].find((field) => string(delta[field])) ?? "";
    const thinking = string(delta[this.#field]);
    const pieces = list(delta.tool_calls);
    if (text || thinking || pieces.length > 0) this.listener.onProgress();
    if (text) this.listener.onText(text);
    this.#text += text;
    this.#thinking += thinking;
    for (const piece of pieces) this.#extend(piece);
    this.#stop = string(choice.finish_reason) || this.#stop;
  }

  reply(): Reply | null {
    if (failures.includes(this.#stop)) return null;
    const content: AssistantContent[] = [
      ...(this.#thinking ? [{ type: "thinking" as const, thinking: this.#thinking, field: this.#field }] : []),
      { type: "text", text: this.#text },
      ...this.#calls.map(finishCall),
    ];
    return { content, stop: stops.get(this.#stop) ?? this.#stop, usage: this.#usage };
  }

  /** A new id starts a new call, also under an index that was used before. Without ids, a name after a whole call does. */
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
    call.json += json && typeof json === "object" ? JSON.stringify(json) : string(json);
    call.extra ??= piece.extra_content;
  }

  #count(usage: Fields): void {
    const cached = amount(fields(usage.prompt_tokens_details).cached_tokens);
    const input = Math.max(0, amount(usage.prompt_tokens) - cached);
    this.#usage = { input, output: amount(usage.completion_tokens), cache_read: cached, cache_write: 0 };
  }
}
