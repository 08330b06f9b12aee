// The wire formats, from bytes to a reply. Only the connection is replaced, since TCP does not keep chunks apart.
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { anthropicWire } from "../../src/model/anthropic.ts";
import { GatewayError, toGatewayError } from "../../src/model/faults.ts";
import { exchange } from "../../src/model/http.ts";
import { messageSchema } from "../../src/model/messages.ts";
import { openAiWire } from "../../src/model/openai.ts";
import { responsesWire } from "../../src/model/responses.ts";

vi.mock("../../src/model/http.ts");

const cuts = fc.array(fc.nat(), { maxLength: 12 });
function split(whole, at) {
  const ends = [...at.map((cut) => cut % (whole.length + 1)).sort((one, other) => one - other), whole.length];
  return ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end));
}

/** Mixes lists so that each keeps its order, and none begins before the one ahead of it has. */
function interleave(lists, picks) {
  const left = lists.map((list) => [...list]);
  const mixed = [];
  for (let begun = 0; left.some((list) => list.length > 0); ) {
    const open = left.slice(0, begun + 1).filter((list) => list.length > 0);
    const list = open[(picks[mixed.length % picks.length] ?? 0) % open.length];
    begun = Math.max(begun, left.indexOf(list) + 1);
    mixed.push(list.shift());
  }
  return mixed;
}

const words = fc.string({ unit: "binary", minLength: 1 });
const replies = fc.record({
  thinking: words,
  text: words,
  inputs: fc.array(fc.record({ args: fc.array(words) }, { noNullPrototype: true }), { maxLength: 3 }),
  cuts,
  picks: fc.array(fc.nat(), { maxLength: 20 }),
});

function anthropicEvents({ thinking, text, inputs, cuts, picks }) {
  const deltas = (type, field, whole) => split(whole, cuts).map((piece) => ({ type, [field]: piece }));
  const blocks = [
    [
      { type: "thinking" },
      [...deltas("thinking_delta", "thinking", thinking), ...deltas("signature_delta", "signature", "signed")],
    ],
    [{ type: "text", text: "" }, deltas("text_delta", "text", text)],
    ...inputs.map((input, at) => [
      { type: "tool_use", id: `call${at}`, name: "proffer", input: {} },
      deltas("input_json_delta", "partial_json", JSON.stringify(input)),
    ]),
  ].map(([content_block, pieces], index) => [
    { type: "content_block_start", index, content_block },
    ...pieces.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "ping" },
    { type: "content_block_stop", index },
  ]);
  return [
    { type: "message_start", message: { usage: { input_tokens: 5, cache_read_input_tokens: 2, output_tokens: 1 } } },
    ...interleave(blocks, picks),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 3 } },
    { type: "message_stop" },
  ];
}

function openAiEvents({ thinking, text, inputs, cuts, picks }) {
  const deltas = [
    split(thinking, cuts).map((reasoning_content) => ({ reasoning_content })),
    split(text, cuts).map((content) => ({ content })),
    ...inputs.map((input, index) =>
      [
        { index, id: `call${index}`, function: { name: "proffer" } },
        ...split(JSON.stringify(input), cuts).map((piece) => ({ index, function: { arguments: piece } })),
      ].map((piece) => ({ tool_calls: [piece] })),
    ),
  ];
  const usage = { prompt_tokens: 7, prompt_tokens_details: { cached_tokens: 2 }, completion_tokens: 3 };
  return [
    ...interleave(deltas, picks).map((delta) => ({ choices: [{ delta, finish_reason: null }] })),
    { choices: [{ delta: {}, finish_reason: "tool_calls" }] },
    { choices: [], usage },
    "[DONE]",
  ];
}

const reasoningItem = (thinking) => ({
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: thinking }],
  encrypted_content: "sealed",
});

function responsesEvents({ thinking, text, inputs, cuts, picks }) {
  const deltas = (kind, whole) => split(whole, cuts).map((delta) => ({ type: `response.${kind}.delta`, delta }));
  const items = [
    [reasoningItem(thinking), deltas("reasoning_summary_text", thinking)],
    [{ type: "message", id: "msg_1", content: [{ type: "output_text", text }] }, deltas("output_text", text)],
    ...inputs.map((input, at) => [
      {
        type: "function_call",
        id: `fc_${at}`,
        call_id: `call${at}`,
        name: "proffer",
        arguments: JSON.stringify(input),
      },
      deltas("function_call_arguments", JSON.stringify(input)),
    ]),
  ];
  const events = items.map(([item, pieces]) => [
    { type: "response.output_item.added", item: { type: item.type, id: item.id, call_id: item.call_id } },
    ...pieces,
    { type: "response.output_item.done", item },
  ]);
  const usage = { input_tokens: 7, input_tokens_details: { cached_tokens: 2 }, output_tokens: 3 };
  const response = { output: items.map(([item]) => item), usage, status: "completed" };
  return [...interleave(events, picks), { type: "response.completed", response }];
}

const formats = [
  ["anthropic", anthropicWire, anthropicEvents, () => ({ signature: "signed" }), '"message_stop"}'],
  ["openai", openAiWire, openAiEvents, () => ({ field: "reasoning_content" }), '"finish_reason":"tool_calls"}]}'],
  ["responses", responsesWire, responsesEvents, (thinking) => ({ opaque: reasoningItem(thinking) }), '"completed"}}'],
];

describe.each(formats)("a stream of the %s API", (api, wire, eventsOf, mark, lastWords) => {
  function bytesOf(events, lineEnd = "\n") {
    const lines = events.flatMap((event) => [
      ...(api === "anthropic" ? [`event: ${event?.type}`] : [": keep-alive"]),
      `data: ${event === "[DONE]" ? event : JSON.stringify(event)}`,
      "",
    ]);
    return Buffer.from(lines.join(lineEnd) + lineEnd);
  }

  async function receive(chunks) {
    exchange.mockResolvedValue(Object.assign(Readable.from(chunks), { statusCode: 200, headers: {} }));
    const request = { system: "", messages: [], tool: {}, mayCall: true, maxOutputTokens: 1 };
    let streamed = "";
    const onText = (text) => {
      streamed += text;
    };
    const listener = { signal: new AbortController().signal, onText, onThinking() {}, onProgress() {} };
    return { ...(await wire({ endpoint: "http://127.0.0.1", api, model: "m" }, request, listener)), streamed };
  }

  const contentOf = ({ thinking, text, inputs }) => [
    { type: "thinking", thinking, ...mark(thinking) },
    { type: "text", text },
    ...inputs.map((input, at) => ({ type: "call", id: `call${at}`, name: "proffer", input })),
  ];

  test("gives the same reply however it is split into deltas and bytes, and in whatever order its blocks grow", async () => {
    const property = fc.asyncProperty(
      replies,
      fc.constantFrom("\n", "\r\n"),
      fc.integer({ min: 1, max: 300 }),
      async (reply, lineEnd, size) => {
        const bytes = bytesOf(eventsOf(reply), lineEnd);
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        expect(await receive(chunks)).toEqual({
          content: contentOf(reply),
          streamed: reply.text,
          stop: api === "responses" && reply.inputs.length === 0 ? "end_turn" : "tool_use",
          usage: { input: 5, output: 3, cache_read: 2, cache_write: 0 },
        });
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test("is worth another try if it ends at any byte before the message does", async () => {
    const property = fc.asyncProperty(replies, fc.nat(), async (reply, missing) => {
      const bytes = bytesOf(eventsOf(reply));
      const end = bytes.lastIndexOf(lastWords) + lastWords.length;
      const error = await receive([bytes.subarray(0, end - 1 - (missing % end))]).catch(toGatewayError);
      expect(error.fault).toBe("transient");
    });
    await fc.assert(property, { seed: 2, numRuns: 200 });
  });

  test("gives no reply if one of its events is cut short", async () => {
    const property = fc.asyncProperty(replies, fc.nat(), fc.nat(), async (reply, which, kept) => {
      const lines = bytesOf(eventsOf(reply)).toString().split("\n");
      const events = lines.flatMap((line, at) => (line.startsWith("data: {") ? at : []));
      const at = events[which % events.length];
      lines[at] = lines[at].slice(0, 7 + (kept % (lines[at].length - 7)));
      expect((await receive([Buffer.from(lines.join("\n"))]).catch(toGatewayError)).fault).toBe("transient");
    });
    await fc.assert(property, { seed: 3, numRuns: 100 });
  });

  test("gives a message that a session can store, or a typed error, whatever its fields hold", async () => {
    const junk = fc.infiniteStream(fc.jsonValue({ maxDepth: 1 }));
    let messages = 0;
    const property = fc.asyncProperty(replies, junk, fc.integer({ min: 5, max: 25 }), async (reply, values, step) => {
      let seen = 0;
      const damage = (key, value) => (key && ++seen % step === 0 ? values.next().value : value);
      const events = eventsOf(reply).map((event) => JSON.parse(JSON.stringify(event, damage)));
      const outcome = await receive([bytesOf(events)]).catch((error) => error);
      if (outcome instanceof GatewayError) return;
      messageSchema.parse({ role: "assistant", model: "m", ...outcome });
      messages++;
    });
    await fc.assert(property, { seed: 4, numRuns: 200 });
    expect(messages).toBeGreaterThan(100);
  });
});
