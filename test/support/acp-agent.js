// An agent that speaks ACP through the official SDK, which checks each request against the protocol's schema. A prompt
// says what to do, in a line `STEPS [...]`: a list of rounds, one for that prompt and one for each later prompt without
// such a line. Its sessions are files under HOME. The options are --forgets (no session/load), --steers, --signed-out,
// --mute (never answers) and --plain (no system prompt, images or choice of model).
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";

const has = (option) => process.argv.includes(`--${option}`);
const fileOf = (id) => join(process.env.HOME, `scripted-agent-${id}.json`);
const save = () => fs.writeFileSync(fileOf(session.id), JSON.stringify(session));
let session;
let capabilities;
let wake = () => {};

const choices = () => {
  const options = ["small", "large"].map((value) => ({ value, name: value }));
  const model = { id: "m", name: "Model", category: "model", type: "select", currentValue: session.model, options };
  const levels = ["low", "high"].map((value) => ({ value, name: value }));
  const level = { ...model, id: "t", category: "thought_level", currentValue: session.level ?? "low", options: levels };
  return { configOptions: has("plain") ? [] : has("thinks") ? [model, level] : [model] };
};

/** Returns the stop reason, if the step ends the prompt. */
async function perform(step, client) {
  const sessionId = session.id;
  const update = (sessionUpdate, fields) =>
    client.notify("session/update", { sessionId, update: { sessionUpdate, ...fields } });
  const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
  /** Like Claude Code, it announces a call before it knows the input, and asks before each. */
  async function call(details, run) {
    const toolCallId = randomUUID();
    await update("tool_call", { toolCallId, title: "Tool", kind: details.kind, status: "pending", rawInput: {} });
    const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ optionId: kind, name: kind, kind }));
    const toolCall = { toolCallId, ...details };
    const { outcome } = await client.request("session/request_permission", { sessionId, toolCall, options });
    const [isDone, text] = outcome.optionId === "allow_once" ? await run() : [false, "Not allowed."];
    const content = [{ type: "content", content: { type: "text", text } }];
    await update("tool_call_update", { toolCallId, status: isDone ? "completed" : "failed", content });
  }
  if (step.say) await say(step.say);
  if (step.think) await update("agent_thought_chunk", { content: { type: "text", text: step.think } });
  if (step.plan) await update("plan", { entries: [{ content: step.plan, priority: "high", status: "in_progress" }] });
  if (step.write) {
    const path = resolve(session.cwd, step.write);
    const oldText = fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null;
    await call({ kind: "edit", title: "Write", content: [{ type: "diff", path, oldText, newText: step.text }] }, () => {
      fs.writeFileSync(path, step.text);
      return [true, "Written."];
    });
  }
  if (step.run) {
    await call({ kind: "execute", title: "Shell", rawInput: { command: step.run } }, async () => {
      const child = spawn("bash", ["-c", `exec 2>&1; ${step.run}`], { stdio: ["ignore", "pipe", "ignore"] });
      const [output, [status]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
      return [status === 0, output.join("")];
    });
  }
  // Like Codex, it sends a command's output in pieces. This command never ends.
  if (step.stream) {
    const toolCallId = randomUUID();
    await update("tool_call", { toolCallId, title: "serve", kind: "execute", status: "in_progress" });
    await update("tool_call_update", { toolCallId, _meta: { terminal_output_delta: { data: step.stream } } });
    await new Promise(() => {});
  }
  if (step.reveal)
    await say(JSON.stringify({ ...session, rounds: undefined, capabilities, pid: process.pid, started }));
  if (step.junk) {
    process.stdout.write('A banner\n{"jsonrpc":"2.0","id":"nobody","result":1}\n{"broken\n');
    await update("from_the_future", {});
    await client.request("fs/write_text_file", { sessionId, path: step.junk, content: "x" }).catch(() => {});
  }
  if (step.crash) await new Promise(() => process.stderr.write(`${step.crash}\n`, () => process.exit(7)));
  if (step.fail) throw new RequestError(-32603, step.fail);
  if (step.hang) await new Promise(() => {});
  if (!step.wait) return step.stop;
  const woken = new Promise((settle) => {
    wake = settle;
  });
  await say(`${step.wait} \n`);
  return woken;
}

async function prompt({ params, client }) {
  const text = params.prompt.map((block) => block.text ?? `[${block.mimeType}]`).join("\n");
  const script = /^STEPS (.*)/m.exec(text.replace(/<earlier>.*<\/earlier>/s, ""))?.[1];
  if (script) session.rounds = JSON.parse(script);
  session.heard.push(text);
  const steps = session.rounds.shift() ?? [{ reveal: true }];
  session.cost += 0.25;
  save();
  let stopReason;
  for (const step of steps) stopReason ??= await perform(step, client);
  const update = {
    sessionUpdate: "usage_update",
    used: 500,
    size: 1000,
    cost: { amount: session.cost, currency: "USD" },
  };
  await client.notify("session/update", { sessionId: session.id, update });
  const usage = { totalTokens: 130, inputTokens: 100, outputTokens: 10, cachedReadTokens: 20 };
  return { stopReason: stopReason ?? "end_turn", usage };
}

const started = randomUUID();
agent({ name: "scripted" })
  .onRequest("initialize", async ({ params }) => {
    if (has("mute")) await new Promise(() => {});
    capabilities = params.clientCapabilities;
    const more = { promptCapabilities: { image: true }, sessionCapabilities: { systemPrompt: {} } };
    return {
      protocolVersion: PROTOCOL_VERSION,
      agentCapabilities: { loadSession: !has("forgets"), ...(!has("plain") && more) },
      _meta: { steering: { supported: has("steers") } },
    };
  })
  .onRequest("session/new", ({ params }) => {
    if (has("signed-out")) throw RequestError.authRequired();
    session = { ...params, id: randomUUID(), heard: [], rounds: [], cost: 0, model: "small" };
    return { sessionId: session.id, ...choices() };
  })
  .onRequest("session/load", async ({ params: { sessionId, cwd }, client }) => {
    if (!fs.existsSync(fileOf(sessionId))) throw RequestError.resourceNotFound(sessionId);
    session = { ...JSON.parse(fs.readFileSync(fileOf(sessionId))), cwd };
    await perform({ say: "A replayed message." }, client);
    return choices();
  })
  .onRequest("session/set_config_option", ({ params }) => {
    if (params.configId === "t") session.level = params.value;
    else if (["small", "large"].includes(params.value)) session.model = params.value;
    else throw RequestError.invalidParams(undefined, "no such model");
    return choices();
  })
  .onRequest("session/set_mode", () => ({}))
  .onRequest("session/prompt", prompt)
  .onRequest(
    "_session/steering",
    (params) => params,
    ({ params }) => {
      session.heard.push(`steered: ${params.prompt[0].text}`);
      wake();
      return { outcome: "injected" };
    },
  )
  .onNotification("session/cancel", () => wake("cancelled"))
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
