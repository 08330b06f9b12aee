// OpenAI's Responses API, without stored state. Shapes are from resources/responses/responses.d.ts of the `openai` package.
import { seal, unseal } from "./vendors/seal.js";

let lastId = 0;
const newId = (kind) => `${kind}_${process.pid}x${++lastId}`;

/** The items of a request, each with its type. */
export const itemsOf = ({ input = [] }) =>
  (typeof input === "string" ? [{ role: "user", content: input }] : input).map((item) => ({
    type: "message",
    ...item,
  }));

/** Each output item as it is when announced, the events that fill it, and the item when it is complete. */
function outputOf({ text, thinking, calls = [], name = "proffer" }, piecesOf) {
  const output = [];
  const deltas = (type, whole, more) => piecesOf(whole).map((delta) => ({ type: `${type}.delta`, delta, ...more }));
  const reasoningId = typeof thinking === "string" && newId("rs");
  // The item that follows reasoning names it in its id, so that a replay without the reasoning can be refused.
  const idOf = (kind) => (reasoningId && output.length === 1 ? `${kind}_after_${reasoningId}` : newId(kind));
  if (reasoningId) {
    const start = { type: "reasoning", id: reasoningId, summary: [] };
    const part = { type: "summary_text", text: thinking };
    const at = { summary_index: 0 };
    const events = [
      { type: "reasoning_summary_part.added", part: { ...part, text: "" }, ...at },
      ...deltas("reasoning_summary_text", thinking, at),
      { type: "reasoning_summary_text.done", text: thinking, ...at },
      { type: "reasoning_summary_part.done", part, ...at },
    ];
    const encrypted = { encrypted_content: seal({ id: reasoningId }) };
    output.push([start, thinking ? events : [], { ...start, summary: thinking ? [part] : [], ...encrypted }]);
  }
  if (text !== undefined) {
    const start = { type: "message", id: idOf("msg"), role: "assistant", status: "in_progress", content: [] };
    const part = { type: "output_text", text, annotations: [] };
    const at = { content_index: 0 };
    const events = [
      { type: "content_part.added", part: { ...part, text: "" }, ...at },
      ...deltas("output_text", text, at),
      { type: "output_text.done", text, ...at },
      { type: "content_part.done", part, ...at },
    ];
    output.push([start, events, { ...start, status: "completed", content: [part] }]);
  }
  for (const json of calls) {
    const start = { type: "function_call", id: idOf("fc"), call_id: newId("call"), name, arguments: "" };
    const events = [
      ...deltas("function_call_arguments", json),
      { type: "function_call_arguments.done", name, arguments: json },
    ];
    output.push([{ ...start, status: "in_progress" }, events, { ...start, status: "completed", arguments: json }]);
  }
  return output;
}

export function responsesEvents(reply, usage, piecesOf) {
  const output = outputOf(reply, piecesOf);
  const response = { id: newId("resp"), object: "response", created_at: 1, model: "scripted", output: [], error: null };
  const status = reply.stop === "max_tokens" ? "incomplete" : "completed";
  const finished = {
    ...response,
    status,
    incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
    output: output.map(([, , item]) => item),
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached ?? 0 },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.input + usage.output,
    },
  };
  return [
    { type: "created", response: { ...response, status: "in_progress" } },
    ...output.flatMap(([start, events, item], output_index) => [
      { type: "output_item.added", output_index, item: start },
      ...events.map((event) => ({ ...event, output_index, item_id: item.id })),
      { type: "output_item.done", output_index, item },
    ]),
    { type: status, response: finished },
  ].map((event, sequence_number) => ({ ...event, type: `response.${event.type}`, sequence_number }));
}

function reasoningFault(item, next, { store }) {
  if (!Array.isArray(item.summary)) return "Missing required parameter: 'summary' of a reasoning item.";
  if (!item.encrypted_content && store === false) {
    const message = `Item with id '${item.id}' not found. Items are not persisted when \`store\` is set to false.`;
    return { status: 404, message };
  }
  const sealed = item.encrypted_content && unseal(item.encrypted_content);
  if (item.encrypted_content && (!sealed || (item.id && sealed.id !== item.id))) {
    const message = `The encrypted content for item ${item.id} could not be verified.`;
    return { message, code: "invalid_encrypted_content" };
  }
  if (!next || (next.type !== "function_call" && next.role !== "assistant" && next.type !== "reasoning")) {
    return `Item '${item.id}' of type 'reasoning' was provided without its required following item.`;
  }
}

/** The pairing of reasoning with the next item is also described in pi-ai's api/openai-responses-shared.js. */
export function responsesFault(body) {
  const stray = ["messages", "max_tokens", "max_completion_tokens", "reasoning_effort"].find((name) => name in body);
  if (stray) return `Unsupported parameter: '${stray}'.`;
  if (body.previous_response_id) return `Previous response with id '${body.previous_response_id}' not found.`;
  if (body.max_output_tokens < 16) return "Invalid 'max_output_tokens': expected a value >= 16.";
  if (body.prompt_cache_key?.length > 64) return "Invalid 'prompt_cache_key': string too long.";
  const nameless = (body.tools ?? []).findIndex((tool) => tool.type === "function" && !tool.name);
  if (nameless >= 0) return `Missing required parameter: 'tools[${nameless}].name'.`;
  const items = itemsOf(body);
  if (items.length === 0) return "Missing required parameter: 'input'.";
  const open = new Set();
  for (const [at, item] of items.entries()) {
    const fault = item.type === "reasoning" && reasoningFault(item, items[at + 1], body);
    if (fault) return fault;
    const needed = item.id?.split("_after_")[1];
    if (needed && items[at - 1]?.type !== "reasoning") {
      return `Item '${item.id}' of type '${item.type}' was provided without its required 'reasoning' item: '${needed}'.`;
    }
    if (item.call_id?.length > 64) return `Invalid 'input[${at}].call_id': string too long.`;
    if (item.type === "function_call") open.add(item.call_id);
    if (item.type === "function_call_output" && !open.delete(item.call_id)) {
      return `No tool call found for function call output with call_id ${item.call_id}.`;
    }
    if (item.type !== "message") continue;
    if (!["user", "assistant", "system", "developer"].includes(item.role)) return `Invalid value: '${item.role}'.`;
    const allowed = item.role === "assistant" ? /^(output_text|refusal)$/ : /^input_/;
    const wrong = Array.isArray(item.content) && item.content.find(({ type }) => !allowed.test(type));
    if (wrong) return `Invalid value: '${wrong.type}' in 'input[${at}].content'.`;
  }
  if (open.size > 0) return `No tool output found for function call ${[...open][0]}.`;
}
