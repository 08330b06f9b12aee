import type * as Api from "openai/resources/chat/completions";
import type { Fields } from "./assembly.ts";
import { apiRoot, type Gateway } from "./gateway.ts";
import { effortsFor, negotiate, optional, thinkingRefusal } from "./negotiation.ts";
import { OpenAiAssembly } from "./openai-stream.ts";
import { turnsOf, withBreakpoints } from "./openai-turns.ts";
import { type Quirks, quirksOf } from "./profiles.ts";
import { readReply } from "./stream.ts";
import { clientOptions } from "./transport.ts";
import type { ModelRequest, ThinkingLevel, Wire } from "./wire.ts";

/** The ways to ask this vendor for a level of thinking, the best first. */
function thinkingForms(level: ThinkingLevel | undefined, { thinking: style, efforts }: Quirks): Fields[] {
  const hasSwitch = style === "switch" || style === "either";
  const enabled = { thinking: { type: "enabled" } };
  const forms = effortsFor(level, efforts).map((effort): Fields => {
    if (!effort) return {};
    if (style === "nested") return { reasoning: { effort } };
    if (hasSwitch && effort === "none") return { thinking: { type: "disabled" } };
    return { ...(style === "switch" && enabled), reasoning_effort: effort };
  });
  // The older models of these vendors have the switch and no levels.
  return hasSwitch && level && level !== "off" ? [...forms, enabled] : forms;
}

/** The body has no output limit: servers disagree on the field, and each has a default that fits its model. */
function bodyOf({ model }: Gateway, request: ModelRequest, quirks: Quirks): Fields {
  const { system, messages, tool, mayCall, cacheKey } = request;
  const turns = [{ role: "system", content: system }, ...turnsOf(messages, model, quirks)];
  return {
    model,
    stream: true,
    tools: [
      { type: "function", function: { name: tool.name, description: tool.description, parameters: tool.schema } },
    ],
    messages: quirks.claudeBreakpoints && /claude|anthropic\//.test(model) ? withBreakpoints(turns) : turns,
    ...(!mayCall && { tool_choice: "none" }),
    ...(quirks.cacheKey && { prompt_cache_key: cacheKey }),
  };
}

/** Chat Completions. */
export const openAiWire: Wire = async (gateway, request, listener) => {
  const { OpenAI } = await import("openai");
  const client = new OpenAI(clientOptions(gateway, apiRoot(gateway)));
  const quirks = quirksOf(gateway);
  const choices = {
    stream_options: optional({ include_usage: true }, /stream_options/),
    thinking: { forms: thinkingForms(request.thinking, quirks), refusal: thinkingRefusal },
  };
  return negotiate(gateway, choices, async ({ stream_options, thinking }) => {
    const body: unknown = { ...bodyOf(gateway, request, quirks), stream_options, ...thinking, ...quirks.fields };
    const response = await client.chat.completions
      .create(body as Api.ChatCompletionCreateParamsStreaming, { signal: listener.signal })
      .asResponse();
    return readReply(response, new OpenAiAssembly(listener));
  });
};
