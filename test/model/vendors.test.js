// The OpenAI-style wires against a gateway that plays each vendor.
import { describe, expect, test } from "vitest";
import { toGatewayError } from "../../src/model/faults.ts";
import { callsOf, note } from "../../src/model/messages.ts";
import { profileNames, profiles } from "../../src/model/profiles.ts";
import { sendRequest } from "../../src/model/wires.ts";
import { fail } from "../support/gateway.js";
import { bash, call, calls, gateway, say } from "../support/index.js";

const tool = { name: "proffer", description: "d", schema: { type: "object" } };

/** `ask` plays the steps, and adds the reply and a result for each of its calls to `messages`. */
async function conversation(profile, api = profiles[profile].api) {
  const server = await gateway([], { profile });
  const target = { endpoint: server.endpoint, api, profile, model: server.model ?? "m", apiKey: "dummy" };
  const messages = [note("The task")];
  const heard = { thinking: "", text: "" };
  const add = (kind) => (piece) => {
    heard[kind] += piece;
  };
  const listener = {
    signal: new AbortController().signal,
    onText: add("text"),
    onThinking: add("thinking"),
    onProgress() {},
  };
  async function ask(steps, more) {
    server.script = [steps].flat();
    const request = { system: "s", messages, tool, mayCall: true, maxOutputTokens: 100, cacheKey: "key", ...more };
    const reply = await sendRequest(target, request, listener).catch((error) => Promise.reject(toGatewayError(error)));
    const message = { role: "assistant", model: target.model, ...reply };
    messages.push(message, ...callsOf(message).map(({ id }) => ({ role: "tool", callId: id, text: "ok" })));
    return reply;
  }
  return { server, target, messages, heard, ask, body: () => server.requests.at(-1).body };
}

const streamOf = (...events) => ({ text: "", events: () => events });
const chunk = (delta, finish_reason) => ({ choices: [{ delta, finish_reason }] });

test.each(profileNames.filter((name) => profiles[name].api !== "anthropic"))(
  "%s accepts its own turns, another model's, and a user's words right after a result",
  async (profile) => {
    const { server, messages, ask } = await conversation(profile);
    await ask({ thinking: "Let me look.", text: "Two.", ...calls(["a"], ["b"]) });
    await ask({ thinking: false, ...bash("true") });
    const id = `toolu_${"x".repeat(70)}`;
    const content = [
      { type: "thinking", thinking: "foreign", field: "reasoning" },
      { type: "call", id, name: "proffer", input: {} },
    ];
    messages.push({ role: "assistant", model: "other", content }, { role: "tool", callId: id, text: "ok" });
    await ask(bash("true"));
    messages.push(note("Go on"));
    await ask(say("Done."));
    expect(server.rejections).toEqual([]);
    expect(server.requests.at(-1).raw).not.toContain("foreign");
    expect(server.requests.at(-1).raw.includes("Let me look.")).toBe(profile !== "gemini");
  },
);

describe("Chat Completions", () => {
  const on = { type: "enabled" };
  test.each([
    ["openrouter", "xhigh", { reasoning: { effort: "xhigh" } }],
    ["deepseek", "medium", { thinking: on, reasoning_effort: "high" }],
    ["deepseek", "off", { thinking: { type: "disabled" } }],
    ["zai", "max", { thinking: on, reasoning_effort: "max" }],
    ["kimi", "low", { reasoning_effort: "low" }],
    ["groq", "max", { reasoning_effort: "high" }],
    ["deepseek", undefined, {}],
  ])("%s is asked for thinking %s in its own form", async (profile, level, form) => {
    const { ask, body } = await conversation(profile);
    await ask(say("Done."), { thinking: level });
    const { thinking, reasoning, reasoning_effort } = body();
    expect({ thinking, reasoning, reasoning_effort }).toEqual(form);
  });

  test("a refused level gives way to the nearest, which is remembered", async () => {
    const { ask, server } = await conversation("groq");
    await ask([fail(400, "`reasoning_effort` must be one of `low`, `medium`, or `high`"), bash("true")], {
      thinking: "off",
    });
    await ask(say("Done."), { thinking: "off" });
    expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["none", "low", "low"]);
  });

  test("a model that refuses every level gives its error, and a complaint about the history changes no field", async () => {
    const { ask, server } = await conversation("ollama");
    const refusal = fail(400, "this model does not support thinking");
    await expect(ask([refusal, refusal, refusal], { thinking: "low" })).rejects.toThrow("does not support thinking");
    await expect(ask(fail(400, "Invalid signature in thinking block"), { thinking: "low" })).rejects.toThrow(
      "signature",
    );
    expect(server.requests.map(({ body }) => body.reasoning_effort)).toEqual(["low", "medium", "high", "low"]);
  });

  test("OpenRouter gets whole reasoning_details back, and cache breakpoints only for Claude", async () => {
    const { ask, body, target, heard, messages } = await conversation("openrouter");
    const { content } = await ask({ thinking: "Let me look.", ...bash("true") });
    expect([content[0].bound, heard.thinking]).toEqual([true, "Let me look."]);
    await ask(bash("true"));
    await ask(bash("true"));
    expect(body().messages[2].reasoning_details).toEqual([
      {
        type: "reasoning.text",
        format: "anthropic-claude-v1",
        index: 0,
        text: "Let me look.",
        signature: expect.any(String),
      },
    ]);
    const marked = () => body().messages.flatMap(({ content }, at) => (content?.[0].cache_control ? at : []));
    expect(marked()).toEqual([0, 3, 5]);
    target.model = "openai/gpt";
    messages.push(note("Go on"));
    await ask(say("Done."));
    expect(marked()).toEqual([]);
  });

  test("Mistral gets its thinking back as a chunk, and no stream_options", async () => {
    const { ask, body } = await conversation("mistral");
    await ask({ thinking: "Hm.", text: "Looking.", ...bash("true") });
    await ask(say("Done."));
    expect(body()).not.toHaveProperty("stream_options");
    expect(body().messages[2].content).toEqual([
      { type: "thinking", thinking: [{ type: "text", text: "Hm." }] },
      { type: "text", text: "Looking." },
    ]);
  });

  const half = { tool_calls: [{ id: "a", function: { name: "proffer", arguments: '{"args":[' } }] };
  test.each([
    ["end_turn", [chunk({ content: "Whole." }), "[DONE]"]],
    ["transient", [chunk({ content: "Half" })]],
    ["transient", [chunk(half), "[DONE]"]],
    ["transient", ["[DONE]"]],
    ["transient", [chunk({ content: "Half" }, "network_error"), "[DONE]"]],
    ["transient", [{ choices: [{ delta: { content: "Half" }, error: { code: 502, message: "gone" } }] }, "[DONE]"]],
    ["overflow", [chunk({}, "model_context_window_exceeded"), "[DONE]"]],
    ["max_tokens", [chunk({ content: "Half" }, "model_length"), "[DONE]"]],
  ])("%s is the outcome of %j", async (outcome, events) => {
    const { ask } = await conversation("zai");
    const { stop, fault } = await ask(streamOf(...events)).catch((error) => error);
    expect(stop ?? fault).toBe(outcome);
  });

  const counts = { prompt_tokens: 10, completion_tokens: 3 };
  test.each([
    { usage: { ...counts, prompt_cache_hit_tokens: 4 } },
    { choices: [{ usage: { ...counts, cached_tokens: 4 } }] },
    { usage: { ...counts, num_cached_tokens: 4 } },
    { x_groq: { usage: { ...counts, prompt_tokens_details: { cached_tokens: 4 } } } },
    { usage: { ...counts, completion_tokens: 1, total_tokens: 13, prompt_tokens_details: { cached_tokens: 4 } } },
  ])("tokens are counted from %j", async (event) => {
    const { ask } = await conversation("zai");
    const { usage } = await ask(streamOf(chunk({ content: "Done." }, "stop"), event));
    expect(usage).toEqual({ input: 6, output: 3, cache_read: 4, cache_write: 0 });
  });
});

describe("Responses", () => {
  const withLast = (change) => (events) => events.with(-1, change(events.at(-1)));
  const ending = (type, more) => withLast(({ response }) => ({ type, response: { ...response, ...more } }));

  test("it stores nothing, shows the summary, and replays reasoning and phase to the same model only", async () => {
    const { ask, body, heard, target } = await conversation("openai");
    const phased = (events) =>
      JSON.parse(JSON.stringify(events).replaceAll('"role":"assistant"', '$&,"phase":"commentary"'));
    await ask({ thinking: "Let me look.", text: "Looking.", ...call("read", "a"), events: phased });
    expect(heard).toEqual({ thinking: "Let me look.", text: "Looking." });
    await ask(bash("true"), { mayCall: false });
    expect(body()).toMatchObject({ store: false, prompt_cache_key: "key", tool_choice: "none" });
    expect(body().input.slice(1)).toMatchObject([
      { type: "reasoning", encrypted_content: expect.any(String) },
      { type: "message", phase: "commentary" },
      { type: "function_call" },
      { type: "function_call_output" },
    ]);
    target.model = "gpt-4.1";
    await ask(say("Done."));
    expect(JSON.stringify(body().input)).not.toMatch(/reasoning|phase/);
  });

  test("reasoning that is not encrypted, or that led to nothing, is not replayed", async () => {
    const { ask, body, messages } = await conversation("llamacpp", "responses");
    const output = [
      { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: "Hm." }] },
      { type: "function_call", call_id: "call_1", name: "proffer", arguments: '{"args":["ls"]}' },
    ];
    const event = JSON.stringify({ type: "response.completed", response: { output } });
    await ask({ respond: (response) => response.end(`data: ${event}\n\n`) });
    await ask({ thinking: "Hm.", stop: "max_tokens" });
    messages.push(note("Go on"));
    await ask(say("Done."));
    expect(body().input.map(({ type }) => type)).toEqual([
      "message",
      "function_call",
      "function_call_output",
      "message",
    ]);
  });

  test("fields that a model refuses are left out from then on", async () => {
    const { ask, body, server } = await conversation("openai");
    await ask([
      fail(400, "Encrypted content is not supported with this model."),
      fail(400, "Your organization must be verified to generate reasoning summaries."),
      bash("true"),
    ]);
    await ask(say("Done."));
    expect([server.requests.length, body().include, body().reasoning]).toEqual([4, undefined, undefined]);
  });

  test("a refused level is known by the parameter that the error names", async () => {
    const { ask, body } = await conversation("openai");
    const refusal = fail(400, "Unsupported value: 'max'.", { more: { param: "reasoning.effort" } });
    await ask([refusal, say("Done.")], { thinking: "max" });
    expect(body().reasoning).toEqual({ effort: "xhigh", summary: "auto" });
  });

  test.each([
    ["only the last event has items", (events) => events.slice(-1)],
    ["the last event has no items", ending("response.completed", { output: [] })],
  ])("the reply is whole if %s", async (_, events) => {
    const { ask, heard } = await conversation("llamacpp", "responses");
    const { content } = await ask({ text: "Looking.", ...call("read", "a"), events });
    expect([content, heard.text]).toMatchObject([
      [{ text: "Looking." }, { input: { args: ["read", "a"] } }],
      "Looking.",
    ]);
  });

  const incomplete = (reason) => ({ status: "incomplete", incomplete_details: { reason } });
  const empty = ending("response.completed", { output: [] });
  test.each([
    ["transient", "no last event", (events) => [...events.slice(0, -1), "[DONE]"]],
    ["transient", "a call that never ends", (events) => empty(events.toSpliced(-2, 1))],
    ["transient", "a failure", ending("response.failed", { error: { code: "server_error", message: "Oops" } })],
    ["overflow", "a failure that says so", ending("response.failed", { error: { code: "context_length_exceeded" } })],
    ["exhausted", "an error event", withLast(() => ({ type: "error", code: "insufficient_quota", message: "No." }))],
    ["max_tokens", "a status that says so", ending("response.completed", incomplete("max_output_tokens"))],
    ["refusal", "a filter", ending("response.incomplete", incomplete("content_filter"))],
    ["transient", "an unknown reason", ending("response.incomplete", incomplete("upstream"))],
  ])("%s is the outcome of %s", async (outcome, _, events) => {
    const { ask } = await conversation("openai");
    const { stop, fault } = await ask({ ...call("read", "a"), events }).catch((error) => error);
    expect(stop ?? fault).toBe(outcome);
  });
});
