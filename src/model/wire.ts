/** The request and reply types that all wire formats share. */
import type { Gateway, thinkingLevels } from "./gateway.ts";
import type { AssistantContent, Message, Usage } from "./messages.ts";

export type ThinkingLevel = (typeof thinkingLevels)[number];

/** How the Messages API is asked for thinking. */
export type ThinkingForm =
  | { type: "disabled" | "between_tools" }
  | { type: "adaptive"; effort?: Exclude<ThinkingLevel, "off"> }
  | { type: "enabled"; budget: number };

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tool: { name: string; description: string; schema: { type: "object" } };
  /** Whether the model may call the tool. The tool is sent either way, since the history refers to it. */
  mayCall: boolean;
  maxOutputTokens: number;
  thinking?: ThinkingLevel;
  /** For the Messages API, the ways to ask for `thinking`, best first. Undefined stands for not asking. */
  thinkingForms?: ReadonlyArray<ThinkingForm | undefined>;
  /** The same for all requests of a conversation, so that a server can route them to one cache. */
  cacheKey: string;
}

export type Question = Pick<ModelRequest, "system" | "messages" | "tool" | "mayCall">;

export interface Reply {
  content: AssistantContent[];
  stop: string;
  usage: Usage;
}

export interface Listener {
  signal: AbortSignal;
  onText(text: string): void;
  onThinking(text: string): void;
  /** Called when anything other than a keep-alive arrives. */
  onProgress(): void;
}

/** One request in one wire format. It gives a whole reply or throws a `GatewayError`. */
export type Wire = (gateway: Gateway, request: ModelRequest, listener: Listener) => Promise<Reply>;
