/** The messages of a conversation, independent of any wire format. Sessions store them, so fields may only be added. */
import * as z from "zod";
import { imageTypes } from "../base/images.ts";

// The schemas are lazy because building them slows every start, and only a resumed session is checked against them.
export const usageSchema = z.lazy(() =>
  z.object({
    input: z.number(),
    output: z.number(),
    cache_read: z.number(),
    cache_write: z.number(),
  }),
);
const text = z.object({ type: z.literal("text"), text: z.string() });
const image = z.object({ mediaType: z.enum(imageTypes), data: z.string() });

const userMessage = z.lazy(() =>
  z.object({
    role: z.literal("user"),
    content: z.array(z.discriminatedUnion("type", [text, image.extend({ type: z.literal("image") })])),
    /** Who sent a prompt. A message without a source is a note from proffer to the model. */
    source: z.string().optional(),
    /** True for a message that was sent while the model worked. It adds to the task before it. */
    steers: z.boolean().optional(),
    /** True for a task that was given in plan mode. */
    plans: z.boolean().optional(),
    /** The whole system prompt, on the first task and on each note that tells the model of a change to it. */
    instructions: z.string().optional(),
  }),
);

/** Where another agent keeps the conversation that a reply belongs to. */
const agentMark = z.lazy(() =>
  z.object({
    engine: z.string(),
    /** The agent's own id for it, and the id of the proffer session that it was begun for. */
    session: z.string(),
    owner: z.string(),
    /** The path that the agent knew the worktree by. */
    folder: z.string(),
    /** What the agent's session had cost by then, in US dollars. */
    totalCost: z.number().optional(),
  }),
);

const assistantMessage = z.lazy(() =>
  z.object({
    role: z.literal("assistant"),
    content: z.array(
      z.discriminatedUnion("type", [
        text,
        /** Thinking is replayed only if it has a `signature` (Messages API), a `field` (Chat Completions) or `opaque`. */
        z.object({
          type: z.literal("thinking"),
          thinking: z.string(),
          signature: z.string().optional(),
          field: z.string().optional(),
          /** What the server wants back unchanged: a reasoning item of Responses, or `reasoning_details`. */
          opaque: z.unknown().optional(),
          /** `opaque` is signed for the exact messages before it, as a block with a `signature` is. */
          bound: z.boolean().optional(),
        }),
        z.object({ type: z.literal("redacted_thinking"), data: z.string() }),
        z.object({
          type: z.literal("call"),
          id: z.string(),
          name: z.string(),
          input: z.record(z.string(), z.unknown()),
          /** Opaque data that a server wants back with the call. */
          extra: z.unknown().optional(),
        }),
      ]),
    ),
    model: z.string(),
    /** The stop reason, as the Messages API names it: `end_turn`, `tool_use`, `max_tokens`, `refusal`. */
    stop: z.string(),
    usage: usageSchema,
    /** In US dollars, where the provider has prices. */
    cost: z.number().optional(),
    /** A hash of the request and this reply. Signed thinking is replayed only while it matches. */
    digest: z.string().optional(),
    /** The gateway rejected the thinking of the replies before this one, so that is never sent again. */
    earlierThinkingDropped: z.boolean().optional(),
    agent: agentMark.optional(),
  }),
);

const toolMessage = z.lazy(() =>
  z.object({
    role: z.literal("tool"),
    callId: z.string(),
    /** Counts a session's calls from 1. The result can be read again as `agent-output-<number>`. */
    number: z.number(),
    text: z.string(),
    failed: z.boolean(),
    image: image.optional(),
  }),
);

export const messageSchema = z.lazy(() => z.discriminatedUnion("role", [userMessage, assistantMessage, toolMessage]));

export type Usage = z.infer<typeof usageSchema>;
export type AgentMark = z.infer<typeof agentMark>;
export type Message = z.infer<typeof messageSchema>;
export type UserMessage = z.infer<typeof userMessage>;
export type AssistantMessage = z.infer<typeof assistantMessage>;
export type ToolMessage = z.infer<typeof toolMessage>;
export type UserContent = UserMessage["content"][number];
export type AssistantContent = AssistantMessage["content"][number];
export type Call = Extract<AssistantContent, { type: "call" }>;

export const noUsage = (): Usage => ({ input: 0, output: 0, cache_read: 0, cache_write: 0 });

export const inputTokens = (usage: Usage): number => usage.input + usage.cache_read + usage.cache_write;

export function note(words: string): UserMessage {
  return { role: "user", content: [{ type: "text", text: words }] };
}

export const isTask = (message: Message): message is UserMessage =>
  message.role === "user" && message.source !== undefined && !message.steers;

export function wordsOf({ content }: UserMessage | AssistantMessage): string {
  return content.flatMap((part) => (part.type === "text" && part.text.trim() ? [part.text] : [])).join("\n\n");
}

export function callsOf({ content }: AssistantMessage): Call[] {
  return content.filter((part) => part.type === "call");
}

/** Replaces images by a short text. Returns the same object if the message has no image. */
export function withoutImages(message: Message): Message {
  const text = "[An image is left out here.]";
  if (message.role === "tool" && message.image)
    return { ...message, text: `${message.text}\n${text}`, image: undefined };
  if (message.role !== "user" || message.content.every(({ type }) => type === "text")) return message;
  return { ...message, content: message.content.map((part) => (part.type === "text" ? part : { type: "text", text })) };
}
