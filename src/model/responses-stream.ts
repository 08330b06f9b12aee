import {
  type Assembly,
  amount,
  argumentsIn,
  eventIn,
  type Fields,
  fields,
  finishCall,
  list,
  string,
} from "./assembly.ts";
import { GatewayError, replyError } from "./faults.ts";
import type { AssistantContent, Usage } from "./messages.ts";
import type { Listener, Reply } from "./wire.ts";

const lastEvents = ["response.completed", "response.incomplete", "response.failed"];

const incompleteStops = new Map([
  ["max_output_tokens", "max_tokens"],
  ["max_tokens", "max_tokens"],
  ["content_filter", "refusal"],
]);

const textsIn = (parts: unknown): string[] => list(parts).map((part) => string(part.text) || string(part.refusal));

/** A text part has no room for its `phase`, so a thinking part without words carries it in front of the text. */
function partsOf(item: Fields): AssistantContent[] {
  switch (item.type) {
    case "reasoning": {
      const { status: _, ...opaque } = item;
      const [summary, content] = [textsIn(item.summary).join("\n\n"), textsIn(item.content).join("")];
      // An item with nothing but an id refers to a stored response, and there is none.
      const replayable = Boolean(item.encrypted_content || content);
      return [{ type: "thinking", thinking: summary || content, ...(replayable && { opaque }) }];
    }
    case "message": {
      const text = { type: "text" as const, text: string(item.content) || textsIn(item.content).join("") };
      if (!item.phase) return [text];
      return [{ type: "thinking", thinking: "", opaque: { type: "message", phase: item.phase } }, text];
    }
    case "function_call":
      return [finishCall({ id: string(item.call_id), name: string(item.name), json: argumentsIn(item.arguments) })];
    default:
      return [];
  }
}

function usageOf(usage: Fields): Usage {
  const details = fields(usage.input_tokens_details);
  const [cache_read, cache_write] = [amount(details.cached_tokens), amount(details.cache_write_tokens)];
  const input = Math.max(0, amount(usage.input_tokens) - cache_read - cache_write);
  return { input, output: amount(usage.output_tokens), cache_read, cache_write };
}

/**
 * Builds a reply from the events of the Responses API. Deltas are shown, but the reply is made of whole items, since
 * other servers number their deltas wrongly or not at all.
 */
export class ResponsesAssembly implements Assembly {
  ended = false;
  readonly #done: Fields[] = [];
  readonly #callsBegun = new Set<unknown>();
  #text = "";
  #thought = false;
  #response: Fields | undefined;

  constructor(private readonly listener: Omit<Listener, "signal">) {}

  take(data: string): void {
    const event = eventIn(data);
    const type = string(event.type);
    const item = fields(event.item);
    if (type.startsWith("response.")) this.listener.onProgress();
    if (/^response\.(output_text|refusal)\.delta$/.test(type)) this.#say(string(event.delta));
    if (/^response\.reasoning(_summary)?(_text)?\.delta$/.test(type)) this.#think(string(event.delta));
    if (type === "response.reasoning_summary_part.added" && this.#thought) this.#think("\n\n");
    if (type === "response.output_item.added" && item.type === "function_call") this.#callsBegun.add(item.call_id);
    if (type === "response.output_item.done") this.#done.push(item);
    if (lastEvents.includes(type)) {
      const response = fields(event.response);
      // Some servers end every stream with `response.completed`, and tell the truth in its status.
      const status = (type === "response.completed" && string(response.status)) || type.slice("response.".length);
      this.#response = { ...response, status };
    }
    this.ended = Boolean(this.#response) || data.startsWith("[DONE]");
  }

  reply(): Reply | null {
    if (!this.#response) return null;
    const { status, error, incomplete_details, output, usage } = this.#response;
    if (status === "failed") throw replyError(undefined, JSON.stringify({ error: error ?? "the response failed" }));
    const reason = string(fields(incomplete_details).reason);
    const cut = status === "incomplete" ? incompleteStops.get(reason || "max_tokens") : undefined;
    if (status !== "completed" && !cut) throw new GatewayError("transient", `the reply broke off: ${reason || status}`);

    const content = this.#items(list(output)).flatMap(partsOf);
    const calls = content.filter(({ type }) => type === "call").length;
    if (!cut && calls < this.#callsBegun.size) return null;
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
    if (!this.#text) this.#say(text);
    else if (!text) content.splice(content.length - calls, 0, { type: "text", text: this.#text });
    return { content, stop: cut ?? (calls > 0 ? "tool_use" : "end_turn"), usage: usageOf(fields(usage)) };
  }

  /** A server may give the items as each ends, in the last event, or both, and encrypt reasoning in only one place. */
  #items(output: Fields[]): Fields[] {
    const items = output.length >= this.#done.length ? output : this.#done;
    return items.map((item) => {
      const encrypted = [item, ...this.#done, ...output].find((one) => one.id === item.id && one.encrypted_content);
      return encrypted ? { ...item, encrypted_content: encrypted.encrypted_content } : item;
    });
  }

  #say(text: string): void {
    this.#text += text;
    if (text) this.listener.onText(text);
  }

  #think(text: string): void {
    if (!text) return;
    this.#thought = true;
    this.listener.onThinking(text);
  }
}
