// Where vendors differ from plain Chat Completions. `fault` complains about a request; `reply` shapes an answer.
// "pi" is api/openai-completions.js of the npm package @earendil-works/pi-ai 1.10.
import { digest, seal, unseal } from "./seal.js";

const assistantTurns = (messages) => [...messages.entries()].filter(([, { role }]) => role === "assistant");
const sinceLastUser = (messages) => {
  const last = messages.findLastIndex(({ role }) => role === "user");
  return assistantTurns(messages).filter(([at]) => at > last);
};
const thought = ({ thinking }) => (thinking === false ? undefined : (thinking ?? "Let me think."));
let lastId = 0;

/** Tools with reasoning, and `-pro` and `-codex` models, need Responses (the `openai` package's types; BerriAI/litellm#34569). */
export const openAiChat = {
  fault({ body }) {
    if (/-(pro|codex)\b/.test(body.model)) {
      return { status: 404, message: "This model is only supported in v1/responses and not in v1/chat/completions." };
    }
    if (/^gpt-[34]/.test(body.model)) return;
    if (body.tools?.length > 0 && body.reasoning_effort !== "none") {
      return `Function tools with reasoning_effort are not supported for ${body.model} in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.`;
    }
    if ("max_tokens" in body) return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
  },
  reply: (reply) => ({ ...reply, thinking: undefined }),
};

/** Reasoning models reason unasked, and give a summary only on request (the `openai` package's types). */
export const openAiResponses = {
  reply(reply, { body }) {
    const reasons = body.reasoning?.effort !== "none" && !/^gpt-[34]/.test(body.model) && reply.thinking !== false;
    const summary = body.reasoning?.summary ? thought(reply) : "";
    return { ...reply, thinking: reasons ? summary : undefined };
  },
};

const isClaude = ({ model }) => model.startsWith("anthropic/");
/** What a Claude model's thinking is bound to: the tools and the earlier messages, without their own reasoning. */
const prefixOf = ({ tools, messages }, end) =>
  digest([tools, messages.slice(0, end).map(({ role, content, tool_calls }) => [role, textOf(content), tool_calls])]);
const textOf = (content) => (Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? ""));

/**
 * `reasoning_details` must come back unchanged (pi). Gemini, and here any model but Claude, needs them with each call
 * since the last user message (OpenRouterTeam/typescript-sdk#120). Claude's are its thinking blocks, which may be left
 * out but not replayed after a change (see claude.js).
 */
export const openRouter = {
  fault({ body }) {
    const current = sinceLastUser(body.messages).map(([at]) => at);
    for (const [at, { tool_calls, reasoning_details = [] }] of assistantTurns(body.messages)) {
      const needed = !isClaude(body) && current.includes(at) && tool_calls?.[0]?.id.startsWith("call_reasoned");
      if (!needed && reasoning_details.length === 0) continue;
      const signed = unseal(reasoning_details.find((detail) => detail.signature)?.signature);
      const upstream = (cause) => ({ message: `messages.${at}: ${cause}`, upstream: true });
      if (signed?.text !== digest(reasoning_details.map((detail) => detail.text ?? "").join(""))) {
        return upstream("reasoning_details must be passed back unchanged");
      }
      if (isClaude(body) && signed.prefix !== prefixOf(body, at)) {
        return upstream("Invalid `signature` in `thinking` block. The block is bound to a different conversation.");
      }
    }
  },
  reply(reply, { body }) {
    const text = thought(reply);
    if (!text) return reply;
    const detail = {
      type: "reasoning.text",
      format: isClaude(body) ? "anthropic-claude-v1" : "google-gemini-v1",
      index: 0,
    };
    const thinkingDeltas = [
      ...[text.slice(0, 4), text.slice(4)].map((piece) => ({
        reasoning: piece,
        reasoning_details: [{ ...detail, text: piece }],
      })),
      { reasoning_details: [{ ...detail, signature: seal({ text: digest(text), prefix: prefixOf(body) }) }] },
    ];
    return { ...reply, thinkingDeltas, callFields: () => ({ id: `call_reasoned_${process.pid}_${++lastId}` }) };
  },
};

/** DeepSeek and Kimi want `reasoning_content` on every assistant turn, even if it is empty (pi). */
export const reasoningContent = {
  fault({ body }) {
    if (body.thinking?.type === "disabled") return;
    const [at] = assistantTurns(body.messages).find(([, turn]) => typeof turn.reasoning_content !== "string") ?? [];
    if (at !== undefined) return `Missing \`reasoning_content\` field in the assistant message at message index ${at}.`;
  },
};

/** Mistral's message order and call ids (mistralai/mistral-vibe#578; pi-ai's api/mistral-conversations.js). */
export const mistral = {
  fault({ body: { messages } }) {
    for (const [at, { role, tool_calls = [] }] of messages.entries()) {
      if (messages[at - 1]?.role === "tool" && (role === "user" || role === "system")) {
        return { message: `Unexpected role '${role}' after role 'tool'`, type: "invalid_request_message_order" };
      }
      const wrong = tool_calls.find(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id));
      if (wrong) return `Tool call id was ${wrong.id} but must be a-z, A-Z, 0-9, with a length of 9.`;
    }
  },
  reply: (reply) => ({
    ...reply,
    thinkingDeltas: reply.thinking
      ? [{ content: [{ type: "thinking", thinking: [{ type: "text", text: reply.thinking }] }] }]
      : [],
    callFields: () => ({ id: digest([process.pid, ++lastId]).slice(0, 9) }),
  }),
};

/** The first call of each step since the last user message needs its signature (ai.google.dev/gemini-api/docs/thought-signatures). */
export const gemini = {
  fault({ body }) {
    for (const [at, { tool_calls }] of sinceLastUser(body.messages)) {
      if (!tool_calls?.length) continue;
      const signature = tool_calls[0].extra_content?.google?.thought_signature;
      if (!signature) return `Function call is missing a thought_signature in functionCall parts, position ${at}.`;
      const exempt = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].includes(signature);
      if (!exempt && !unseal(signature)) return "Corrupted thought signature.";
    }
  },
  reply: (reply) => ({
    ...reply,
    thinking: undefined,
    callFields: (index) => index === 0 && { extra_content: { google: { thought_signature: seal({ n: ++lastId }) } } },
  }),
};

/** Groq, Cerebras and Ollama stream thinking as `reasoning` (pi). */
export const reasoningField = {
  reply: (reply) => ({ ...reply, thinkingDeltas: reply.thinking ? [{ reasoning: reply.thinking }] : [] }),
};

const isJson = (text) => {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
};

/** Groq answers 400 when the model's call is malformed (OpenHands/OpenHands#10048). */
export const groq = {
  reply(reply) {
    const failed_generation = reply.calls?.find((json) => !isJson(json));
    if (failed_generation === undefined) return reasoningField.reply(reply);
    const message = "Failed to call a function. Please adjust your prompt. See 'failed_generation' for more details.";
    return { fault: { message, code: "tool_use_failed", more: { failed_generation } } };
  },
};
