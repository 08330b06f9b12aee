/** What has been learnt about one gateway while talking to it, and how requests are changed to suit it. */
import { withTimeout } from "../base/concurrency.ts";
import { describeModel } from "./catalogue.ts";
import type { GatewayError } from "./faults.ts";
import type { Gateway, ModelFacts } from "./gateway.ts";
import { type Message, withoutImages } from "./messages.ts";
import { refusesThinkingLevel } from "./negotiation.ts";
import { knownWindow } from "./prices.ts";
import { digestOf, replaysThinking, withValidThinking } from "./replay.ts";
import { claudeVersion, thinkingForms, thinksByDefault } from "./thinking-forms.ts";
import type { ModelRequest, Question, ThinkingLevel } from "./wire.ts";

const defaultWindow = 128_000;
const lookupMs = 3000;

export class Adaptation {
  /** The context window in tokens, once it is known from the settings, the gateway or a failed request. */
  window: number | undefined;
  takesImages = true;
  #cutsAt: number | undefined;
  #facts: ModelFacts | undefined;
  #outputLimit: number;
  #answered = false;
  #level: ThinkingLevel | undefined;
  /** Kept once chosen, because a change to the form of thinking empties the prompt cache. */
  #forms: ModelRequest["thinkingForms"];

  constructor(
    readonly gateway: Gateway,
    options: { thinking?: ThinkingLevel; maxOutputTokens: number },
  ) {
    this.window = gateway.contextWindow;
    this.#outputLimit = options.maxOutputTokens;
    this.#level = options.thinking;
  }

  thinkAt(level: ThinkingLevel | undefined): void {
    this.#level = level;
    this.#forms = undefined;
  }

  /** Looks the model up at the gateway once. The result of a cancelled look-up is not cached. */
  async facts(signal: AbortSignal): Promise<ModelFacts> {
    const facts = this.#facts ?? (await describeModel(this.gateway, withTimeout(signal, lookupMs)));
    if (!signal.aborted) this.#facts = facts;
    return facts;
  }

  /** Ollama knows a model's window only once a request has loaded it, so it is asked again after its first reply. */
  noteReply(): void {
    if (!this.#answered && this.#facts?.howToRaiseWindow && !this.#facts.window) this.#facts = undefined;
    this.#answered = true;
  }

  /** The window of a server that the user runs, if that has been looked up. */
  get localWindow(): number | undefined {
    return this.#cutsAt ?? (this.#facts?.howToRaiseWindow ? this.#facts.window : undefined);
  }

  /** The server was seen to cut a request to this many tokens, so no longer one is sent again. */
  noteCutAt(window: number): void {
    this.window = window;
    this.#cutsAt = window;
  }

  async lookUpWindow(signal: AbortSignal): Promise<number> {
    if (this.window) return this.window;
    const { window, howToRaiseWindow } = await this.facts(signal);
    if (signal.aborted || (!window && howToRaiseWindow)) return defaultWindow;
    this.window = window ?? (await knownWindow(this.gateway)) ?? defaultWindow;
    return this.window;
  }

  get maxOutputTokens(): number {
    return Math.min(this.#outputLimit, Math.ceil((this.window ?? Number.POSITIVE_INFINITY) / 4));
  }

  async requestFor(question: Question, dropThinking: boolean, signal: AbortSignal): Promise<ModelRequest> {
    const { system, tool, mayCall } = question;
    const messages = this.takesImages ? question.messages : question.messages.map(withoutImages);
    const thinking = this.#level;
    if (this.gateway.api === "anthropic") this.#forms ??= await this.#thinkingForms(messages, signal);
    if (thinking !== this.#level) {
      // The level was changed while the model was looked up.
      this.#forms = undefined;
      return this.requestFor(question, dropThinking, signal);
    }
    return {
      system,
      tool,
      mayCall,
      messages: withValidThinking(this.gateway, { system, tool, messages }, dropThinking),
      maxOutputTokens: this.maxOutputTokens,
      thinking,
      thinkingForms: this.#forms,
      cacheKey: digestOf(system + JSON.stringify(firstWords(messages))),
    };
  }

  /** Changes later requests if the error says what was wrong with this one. Returns what to tell the user, if it did. */
  adaptTo(error: GatewayError, request: ModelRequest): { notice?: string } | undefined {
    const { fault, details } = error;
    const words = error.message.replaceAll(this.gateway.model, "");
    // A temporary fault says nothing about the request. llama.cpp, however, refuses unsupported requests with status
    // 500.
    const refused =
      ["invalid", "overflow", "denied"].includes(fault) || (details.status === 500 && /not supported/.test(words));
    if (!refused) return undefined;
    if (details.outputLimit && details.outputLimit < request.maxOutputTokens) {
      this.#outputLimit = details.outputLimit;
      return {};
    }
    if (details.aboutImages && request.messages.some((one) => withoutImages(one) !== one)) {
      // The image stays in the history, where it would fail every later request too.
      this.takesImages = false;
      return { notice: "The gateway refused an image, so the model gets none from here on." };
    }
    // The wire has already tried every form of this level (negotiation.ts).
    const level = request.thinking;
    if (!level || !refusesThinkingLevel(error, this.gateway)) return undefined;
    if (level === this.#level) this.thinkAt(undefined);
    return { notice: `${this.gateway.model} does not take --thinking ${level}, so that is left out.` };
  }

  /** Without `--thinking`, a form is sent only to a model that thinks by default, to get summaries of its thinking. */
  async #thinkingForms(messages: readonly Message[], signal: AbortSignal): Promise<ModelRequest["thinkingForms"]> {
    const { model, profile } = this.gateway;
    const thinking = this.#level;
    const worthAsking = thinking !== undefined || (profile !== undefined && claudeVersion(model) === undefined);
    const capabilities = worthAsking ? (await this.facts(signal)).capabilities : undefined;
    signal.throwIfAborted();
    if (thinking) return thinkingForms(thinking, model, capabilities);
    return thinksByDefault(model, capabilities) || hasHiddenThinking(messages, model)
      ? [{ type: "adaptive" }, undefined]
      : undefined;
  }
}

/** Together with the system prompt, the first message identifies a conversation in any process that resumes it. */
function firstWords([first]: readonly Message[]): unknown {
  return first?.role === "user" ? first.content.find((part) => part.type === "text")?.text.slice(0, 1000) : null;
}

function hasHiddenThinking(messages: readonly Message[], model: string): boolean {
  const last = messages.findLast((one) => one.role === "assistant");
  return (
    last?.model === model &&
    replaysThinking([last]) &&
    last.content.every((part) => part.type !== "thinking" || !part.thinking)
  );
}
