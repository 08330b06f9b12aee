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
import { type AssistantContent, noUsage, type Usage } from "./messages.ts";
import type { Listener, Reply } from "./wire.ts";

type Block = Exclude<AssistantContent, { type: "call" }> | ({ type: "pieces"; given: unknown } & CallPieces);

const usageFields: Record<keyof Usage, string> = {
  input: "input_tokens",
  output: "output_tokens",
  cache_read: "cache_read_input_tokens",
  cache_write: "cache_creation_input_tokens",
};

function blockOf(start: Fields): Block | undefined {
  switch (start.type) {
    case "text":
      return { type: "text", text: "" };
    case "thinking":
      return { type: "thinking", thinking: string(start.thinking), signature: string(start.signature) };
    case "redacted_thinking":
      return { type: "redacted_thinking", data: string(start.data) };
    case "tool_use":
      return { type: "pieces", id: string(start.id), name: string(start.name), json: "", given: start.input };
    default:
      return undefined;
  }
}

/** Builds a reply from the events of the Messages API. Unknown events and blocks are ignored. */
export class AnthropicAssembly implements Assembly {
  ended = false;
  readonly #blocks: Block[] = [];
  /** Maps each index to the block that last started with it, because some gateways reuse an index. */
  readonly #open = new Map<unknown, Block | undefined>();
  readonly #usage = noUsage();
  #stop = "";
  #isInBlock = false;
  /** While a thinking block is open and its text is omitted, pings are all that arrives. */
  #isThinking = false;

  constructor(private readonly listener: Omit<Listener, "signal">) {}

  take(data: string): void {
    const event = eventIn(data);
    const isProgress = event.type === "ping" ? this.#isThinking : /^(message|content_block)_/.test(string(event.type));
    if (isProgress) this.listener.onProgress();
    if (event.type === "content_block_stop") [this.#isThinking, this.#isInBlock] = [false, false];
    if (event.type === "message_start") this.#count(fields(event.message).usage);
    if (event.type === "content_block_start") this.#start(event.index, fields(event.content_block));
    if (event.type === "content_block_delta") this.#extend(this.#open.get(event.index), fields(event.delta));
    if (event.type === "message_delta") {
      this.#stop = string(fields(event.delta).stop_reason) || this.#stop;
      this.#count(event.usage);
    }
    if (event.type === "message_stop") this.ended = true;
  }

  reply(): Reply | null {
    // A proxy whose own connection broke may still end its stream with `message_stop`.
    if (!this.ended || (this.#isInBlock && !this.#stop)) return null;
    const content = this.#blocks.map((block) =>
      block.type === "pieces" ? finishCall({ ...block, json: block.json || JSON.stringify(block.given ?? {}) }) : block,
    );
    return { content, stop: this.#stop || "end_turn", usage: this.#usage };
  }

  #start(index: unknown, start: Fields): void {
    const block = blockOf(start);
    this.#open.set(index, block);
    this.#isInBlock = true;
    this.#isThinking = block?.type === "thinking" || block?.type === "redacted_thinking";
    if (block) this.#blocks.push(block);
    if (block?.type === "thinking" && block.thinking) this.listener.onThinking(block.thinking);
    if (block?.type === "text") this.#extend(block, start);
  }

  #extend(block: Block | undefined, delta: Fields): void {
    if (block?.type === "pieces") block.json += string(delta.partial_json);
    if (block?.type === "thinking") {
      block.thinking += string(delta.thinking);
      block.signature += string(delta.signature);
      if (string(delta.thinking)) this.listener.onThinking(string(delta.thinking));
    }
    if (block?.type === "text" && string(delta.text)) {
      block.text += string(delta.text);
      this.listener.onText(string(delta.text));
    }
  }

  #count(usage: unknown): void {
    for (const [name, field] of Object.entries(usageFields) as Array<[keyof Usage, string]>) {
      this.#usage[name] = amount(fields(usage)[field]) || this.#usage[name];
    }
  }
}
