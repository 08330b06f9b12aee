// The rules of Claude models, wherever they are served. "Docs" is platform.claude.com/docs/en/.
import { anthropicFault } from "../strictness.js";
import { digest, seal, unseal } from "./seal.js";

const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";
const blocksOf = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/**
 * The forms of `thinking` that a model takes, whether it thinks unasked, and whether its thinking is bound to the
 * conversation. An id that is not listed here behaves like the newest models. An entry of `models` that has
 * `capabilities` decides the forms itself. (Docs, build-with-claude/preserved-thinking; pi-ai's table of models.)
 */
export function traitsOf({ id, capabilities }) {
  let traits = { types: ["adaptive"], thinksUnasked: true, bound: true, omitsText: true };
  if (/-4-[015]\b|claude-3/.test(id)) traits = { types: ["enabled", "disabled"] };
  else if (/-4-6\b/.test(id)) traits = { types: ["adaptive", "enabled", "disabled"] };
  else if (/-4-[78]\b/.test(id)) traits = { types: ["adaptive", "disabled"], omitsText: true };
  else if (/(opus|sonnet)-5$/.test(id)) traits = { ...traits, types: ["adaptive", "disabled"], bound: false };
  else if (/haiku-5-5/.test(id)) traits.types.push("disabled");
  const listed = capabilities?.thinking?.types;
  if (!listed) return traits;
  const types = Object.keys(listed).filter((type) => listed[type].supported);
  if (!listed.disabled && listed.enabled?.supported) types.push("disabled");
  return types.includes("adaptive") ? { ...traits, types } : { types };
}

/** An entry of the model list, as `ModelInfo` in @anthropic-ai/sdk describes it. */
export function claudeListing(model, window = 1_000_000) {
  const { types } = traitsOf(model);
  const support = (names, test) => Object.fromEntries(names.map((name) => [name, { supported: test(name) }]));
  const adaptive = types.includes("adaptive");
  return {
    type: "model",
    display_name: model.id,
    created_at: "2026-01-01T00:00:00Z",
    max_input_tokens: window,
    max_tokens: 64_000,
    capabilities: {
      effort: { supported: adaptive, ...support(["low", "medium", "high", "xhigh", "max"], () => adaptive) },
      thinking: { supported: true, types: support(["adaptive", "enabled", "disabled"], (t) => types.includes(t)) },
    },
    ...model,
  };
}

/** The API joins consecutive messages of one role (`messages` in @anthropic-ai/sdk's types). */
function joinTurns(messages) {
  const turns = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role === role) turns.at(-1).content.push(...blocksOf(content));
    else turns.push({ role, content: [...blocksOf(content)] });
  }
  return turns;
}

/** A block without what the comparison ignores: its cache marker, and whether its text is a string or a block. */
function comparable({ cache_control, ...block }) {
  if (block.type !== "tool_result") return block;
  return { ...block, is_error: block.is_error ?? false, content: blocksOf(block.content).map(comparable) };
}

/**
 * Each thinking block of a request, with a digest of the system prompt, the tools and all other content before it.
 * `end` is that digest for a block in the reply.
 */
function prefixesOf({ system, tools = [], messages }) {
  let end = digest([blocksOf(system).map(comparable), tools.filter((tool) => !tool.defer_loading).map(comparable)]);
  const thoughts = [];
  for (const [at, { role, content }] of messages.entries()) {
    for (const [index, block] of blocksOf(content).entries()) {
      if (isThinking(block)) thoughts.push({ block, where: `messages.${at}.content.${index}`, prefix: end });
      else end = digest([end, role, comparable(block)]);
    }
  }
  return { thoughts, end };
}

/**
 * Docs, build-with-claude/preserved-thinking, "What counts as an edit". Thinking may be left out from the start, from
 * the end or altogether. A block is invalid if other content before it changed, or if the thinking block now before it
 * is not the one that was before it then. Gives the complaint, and the last block that the model can use.
 */
function checkThinking(body, traits) {
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  let last;
  for (const { block, where, prefix } of prefixesOf(body).thoughts) {
    const invalid = `${where}: Invalid \`signature\` in \`thinking\` block`;
    const signed = unseal(block.signature ?? block.data);
    if (!signed || signed.text !== digest(block.thinking ?? "")) return { fault: invalid };
    // A block of another model is dropped without an error.
    if (signed.model !== body.model) continue;
    if (traits.bound && (signed.prefix !== prefix || (last && signed.after !== last))) {
      if (drops) break;
      const cure = 'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".';
      return { fault: `${invalid}. The block is bound to a different conversation. ${cure}` };
    }
    last = signed.id;
  }
  return { last };
}

function thinkingFormFault({ thinking, max_tokens, output_config }, headers, { types }) {
  if (output_config?.effort && !types.includes("adaptive")) return "This model does not support the effort parameter.";
  if (!thinking) return;
  if (!types.includes(thinking.type)) return `"thinking.type.${thinking.type}" is not supported for this model.`;
  if (thinking.type === "disabled" && thinking.display)
    return "thinking.disabled.display: Extra inputs are not permitted";
  if (thinking.block_binding && !headers["anthropic-beta"]?.includes("thinking-binding-controls")) {
    return "thinking.block_binding: Extra inputs are not permitted";
  }
  if (thinking.type !== "enabled") return;
  // `ThinkingConfigEnabled` in @anthropic-ai/sdk's types.
  if (!(thinking.budget_tokens >= 1024)) return "thinking.enabled.budget_tokens: Input should be at least 1024";
  if (thinking.budget_tokens >= max_tokens) return "`max_tokens` must be greater than `thinking.budget_tokens`";
}

export function claudeFault({ body, raw, headers }, model) {
  const traits = traitsOf(model);
  // Signatures are checked here, so the check of the message order must not take these blocks for thinking.
  const messages = joinTurns(body.messages.filter(({ role }, at) => role !== "system" || at === 0)).map((turn) => ({
    ...turn,
    content: turn.content.map((block) => (isThinking(block) ? { type: "signed" } : block)),
  }));
  return (
    anthropicFault({ ...body, messages }, raw, headers) ??
    thinkingFormFault(body, headers, traits) ??
    checkThinking(body, traits).fault
  );
}

/** Adds the thinking that the model does. Its text is omitted unless `display` asks for it (Docs, build-with-claude/thinking). */
export function claudeReply(reply, { body }, model) {
  const traits = traitsOf(model);
  const thinks = body.thinking ? body.thinking.type !== "disabled" : traits.thinksUnasked;
  if (!thinks || reply.thinking === false) return { ...reply, thinking: undefined };
  const shown = (body.thinking?.display ?? (traits.omitsText ? "omitted" : "summarized")) === "summarized";
  const thinking = shown ? (reply.thinking ?? "Let me think.") : "";
  const signature = seal({
    id: crypto.randomUUID().slice(0, 8),
    model: body.model,
    text: digest(thinking),
    prefix: prefixesOf(body).end,
    after: checkThinking(body, traits).last,
  });
  return { ...reply, thinking, signature };
}
