import type * as Api from "openai/resources/chat/completions";
import { apiRoot, type Gateway } from "./gateway.ts";
import { callsOf, type Message, type UserContent, wordsOf } from "./messages.ts";
import { OpenAiAssembly } from "./openai-stream.ts";
import { readReply } from "./stream.ts";
import { clientOptions } from "./transport.ts";
import type { ModelRequest, Wire } from "./wire.ts";

/** Plain text goes as a string, which every server takes. */
function userTurn(content: readonly UserContent[]): Api.ChatCompletionUserMessageParam {
  const parts = content.flatMap((part): Api.ChatCompletionContentPart[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text.toWellFormed() }] : [];
    return [{ type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.data}` } }];
  });
  const plain = parts.every((part) => part.type === "text");
  return { role: "user", content: plain ? parts.map(({ text }) => text).join("\n\n") : parts };
}

function turnsOf(messages: readonly Message[], model: string): Api.ChatCompletionMessageParam[] {
  const turns: Api.ChatCompletionMessageParam[] = [];
  // Many chat templates refuse two user turns in a row, and a tool result cannot hold an image.
  const said: UserContent[] = [];
  const endUserTurn = (): unknown => said.length > 0 && turns.push(userTurn(said.splice(0)));
  for (const message of messages) {
    if (message.role === "user") said.push(...message.content);
    else if (message.role === "tool") {
      turns.push({ role: "tool", tool_call_id: message.callId, content: message.text.toWellFormed() });
      if (message.image) said.push({ type: "image", ...message.image });
    } else {
      const content = wordsOf(message).toWellFormed() || null;
      const own = message.model === model;
      const calls = callsOf(message).map(({ id, name, input, extra }) => {
        const call = { id, type: "function" as const, function: { name, arguments: JSON.stringify(input) } };
        return own && extra ? { ...call, extra_content: extra } : call;
      });
      const thinking = message.content.flatMap((part) =>
        own && part.type === "thinking" && part.field ? [[part.field, part.thinking.toWellFormed()]] : [],
      );
      if (!content && calls.length === 0) continue;
      endUserTurn();
      turns.push({
        ...Object.fromEntries(thinking),
        role: "assistant",
        content,
        ...(calls.length > 0 && { tool_calls: calls }),
      });
    }
  }
  endUserTurn();
  return turns;
}

/** It names no output limit: servers disagree on the field, and each has a default that fits its model. */
function bodyOf({ model }: Gateway, request: ModelRequest): Api.ChatCompletionCreateParamsStreaming {
  const { system, messages, tool, mayCall, thinking } = request;
  return {
    model,
    stream: true,
    stream_options: { include_usage: true },
    tools: [
      { type: "function", function: { name: tool.name, description: tool.description, parameters: tool.schema } },
    ],
    messages: [{ role: "system", content: system }, ...turnsOf(messages, model)],
    ...(!mayCall && { tool_choice: "none" }),
    ...(thinking && { reasoning_effort: thinking === "off" ? "none" : thinking }),
  };
}

/** Chat Completions. */
export const openAiWire: Wire = async (gateway, request, listener) => {
  const { OpenAI } = await import("openai");
  const client = new OpenAI(clientOptions(gateway, apiRoot(gateway)));
  const response = await client.chat.completions
    .create(bodyOf(gateway, request), { signal: listener.signal })
    .asResponse();
  return readReply(response, new OpenAiAssembly(listener));
};
