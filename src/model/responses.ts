/** OpenAI's Responses API. Nothing is stored on the server, so each request carries the reasoning that came before. */
import type * as Api from "openai/resources/responses/responses";
import { type Fields, fields } from "./assembly.ts";
import { portableCallId } from "./call-ids.ts";
import { apiRoot } from "./gateway.ts";
import type { AssistantMessage, Message, UserContent } from "./messages.ts";
import { effortsFor, negotiate, optional, thinkingRefusal } from "./negotiation.ts";
import { quirksOf } from "./profiles.ts";
import { ResponsesAssembly } from "./responses-stream.ts";
import { readReply } from "./stream.ts";
import { clientOptions } from "./transport.ts";
import type { Wire } from "./wire.ts";

function userItems(content: readonly UserContent[]): Fields[] {
  const parts = content.flatMap((part): Api.ResponseInputContent[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "input_text", text: part.text.toWellFormed() }] : [];
    return [{ type: "input_image", detail: "auto", image_url: `data:${part.mediaType};base64,${part.data}` }];
  });
  return parts.length > 0 ? [{ type: "message", role: "user", content: parts }] : [];
}

/** Messages and calls go without their item ids: with one, the API demands the reasoning item that led to it. */
function assistantItems({ content }: AssistantMessage, own: boolean): Fields[] {
  const items: Fields[] = [];
  let phase: unknown;
  for (const part of content) {
    if (part.type === "thinking" && own) {
      const kept = fields(part.opaque);
      if (kept.type === "reasoning") items.push(kept);
      if (kept.type === "message") phase = kept.phase;
    } else if (part.type === "text" && part.text.trim()) {
      const text = { type: "output_text", text: part.text.toWellFormed(), annotations: [] };
      items.push({ type: "message", role: "assistant", content: [text], phase });
    } else if (part.type === "call") {
      const call_id = portableCallId(part.id, own);
      items.push({ type: "function_call", call_id, name: part.name, arguments: JSON.stringify(part.input) });
    }
  }
  // The API refuses reasoning that led to nothing.
  return items.slice(0, items.findLastIndex(({ type }) => type !== "reasoning") + 1);
}

function inputOf(messages: readonly Message[], model: string): Fields[] {
  const items: Fields[] = [];
  // Servers that translate to a chat template take neither two user turns in a row nor an image in a call's output.
  const said: UserContent[] = [];
  let own = false;
  for (const message of messages) {
    if (message.role === "user") said.push(...message.content);
    else if (message.role === "tool") {
      const call_id = portableCallId(message.callId, own);
      items.push({ type: "function_call_output", call_id, output: message.text.toWellFormed() });
      if (message.image) said.push({ type: "image", ...message.image });
    } else {
      own = message.model === model;
      const turn = assistantItems(message, own);
      if (turn.length > 0) items.push(...userItems(said.splice(0)), ...turn);
    }
  }
  return [...items, ...userItems(said)];
}

/** Like Chat Completions, it names no output limit. Reasoning counts against one, and the default fits the model. */
export const responsesWire: Wire = async (gateway, request, listener) => {
  const { OpenAI } = await import("openai");
  const client = new OpenAI(clientOptions(gateway, apiRoot(gateway)));
  const { system, messages, tool, mayCall, thinking, cacheKey } = request;
  const choices = {
    include: optional(["reasoning.encrypted_content"], /\binclude\b|encrypted.content/i),
    cacheKey: optional(true, /prompt_cache_key/),
    // OpenAI gives summaries only to verified organisations.
    summary: optional("auto", /summar/i),
    effort: { forms: effortsFor(thinking, quirksOf(gateway).efforts), refusal: thinkingRefusal },
    // A model that does not reason may refuse the whole field. That is an error only if thinking was asked for.
    reasons: { forms: thinking && thinking !== "off" ? [true] : [true, false], refusal: thinkingRefusal },
  };
  return negotiate(gateway, choices, async (chosen) => {
    const { include, effort } = chosen;
    const summary = effort === "none" ? undefined : chosen.summary;
    const body = {
      model: gateway.model,
      stream: true,
      store: false,
      instructions: system,
      // Left to itself the API makes a schema strict, which changes what it means.
      tools: [
        { type: "function", name: tool.name, description: tool.description, parameters: tool.schema, strict: false },
      ],
      input: inputOf(messages, gateway.model) as unknown as Api.ResponseInput,
      include,
      ...(chosen.cacheKey && { prompt_cache_key: cacheKey }),
      ...(!mayCall && { tool_choice: "none" }),
      ...(chosen.reasons && (effort || summary) && { reasoning: { effort, summary } }),
    } as Api.ResponseCreateParamsStreaming;
    const response = await client.responses.create(body, { signal: listener.signal }).asResponse();
    return readReply(response, new ResponsesAssembly(listener));
  });
};
