/** `workspace doctor --live`: a few small requests that show whether the user's provider can carry a session. */
import { randomInt } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ProfferError, toProfferError } from "../base/errors.ts";
import { version } from "../base/installation.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { GatewayError } from "../model/faults.ts";
import type { Gateway } from "../model/gateway.ts";
import { type AssistantMessage, callsOf, inputTokens, type Message, note, wordsOf } from "../model/messages.ts";
import { Model, type ModelEvent } from "../model/model.ts";
import { branchTo, messagesIn, readRecords } from "../sessions/reader.ts";
import type { Redactor } from "../sessions/redact.ts";
import { redactorFor } from "../sessions/redact.ts";
import { SessionWriter } from "../sessions/writer.ts";
import type { Context } from "../settings/context.ts";
import { gatewaysOf } from "../settings/gateways.ts";
import { inputSchema, toolDefinition } from "../tools/definition.ts";

export interface LiveStep {
  name: "call" | "replay" | "resume";
  ok: boolean;
  /** What was proven, or the cause of the failure. */
  detail: string;
  /** What to try after a failure. */
  hint: string | null;
  /** Retries, and whatever proffer changed to get an answer. */
  notes: string[];
  tokens: { input: number; output: number };
}

export interface LiveCheck {
  ok: boolean;
  /** It ends with the first that failed. */
  steps: LiveStep[];
  tokens: LiveStep["tokens"];
  /** For a bug report, if a step failed. It leaves out the endpoint, which may be private. */
  report: Record<"version" | "provider" | "wire" | "model" | "thinking" | "step" | "cause", string> | null;
}

const system = 'Use the tool to read a file, as in {"args":["read","PATH"]}. Answer in a few words.';
const question = "Now answer without the tool: what is the number?";
/** Leaves room for thinking, and limits what a model that never stops can cost. */
const maxOutputTokens = 4096;

/** One conversation, in which the model reads a number that it cannot guess and then repeats it. */
class Probe {
  readonly #number = String(randomInt(1000, 10_000));
  #messages: Message[] = [];
  #model: Model;

  constructor(
    private readonly context: Context,
    private readonly gateway: Gateway,
    private readonly redactor: Redactor,
    private readonly signal: AbortSignal,
  ) {
    this.#model = this.#newModel();
  }

  async call(step: LiveStep): Promise<string> {
    this.#messages.push(note("Read the file number.txt and tell me the number in it."));
    const reply = await this.#ask(step);
    const calls = callsOf(reply);
    const sound = calls.every(
      ({ name, input }) => name === toolDefinition.name && inputSchema.safeParse(input).success,
    );
    if (calls.length === 0 || !sound) throw this.#unexpected("make a valid tool call", reply);
    return "The model called the tool.";
  }

  async replay(step: LiveStep): Promise<string> {
    const thinking = this.#hasThinking() ? "The model's thinking went with it." : "There was no thinking to send back.";
    await this.#expectNumber(step);
    // After a refusal, the model may have been asked again without its thinking.
    return step.notes.length > 0
      ? "The model read the tool's result."
      : `The model read the tool's result. ${thinking}`;
  }

  async resume(step: LiveStep): Promise<string> {
    this.#messages = await storedAndRead(this.#messages, this.redactor, this.context.env);
    this.#model = this.#newModel();
    this.#messages.push(note(question));
    await this.#expectNumber(step);
    return "The model went on from a stored session.";
  }

  /** It has no fallback, which would hide a failure of the provider that is being checked. */
  #newModel(): Model {
    const { settings } = this.context;
    return new Model({
      ...settings,
      gateways: [this.gateway],
      maxRetries: Math.min(settings.maxRetries, 1),
      maxOutputTokens: Math.min(settings.maxOutputTokens, maxOutputTokens),
    });
  }

  /** Every call in the reply gets the number as its result. */
  async #ask(step: LiveStep, mayCall = true): Promise<AssistantMessage> {
    const emit = (event: ModelEvent): void => {
      if (event.type === "retry") step.notes.push(`Tried again after: ${event.reason}`);
      if (event.type === "notice") step.notes.push(event.message);
    };
    // A run asks for the window first, and what the gateway then says of the model shapes the requests.
    await this.#model.window(this.signal);
    const asked = { system, tool: toolDefinition, messages: [...this.#messages], mayCall };
    const reply = await this.#model.ask(asked, this.signal, emit);
    step.tokens.input += inputTokens(reply.usage);
    step.tokens.output += reply.usage.output;
    this.#messages.push(reply);
    for (const { id } of callsOf(reply)) {
      const number = this.#messages.filter(({ role }) => role === "tool").length + 1;
      // Without the question, small models read the file again and again.
      const text = `The number is ${this.#number}.\n${question}`;
      this.#messages.push({ role: "tool", callId: id, number, text, failed: false });
    }
    return reply;
  }

  async #expectNumber(step: LiveStep): Promise<void> {
    let reply = await this.#ask(step);
    if (callsOf(reply).length > 0) {
      step.notes.push("The model called the tool again, so it was asked once more with calls forbidden.");
      reply = await this.#ask(step, false);
    }
    const repeated = wordsOf(reply).replaceAll(",", "").includes(this.#number);
    if (!repeated || callsOf(reply).length > 0) throw this.#unexpected("answer with the tool's result", reply);
  }

  #hasThinking(): boolean {
    return this.#messages.some(
      (message) => message.role === "assistant" && message.content.some(({ type }) => type.endsWith("thinking")),
    );
  }

  #unexpected(expected: string, reply: AssistantMessage): ProfferError {
    const calls = callsOf(reply).map(({ name, input }) => `${name}(${JSON.stringify(input)})`);
    const said = oneLine(this.redactor.text([...calls, wordsOf(reply)].join(" ")), 200) || "nothing";
    return new ProfferError(
      "failed",
      `The model did not ${expected}. It stopped with ${reply.stop} and said: ${said}`,
      "The gateway accepted the request. Check that the model and its chat template support tools, or try a larger model.",
    );
  }
}

/** Takes the messages through a session file, outside the user's own sessions. */
async function storedAndRead(messages: Message[], redactor: Redactor, env: Env): Promise<Message[]> {
  const folder = await mkdtemp(join(tmpdir(), "proffer-doctor-"));
  const path = join(folder, "session.jsonl");
  const writer = new SessionWriter(redactor);
  writer.onFailure = (message) => {
    throw new ProfferError("failed", message, `Check that ${tmpdir()} has free space.`);
  };
  try {
    await writer.open(path, env);
    for (const message of messages) writer.append({ type: "message", message });
    return messagesIn(branchTo(await readRecords(path)));
  } finally {
    writer.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/** `onStep` is told of each step as it ends. */
export async function checkLive(
  context: Context,
  signal: AbortSignal,
  onStep: (step: LiveStep) => void,
): Promise<LiveCheck> {
  const { settings, env } = context;
  const [gateway] = gatewaysOf({ ...settings, fallback: [] }, env);
  const redactor = redactorFor(context);
  const probe = new Probe(context, gateway, redactor, signal);
  const check: LiveCheck = { ok: true, steps: [], tokens: { input: 0, output: 0 }, report: null };
  for (const name of ["call", "replay", "resume"] as const) {
    const step: LiveStep = { name, ok: true, detail: "", hint: null, notes: [], tokens: { input: 0, output: 0 } };
    try {
      step.detail = await probe[name](step);
    } catch (error) {
      if (signal.aborted) throw new ProfferError("cancelled", "The live check was cancelled.", "");
      const { message, hint, cause } = toProfferError(error);
      Object.assign(step, { ok: false, detail: message, hint });
      check.ok = false;
      check.report = {
        version: `proffer ${version()}, Node ${process.versions.node}, ${process.platform}`,
        provider: gateway.profile ?? "not a built-in one",
        wire: gateway.api,
        model: gateway.model,
        thinking: settings.thinking ?? "not set",
        step: name,
        cause: cause instanceof GatewayError ? cause.message : message,
      };
    }
    check.steps.push(step);
    check.tokens.input += step.tokens.input;
    check.tokens.output += step.tokens.output;
    onStep(redactor.data(step));
    if (!check.ok) break;
  }
  return redactor.data(check);
}
