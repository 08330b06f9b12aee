/** Starts or resumes one of the agent's own ACP sessions, and sends it prompts. */
import type * as Acp from "@agentclientprotocol/sdk";
import * as z from "zod";
import { ProfferError } from "../../base/errors.ts";
import { version } from "../../base/installation.ts";
import { someOf } from "../../base/text.ts";
import type { UserContent } from "../../model/messages.ts";
import { type Connection, Refusal } from "./connection.ts";
import { type Choices, choicesSchema, type Greeting, greetingSchema, type Reply, replySchema } from "./messages.ts";
import { PROTOCOL_VERSION } from "./sdk.ts";

export interface SessionPlan {
  cwd: string;
  mcpServers: Acp.McpServer[];
  /** Is added to the agent's system prompt, if it `takesInstructions`. */
  instructions: string;
  /** What only this agent understands. */
  _meta?: Record<string, unknown>;
}

export type Category = "model" | "thought_level";

export class AgentSession {
  id = "";
  choices: Choices = {};

  private constructor(
    readonly connection: Connection,
    private readonly name: string,
    private readonly greeting: Greeting,
  ) {}

  static async greet(connection: Connection, name: string, signal: AbortSignal): Promise<AgentSession> {
    const hello: Acp.InitializeRequest = {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: "proffer", version: version() },
      clientCapabilities: { session: { notices: {} } },
    };
    const greeting = await connection.request("initialize", hello, greetingSchema, signal);
    if (greeting.protocolVersion === PROTOCOL_VERSION) return new AgentSession(connection, name, greeting);
    throw connection.failure(
      `speaks version ${greeting.protocolVersion} of ACP, and proffer version ${PROTOCOL_VERSION}`,
    );
  }

  get capabilities(): NonNullable<Greeting["agentCapabilities"]> {
    return this.greeting.agentCapabilities ?? {};
  }

  get takesInstructions(): boolean {
    return this.capabilities.sessionCapabilities?.systemPrompt !== undefined;
  }

  get takesImages(): boolean {
    return this.capabilities.promptCapabilities?.image === true;
  }

  async begin(plan: SessionPlan, signal: AbortSignal): Promise<void> {
    const schema = z.looseObject({ sessionId: z.string() });
    const answer = await this.connection.request("session/new", this.#paramsOf(plan), schema, signal);
    this.id = answer.sessionId;
    this.choices = choicesSchema.parse(answer);
  }

  /**
   * Returns false if the agent cannot resume that session. Set no listener meanwhile, since a load replays its updates.
   */
  async resume(sessionId: string, plan: SessionPlan, signal: AbortSignal): Promise<boolean> {
    const { sessionCapabilities, loadSession } = this.capabilities;
    const method = sessionCapabilities?.resume ? "session/resume" : loadSession && "session/load";
    if (!method) return false;
    try {
      this.choices = await this.connection.request(
        method,
        { sessionId, ...this.#paramsOf(plan) },
        choicesSchema,
        signal,
      );
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
    this.id = sessionId;
    return true;
  }

  /** The present value, and those that the agent lists. It is undefined if the agent offers no such choice. */
  choice(category: Category): { id?: string; current: string; values: string[] } | undefined {
    const { configOptions, models } = this.choices;
    const option = configOptions?.find((one) => (one.category ?? one.id) === category);
    if (option)
      return { id: option.id, current: option.currentValue, values: option.options.map(({ value }) => value) };
    if (category !== "model" || !models) return undefined;
    return { current: models.currentModelId, values: models.availableModels?.map(({ modelId }) => modelId) ?? [] };
  }

  /** An agent may take more names than it lists, so it is asked in any case. `flag` is what the user gave. */
  async choose(category: Category, value: string, flag: string, signal: AbortSignal): Promise<void> {
    const { connection, id: sessionId, name } = this;
    const choice = this.choice(category);
    if (!choice) {
      const hint = `Leave out ${flag}, and choose in the agent's own settings.`;
      throw new ProfferError("usage", `${flag} cannot apply: the agent ${name} offers no such choice.`, hint);
    }
    if (choice.current === value) return;
    try {
      if (choice.id) {
        const params = { sessionId, configId: choice.id, value };
        Object.assign(
          this.choices,
          await connection.request("session/set_config_option", params, choicesSchema, signal),
        );
      } else {
        await connection.request("session/set_model", { sessionId, modelId: value }, z.unknown(), signal);
        this.choices.models = { ...this.choices.models, currentModelId: value };
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const hint = `It lists ${someOf(choice.values, 30)}.`;
      throw new ProfferError("usage", `${flag} ${value} was not taken. ${error.message}`, hint);
    }
  }

  async setMode(modeId: string, signal: AbortSignal): Promise<void> {
    await this.connection.request("session/set_mode", { sessionId: this.id, modeId }, z.unknown(), signal);
  }

  prompt(content: readonly UserContent[], signal: AbortSignal): Promise<Reply> {
    return this.connection.request("session/prompt", this.#promptOf(content), replySchema, signal);
  }

  /** Adds to the running prompt. False if the agent cannot take it now. */
  async steer(content: readonly UserContent[], signal: AbortSignal): Promise<boolean> {
    if (!this.greeting._meta?.steering?.supported) return false;
    const params = { ...this.#promptOf(content), _meta: { steering: { idleBehavior: "promptRequired" } } };
    const injected = z.object({ outcome: z.literal("injected") });
    return this.connection.request("_session/steering", params, injected, signal).then(
      () => true,
      () => false,
    );
  }

  cancel(): void {
    this.connection.notify("session/cancel", { sessionId: this.id });
  }

  #promptOf(content: readonly UserContent[]): Acp.PromptRequest {
    const prompt = content.map(
      (part): Acp.ContentBlock =>
        part.type === "text" ? part : { type: "image", mimeType: part.mediaType, data: part.data },
    );
    return { sessionId: this.id, prompt };
  }

  #paramsOf({ instructions, ...rest }: SessionPlan): Acp.NewSessionRequest {
    if (!this.takesInstructions) return rest;
    return { ...rest, systemPrompt: { mode: "append", content: [{ type: "text", text: instructions }] } };
  }
}
