/** A conversation as the messages of Chat Completions, under the rules of one vendor. */
import type * as Api from "openai/resources/chat/completions";
import { type Fields, fields } from "./assembly.ts";
import { portableCallId, shortCallId } from "./call-ids.ts";
import { type AssistantMessage, callsOf, type Message, type UserContent, wordsOf } from "./messages.ts";
import type { Quirks } from "./profiles.ts";

/** Google documents this value for a call that no Gemini model made. */
const foreignSignature = { google: { thought_signature: "skip_thought_signature_validator" } };

/** Plain text goes as a string, which every server takes. */
function userTurn(content: readonly UserContent[]): Fields {
  const parts = content.flatMap((part): Api.ChatCompletionContentPart[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text.toWellFormed() }] : [];
    return [{ type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.data}` } }];
  });
  const plain = parts.every((part) => part.type === "text");
  return { role: "user", content: plain ? parts.map(({ text }) => text).join("\n\n") : parts };
}

const callId = (id: string, own: boolean, quirks: Quirks): string =>
  quirks.shortCallIds ? shortCallId(id) : portableCallId(id, own);

/** The fields that give a model its own thinking back. */
function reasoningOf(message: AssistantMessage, text: string, quirks: Quirks): Fields {
  const part = message.content.filter((one) => one.type === "thinking").find(({ field }) => field);
  if (!part?.field) return {};
  const { reasoning_details } = fields(part.opaque);
  if (reasoning_details && !quirks.reasoningField) return { reasoning_details };
  const field = quirks.reasoningField ?? part.field;
  const thinking = part.thinking.toWellFormed();
  if (field !== "content") return { [field]: thinking };
  const chunk = { type: "thinking", thinking: [{ type: "text", text: thinking }] };
  return { content: text ? [chunk, { type: "text", text }] : [chunk] };
}

function assistantTurn(message: AssistantMessage, own: boolean, quirks: Quirks): Fields | undefined {
  const text = wordsOf(message).toWellFormed();
  const calls = callsOf(message).map(({ id, name, input, extra }, at) => ({
    id: callId(id, own, quirks),
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
    extra_content: (own && extra) || (quirks.signedCalls && at === 0 ? foreignSignature : undefined),
  }));
  if (!text && calls.length === 0) return undefined;
  return {
    role: "assistant",
    content: text || null,
    ...(quirks.reasoningOnEveryTurn && { reasoning_content: "" }),
    ...(own && reasoningOf(message, text, quirks)),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

export function turnsOf(messages: readonly Message[], model: string, quirks: Quirks): Fields[] {
  const turns: Fields[] = [];
  // Many chat templates refuse two user turns in a row, and a tool result cannot hold an image.
  const said: UserContent[] = [];
  const endUserTurn = (): void => {
    if (said.length === 0) return;
    if (quirks.noUserAfterTool && turns.at(-1)?.role === "tool") {
      turns.push({ role: "assistant", content: "I have read the results." });
    }
    turns.push(userTurn(said.splice(0)));
  };
  let own = false;
  for (const message of messages) {
    if (message.role === "user") said.push(...message.content);
    else if (message.role === "tool") {
      const tool_call_id = callId(message.callId, own, quirks);
      turns.push({ role: "tool", tool_call_id, content: message.text.toWellFormed() });
      if (message.image) said.push({ type: "image", ...message.image });
    } else {
      own = message.model === model;
      const turn = assistantTurn(message, own, quirks);
      if (!turn) continue;
      endUserTurn();
      turns.push(turn);
    }
  }
  endUserTurn();
  return turns;
}

/** Marks the system prompt, the end of this request, and the end of the one before, whose cache is to be read. */
export function withBreakpoints(turns: readonly Fields[]): Fields[] {
  const marked = [0, turns.findLastIndex(({ role }) => role === "assistant") - 1, turns.length - 1];
  return turns.map((turn, at) => {
    if (!marked.includes(at) || !turn.content) return turn;
    const parts: Fields[] = Array.isArray(turn.content) ? turn.content : [{ type: "text", text: turn.content }];
    const last = parts.findLastIndex(({ type }) => type === "text");
    if (last < 0) return turn;
    return { ...turn, content: parts.with(last, { ...parts[last], cache_control: { type: "ephemeral" } }) };
  });
}
