// The scripted gateway's own rules: each accepts a correct request and rejects one that breaks it.
import { describe, expect, test } from "vitest";
import { call, gateway, say, spendLimit } from "../support/index.js";

const bearer = { authorization: "Bearer key" };
const claudeHeaders = { "x-api-key": "key", "anthropic-version": "2023-06-01" };
const user = (content) => ({ role: "user", content });

/** Gives `send(body, headers)`, whose answer has the `status`, the `text` and the streamed `events`. */
async function open(profile, path, defaults, usualHeaders, options) {
  const g = await gateway(call("read", "a.txt"), { profile, ...options });
  async function send(body, headers = usualHeaders) {
    const json = JSON.stringify({ model: "scripted", ...defaults, ...body });
    const response = await fetch(g.endpoint + path, { method: "POST", headers, body: json });
    const text = await response.text();
    const events = [...text.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data));
    return { status: response.status, text, events };
  }
  const get = async (page, init) => (await fetch(g.url + page, init)).json();
  return { g, send, get };
}
const accepted = { status: 200 };
const refused = (words, status = 400) => ({ status, text: expect.stringContaining(words) });

describe("Messages", () => {
  const defaults = { max_tokens: 2000, system: "Be brief.", tools: [{ name: "proffer" }], messages: [user("Go")] };
  const openClaude = (profile = "anthropic", options) =>
    open(profile, "/v1/messages", defaults, claudeHeaders, options);
  const deltas = ({ events }, field) => events.map(({ delta }) => delta?.[field] ?? "").join("");

  async function addTurn(send, messages) {
    const reply = await send({ messages });
    const use = reply.events.find(({ content_block }) => content_block?.type === "tool_use").content_block;
    const thinking = { type: "thinking", thinking: deltas(reply, "thinking"), signature: deltas(reply, "signature") };
    const result = { type: "tool_result", tool_use_id: use.id, content: "one" };
    messages.push({ role: "assistant", content: [thinking, use] }, user([result]));
  }
  async function threeTurns(profile) {
    const { send } = await openClaude(profile);
    const messages = [user("Go")];
    for (let turn = 0; turn < 3; turn++) await addTurn(send, messages);
    return { send, body: structuredClone({ ...defaults, messages }) };
  }
  const leaveOut =
    (...turns) =>
    (body) =>
      turns.map((turn) => body.messages[turn * 2 - 1].content.shift());

  test.each([
    ["nothing", () => {}],
    ["a cache marker", (body) => Object.assign(body.messages[2].content[0], { cache_control: { type: "ephemeral" } })],
    ["tool_choice", (body) => Object.assign(body, { tool_choice: { type: "none" } })],
    ["a message added at the end", (body) => body.messages.push(user("More"))],
    ["thinking left out from the start", leaveOut(1)],
    ["thinking left out from the end", leaveOut(3)],
    ["the system prompt, with all thinking left out", (body) => leaveOut(1, 2, 3)(Object.assign(body, { system: "" }))],
  ])("thinking stays valid after a change of %s", async (_, change) => {
    const { send, body } = await threeTurns();
    change(body);
    expect(await send(body)).toMatchObject(accepted);
  });

  test.each([
    ["the system prompt", 1, (body) => Object.assign(body, { system: "Be long." })],
    ["a tool", 1, (body) => Object.assign(body.tools[0], { description: "New" })],
    ["an earlier result", 3, (body) => Object.assign(body.messages[2].content[0], { content: "blanked" })],
    ["an earlier user turn", 3, (body) => body.messages[2].content.push({ type: "text", text: "Also" })],
    ["the oldest turn, dropped", 1, (body) => body.messages.splice(1, 2)],
    ["thinking left out from the middle", 5, leaveOut(2)],
    [
      "the system prompt, with only the named block left out",
      3,
      (body) => leaveOut(1)(Object.assign(body, { system: "" })),
    ],
  ])("thinking is refused after a change of %s", async (_, at, change) => {
    for (const profile of ["anthropic", "bedrock", "cliproxy"]) {
      const { send, body } = await threeTurns(profile);
      change(body);
      expect(await send(body)).toMatchObject(refused(`messages.${at}.content.0: Invalid \`signature\``));
    }
  });

  test("thinking that is put back invalidates what was thought without it", async () => {
    const { send, body } = await threeTurns();
    const [third] = leaveOut(3)(body);
    await addTurn(send, body.messages);
    expect(await send(body)).toMatchObject(accepted);
    body.messages[5].content.unshift(third);
    expect(await send(body)).toMatchObject(refused("messages.7.content.0"));
  });

  test("drop_block needs its beta, and does not excuse edited thinking", async () => {
    const { send, body } = await threeTurns();
    const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
    const beta = { ...claudeHeaders, "anthropic-beta": "thinking-binding-controls-2026-08-01" };
    expect(await send({ ...body, thinking })).toMatchObject(refused("block_binding"));
    expect(await send({ ...body, thinking, system: "Other" }, beta)).toMatchObject(accepted);
    body.messages[1].content[0].thinking = "Edited";
    expect(await send({ ...body, thinking }, beta)).toMatchObject(refused("Invalid `signature`"));
  });

  test("thinking has text only when a summary is asked for", async () => {
    const { send } = await openClaude();
    const unasked = await send();
    expect([deltas(unasked, "thinking"), deltas(unasked, "signature") !== ""]).toEqual(["", true]);
    expect(deltas(await send({ thinking: { type: "adaptive", display: "summarized" } }), "thinking")).not.toBe("");
  });

  test.each([
    ["claude-opus-5-5", ["adaptive"]],
    ["claude-sonnet-5", ["adaptive", "disabled"]],
    ["claude-haiku-4-5", ["enabled", "disabled"]],
  ])("%s takes and lists only %j", async (model, forms) => {
    const { send, get } = await openClaude("anthropic", { models: [{ id: model }] });
    const { types } = (await get("/v1/models", { headers: claudeHeaders })).data[0].capabilities.thinking;
    for (const type of ["adaptive", "enabled", "disabled"]) {
      const answer = await send({ model, thinking: { type, budget_tokens: type === "enabled" ? 1024 : undefined } });
      expect(answer).toMatchObject(forms.includes(type) ? accepted : refused("not supported"));
      expect(types[type].supported).toBe(forms.includes(type));
    }
  });

  test("a workspace header, a wrong key and spend limits", async () => {
    const { g, send } = await openClaude("anthropic", { workspace: "wrkspc_1", key: "key" });
    const headers = { ...claudeHeaders, "anthropic-workspace-id": "wrkspc_1" };
    expect(await send()).toMatchObject(refused("anthropic-workspace-id"));
    expect(await send({}, headers)).toMatchObject(accepted);
    expect(await send({}, { ...headers, "x-api-key": "old" })).toMatchObject(refused("authentication_error", 401));
    g.script = [spendLimit(400), spendLimit(429)];
    expect(await send({}, headers)).toMatchObject(refused("specified API usage limits"));
    expect(await send({}, headers)).toMatchObject(refused("enforced_spend_limit_reached", 429));
  });

  test("Bedrock refuses two auth headers", async () => {
    const { send } = await openClaude("bedrock");
    expect(await send({}, { ...claudeHeaders, ...bearer })).toMatchObject(refused("both", 401));
  });

  test("Vertex wants the model in the path and the version in the body", async () => {
    const path = "/projects/p/locations/global/publishers/anthropic/models/claude-opus-5-5:streamRawPredict";
    const { send } = await open("vertex", path, defaults, bearer);
    const anthropic_version = "vertex-2023-10-16";
    expect(await send({ anthropic_version, model: undefined })).toMatchObject(accepted);
    expect(await send({ anthropic_version })).toMatchObject(refused("model"));
    expect(await send({ model: undefined })).toMatchObject(refused("anthropic_version"));
  });

  test("CLIProxyAPI disguises ids for a Messages client", async () => {
    const { get } = await openClaude("cliproxy", { models: [{ id: "gpt-6" }] });
    expect((await get("/v1/models", { headers: claudeHeaders })).data[0].id).toBe("claude-fable-5-dd-6-tpg");
    expect((await get("/v1/models", { headers: bearer })).data[0].id).toBe("gpt-6");
  });
});

describe.each([
  ["openai", bearer],
  ["azure", { "api-key": "key" }],
])("%s", (profile, headers) => {
  test("checks replayed reasoning", async () => {
    const { g, send } = await open(profile, "/responses", { store: false, instructions: "Be brief." }, headers);
    const [reasoning, use] = (await send({ input: "Go" })).events.at(-1).response.output;
    const output = { type: "function_call_output", call_id: use.call_id, output: "one" };
    const replay = (...items) => send({ input: [user("Go"), ...items] });
    expect(await replay(reasoning, use, output)).toMatchObject(accepted);
    expect(g.requests.at(-1)).toMatchObject({ system: "Be brief.", said: ["Go"], results: ["one"], mayCall: true });
    expect(await replay({ ...use, id: undefined }, output)).toMatchObject(accepted);
    expect(await replay({ ...reasoning, encrypted_content: null }, use, output)).toMatchObject(
      refused("not found", 404),
    );
    expect(await replay({ ...reasoning, encrypted_content: "x" }, use, output)).toMatchObject(
      refused("not be verified"),
    );
    expect(await replay(use, output)).toMatchObject(refused("required 'reasoning' item"));
    expect(await replay(reasoning, user("More"))).toMatchObject(refused("required following item"));
    expect(await replay(reasoning, use)).toMatchObject(refused("No tool output"));
    expect(await replay(output)).toMatchObject(refused("No tool call"));
  });

  test("refuses tools with reasoning on Chat Completions", async () => {
    const { send } = await open(profile, "/chat/completions", { messages: [user("Go")], tools: [{}] }, headers);
    expect(await send()).toMatchObject(refused("/v1/responses"));
    expect(await send({ reasoning_effort: "none" })).toMatchObject(accepted);
    expect(await send({ reasoning_effort: "none", model: "o3-pro" })).toMatchObject(refused("v1/responses", 404));
  });
});

describe("Chat Completions", () => {
  const openChat = (profile, options) => {
    const path = `${["ollama", "llamacpp"].includes(profile) ? "/v1" : ""}/chat/completions`;
    return open(profile, path, { messages: [user("Go")] }, bearer, options);
  };
  /** `replay` sends the first reply back with the given fields, then its result and any further messages. */
  async function oneTurn(profile, model = "scripted") {
    const { send } = await openChat(profile);
    const deltas = (await send({ model })).events.map(({ choices }) => choices[0]?.delta ?? {});
    const [use] = deltas.find((delta) => delta.tool_calls).tool_calls;
    const task = user("Go");
    function replay(fields, ...more) {
      const turn = { role: "assistant", tool_calls: [use], ...fields };
      const result = { role: "tool", tool_call_id: turn.tool_calls[0].id, content: "one" };
      return send({ model, messages: [task, turn, result, ...more] });
    }
    return { deltas, use, task, replay };
  }

  test("OpenRouter wants reasoning_details back unchanged", async () => {
    const { deltas, replay } = await oneTurn("openrouter");
    const details = deltas.flatMap((delta) => delta.reasoning_details ?? []);
    expect(await replay({ reasoning_details: details })).toMatchObject(accepted);
    expect(await replay()).toMatchObject(refused("reasoning_details"));
    expect(await replay({ reasoning_details: details.slice(1) })).toMatchObject(refused("reasoning_details"));
  });

  test("OpenRouter binds a Claude model's reasoning to the conversation", async () => {
    const { deltas, task, replay } = await oneTurn("openrouter", "anthropic/claude-opus-5.5");
    const reasoning_details = deltas.flatMap((delta) => delta.reasoning_details ?? []);
    expect(await replay({ reasoning_details })).toMatchObject(accepted);
    task.content = "Changed";
    expect(await replay({ reasoning_details })).toMatchObject(refused("different conversation"));
    expect(await replay()).toMatchObject(accepted);
  });

  test.each(["deepseek", "kimi"])("%s wants reasoning_content, even if empty", async (profile) => {
    const { replay } = await oneTurn(profile);
    expect(await replay({ reasoning_content: "" })).toMatchObject(accepted);
    expect(await replay()).toMatchObject(refused("reasoning_content"));
  });

  test("Mistral checks the order of roles and the ids of calls", async () => {
    const { use, replay } = await oneTurn("mistral");
    expect(await replay()).toMatchObject(accepted);
    expect(await replay({}, user("More"))).toMatchObject(refused("after role 'tool'"));
    expect(await replay({ tool_calls: [{ ...use, id: "call_1" }] })).toMatchObject(refused("length of 9"));
  });

  test("Gemini wants the signatures of the current turn", async () => {
    const { use, replay } = await oneTurn("gemini");
    const unsigned = { tool_calls: [{ ...use, extra_content: undefined }] };
    expect(await replay()).toMatchObject(accepted);
    expect(await replay(unsigned)).toMatchObject(refused("thought_signature"));
    expect(await replay(unsigned, user("More"))).toMatchObject(accepted);
  });

  test("Groq answers a malformed call with an error", async () => {
    const { g, send } = await openChat("groq");
    g.script = [{ calls: ['{"args": ['] }];
    expect(await send()).toMatchObject(refused("tool_use_failed"));
  });

  test("a reply can end with a failure, or with no reason", async () => {
    const { g, send } = await openChat("zai");
    g.script = [say("Half", { finish: "network_error" }), say("Whole", { finish: null })];
    const reasons = async () => (await send()).events.flatMap(({ choices }) => choices[0]?.finish_reason ?? []);
    expect([await reasons(), await reasons()]).toEqual([["network_error"], []]);
  });

  test.each([
    ["gemini", /^\[\{"error":.*input token count/],
    ["openrouter", /endpoint's maximum context length is 100 /],
    ["deepseek", /model's maximum context length is 100 /],
    ["groq", /reduce the length/],
    ["mistral", /^\{"object":"error".*too large for model with 100 /],
    ["xai", /"error":"This model's maximum prompt length is 100 /],
    ["cerebras", /^$/],
    ["kimi", /exceeded model token limit: 100 /],
    ["zai", /"code":"1261"/],
    ["llamacpp", /"n_ctx":100/],
  ])("%s has its own answer to an overflow", async (profile, body) => {
    const { send } = await openChat(profile, { window: 100 });
    expect(await send()).toMatchObject(accepted);
    expect(await send({ messages: [user("x".repeat(400))] })).toMatchObject(refused(""));
    expect((await send({ messages: [user("x".repeat(400))] })).text).toMatch(body);
  });

  test("a vendor refuses another's auth header and another's path", async () => {
    const { g, send } = await openChat("groq");
    expect((await send({}, { "x-api-key": "key" })).status).toBe(401);
    expect((await fetch(`${g.url}/v1/chat/completions`, { method: "POST", headers: bearer })).status).toBe(404);
  });

  test("Ollama drops the oldest messages in silence, and tells its window only once the model is loaded", async () => {
    const { g, send, get } = await openChat("ollama");
    expect(await get("/api/ps")).toEqual({ models: [] });
    const messages = [{ role: "system", content: "Be brief." }, user("a".repeat(9000)), user("b".repeat(9000))];
    const { events } = await send({ messages });
    expect(g.requests[0]).toMatchObject({ dropped: 1, system: "Be brief.", said: [messages[2].content] });
    expect(events.at(-1).usage.prompt_tokens).toBeLessThan(2300);
    expect((await get("/api/ps")).models[0].context_length).toBe(4096);
    const shown = await get("/api/show", { method: "POST", body: '{"model":"scripted"}' });
    expect(shown.model_info["qwen3.context_length"]).toBeGreaterThan(4096);
  });
});
