import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import type * as Api from "@anthropic-ai/sdk/resources/messages";
import { AnthropicAssembly } from "./anthropic-stream.ts";
import { apiRoot, type Gateway } from "./gateway.ts";
import type { AssistantContent, Message, UserContent } from "./messages.ts";
import { negotiate, thinkingRefusal } from "./negotiation.ts";
import { readReply } from "./stream.ts";
import { clientOptions } from "./transport.ts";
import type { ModelRequest, ThinkingForm, Wire } from "./wire.ts";

const breakpoint = { type: "ephemeral" } as const;

function textBlocks(text: string): Api.TextBlockParam[] {
  return text.trim() ? [{ type: "text", text: text.toWellFormed() }] : [];
}

function userBlocks(part: UserContent): Array<Api.TextBlockParam | Api.ImageBlockParam> {
  if (part.type === "text") return textBlocks(part.text);
  return [{ type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } }];
}

/** Thinking is sent only to the model that wrote it, since its signature is valid for no other. */
function assistantBlocks(part: AssistantContent, sameModel: boolean): Api.ContentBlockParam[] {
  switch (part.type) {
    case "text":
      return textBlocks(part.text);
    case "thinking":
      return sameModel && part.signature !== undefined
        ? [{ type: "thinking", thinking: part.thinking, signature: part.signature }]
        : [];
    case "redacted_thinking":
      return sameModel ? [{ ...part }] : [];
    case "call":
      return [{ type: "tool_use", id: part.id, name: part.name, input: part.input }];
  }
}

function blocksOf(message: Message, model: string): Api.ContentBlockParam[] {
  if (message.role === "user") return message.content.flatMap(userBlocks);
  if (message.role === "assistant") {
    const blocks = message.content.flatMap((part) => assistantBlocks(part, message.model === model));
    while (blocks.at(-1)?.type.endsWith("thinking")) blocks.pop();
    return blocks;
  }
  const { callId, text, image, failed } = message;
  const content = image ? [...textBlocks(text), ...userBlocks({ type: "image", ...image })] : text.toWellFormed();
  return [{ type: "tool_result", tool_use_id: callId, content, ...(failed && { is_error: true }) }];
}

function turnsOf(messages: readonly Message[], model: string): Api.MessageParam[] {
  const turns: Array<{ role: "user" | "assistant"; content: Api.ContentBlockParam[] }> = [];
  for (const message of messages) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = blocksOf(message, model);
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content });
  }
  // The newest user turn writes the cache. The one before reads it, however many blocks lie between them.
  for (const { content } of turns.filter(({ role }) => role === "user").slice(-2)) {
    Object.assign(content.at(-1) ?? {}, { cache_control: breakpoint });
  }
  return turns;
}

const smallestBudget = 1024;

function thinkingOf(
  form: ThinkingForm | undefined,
  maxOutputTokens: number,
): Pick<Api.MessageCreateParams, "thinking" | "output_config"> {
  if (form?.type === "adaptive") {
    const { effort } = form;
    return { thinking: { type: "adaptive", display: "summarized" }, ...(effort && { output_config: { effort } }) };
  }
  if (form?.type !== "enabled") return form ? { thinking: { type: form.type } } : {};
  // The budget is part of the output limit, so a quarter of that is kept for the answer.
  const budget_tokens = Math.min(form.budget, Math.floor(maxOutputTokens * 0.75));
  // The models that take a budget summarise their thinking without being asked.
  return budget_tokens < smallestBudget ? {} : { thinking: { type: "enabled", budget_tokens } };
}

function bodyOf(
  { model }: Gateway,
  request: ModelRequest,
  form: ThinkingForm | undefined,
): Api.MessageCreateParamsStreaming {
  const { system, messages, tool, mayCall, maxOutputTokens } = request;
  return {
    model,
    stream: true,
    tools: [{ name: tool.name, description: tool.description, input_schema: tool.schema }],
    system: textBlocks(system).map((block) => ({ ...block, cache_control: breakpoint })),
    messages: turnsOf(messages, model),
    max_tokens: maxOutputTokens,
    ...(!mayCall && { tool_choice: { type: "none" } }),
    ...thinkingOf(form, maxOutputTokens),
  };
}

/** The Messages API. */
export const anthropicWire: Wire = async (gateway, request, listener) => {
  const options = {
    ...clientOptions(gateway, apiRoot(gateway)),
    streamIdleTimeout: null,
    openTelemetry: false as const,
  };
  const choices = { thinking: { forms: request.thinkingForms ?? [], refusal: thinkingRefusal } };
  return negotiate(gateway, choices, async ({ thinking }) => {
    const response = await new BaseAnthropic(options)
      .post("/messages", { body: bodyOf(gateway, request, thinking), stream: true, signal: listener.signal })
      .asResponse();
    return readReply(response, new AnthropicAssembly(listener));
  });
};
