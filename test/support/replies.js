// What a scripted gateway can answer. A step of a script is one of these, or a function from the request to one.
import { responsesEvents } from "./responses.js";

/** A final answer. */
export const say = (text, more) => ({ text, ...more });
/** One turn with several calls, each a list of arguments. */
export const calls = (...argumentLists) => ({ calls: argumentLists.map((args) => JSON.stringify({ args })) });
export const call = (...args) => calls(args);
export const bash = (command) => call("bash-smart", "--", command);
export const done = (title = "Do the task") => say(`Title: ${title}\nStatus: done\nIt is done.`);
/** An HTTP error with the body that both APIs use. */
export const refuse = (status, message, { type = "api_error", headers } = {}) => ({
  respond: (response) =>
    response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(JSON.stringify({ type: "error", error: { type, message } })),
});
/** An error in the body of the gateway's profile. */
export const fail = (status, message, more) => ({ fault: { status, message, ...more } });
/** Anthropic's spend limits: 400 for one that the user set, 429 for the tier's (platform.claude.com/docs/en/api/errors). */
export const spendLimit = (status = 400) =>
  status === 400
    ? fail(400, "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.")
    : fail(429, "You have reached your API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.", {
        more: { details: { error_code: "enforced_spend_limit_reached" } },
      });

const piecesOf = (text, size = 7) => text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
const pieceSize = (text) => Math.max(7, Math.ceil(text.length / 50));
let lastId = 0;

function anthropicEvents({ text, thinking, signature, calls = [], stop, name = "proffer" }, usage) {
  const deltas = (type, field, whole) => piecesOf(whole, pieceSize(whole)).map((piece) => ({ type, [field]: piece }));
  const blocks = [];
  if (thinking || signature) {
    const signed = [
      ...deltas("thinking_delta", "thinking", thinking),
      { type: "signature_delta", signature: signature ?? signatureOf(thinking) },
    ];
    blocks.push([{ type: "thinking", thinking: "", signature: "" }, signed]);
  }
  if (text !== undefined) blocks.push([{ type: "text", text: "" }, deltas("text_delta", "text", text)]);
  for (const json of calls) {
    const start = { type: "tool_use", id: `toolu_${process.pid}_${++lastId}`, name, input: {} };
    blocks.push([start, deltas("input_json_delta", "partial_json", json)]);
  }
  return [
    { type: "message_start", message: { role: "assistant", content: [], usage: { input_tokens: usage.input } } },
    ...blocks.flatMap(([content_block, pieces], index) => [
      { type: "content_block_start", index, content_block },
      ...(signature && index === 0 ? [{ type: "ping" }] : []),
      ...pieces.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    {
      type: "message_delta",
      delta: { stop_reason: stop ?? (calls.length > 0 ? "tool_use" : "end_turn") },
      usage: { output_tokens: usage.output },
    },
    { type: "message_stop" },
  ];
}

/** `finish` is a `finish_reason` to send in place of the usual one, or null for none. */
function openAiEvents(reply, usage) {
  const { text = "", thinking, thinkingDeltas, calls = [], callFields, stop, finish, name = "proffer" } = reply;
  const reason = stop === "max_tokens" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const chunk = (delta, finish_reason = null) => ({
    id: "chatcmpl-1",
    object: "chat.completion.chunk",
    created: 1,
    model: "scripted",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const tokens = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  return [
    chunk({ role: "assistant", reasoning_content: thinkingDeltas || thinking === false ? undefined : thinking }),
    ...(thinkingDeltas ?? []).map((delta) => chunk(delta)),
    ...piecesOf(text, pieceSize(text)).map((content) => chunk({ content })),
    ...calls.flatMap((json, index) => [
      chunk({
        tool_calls: [
          {
            index,
            id: `call_${process.pid}_${++lastId}`,
            type: "function",
            function: { name, arguments: "" },
            ...callFields?.(index),
          },
        ],
      }),
      ...piecesOf(json, pieceSize(json)).map((piece) =>
        chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]),
    chunk({}, finish === undefined ? reason : finish),
    { ...chunk({}), choices: [], usage: tokens },
    "[DONE]",
  ];
}

export const signatureOf = (thinking) => Buffer.from(`signed ${thinking}`).toString("base64");

/** A reply's `events(list, api)` may change its events, to play a gateway with a fault or a quirk. */
export function streamOf(reply, api, usage) {
  const eventsOf = { anthropic: anthropicEvents, responses: responsesEvents }[api] ?? openAiEvents;
  const events = eventsOf(reply, usage, (whole) => piecesOf(whole, pieceSize(whole)));
  return (reply.events?.(events, api) ?? events)
    .map((event) => {
      const name = api === "anthropic" || api === "responses" ? `event: ${event.type}\n` : "";
      return `${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
    })
    .join("");
}
