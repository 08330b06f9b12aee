/**
 * What proffer reads of an agent's messages, by version 1 of the Agent Client Protocol. A field that does not fit is
 * dropped, and so is an update of another kind, since agents are newer than their clients.
 */
import * as z from "zod";

const lenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
const listOf = <T extends z.ZodType>(item: T) =>
  lenient(z.array(lenient(item)).transform((items) => items.filter((one) => one !== undefined)));
const text = lenient(z.string());
const flag = lenient(z.boolean());
const offered = lenient(z.object({}));
const amount = z.number().min(0);

const block = z.object({ type: z.string(), text, uri: text });

const printed = lenient(z.object({ data: z.string() }));

const toolCall = z.object({
  toolCallId: z.string(),
  title: text,
  name: text,
  kind: text,
  status: text,
  content: listOf(
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("content"), content: block }),
      z.object({ type: z.literal("diff"), path: z.string(), oldText: text, newText: z.string() }),
    ]),
  ),
  locations: listOf(z.object({ path: z.string() })),
  rawInput: lenient(z.record(z.string(), z.unknown())),
  rawOutput: z.unknown().optional(),
  /** Codex sends a command's output only here. */
  _meta: lenient(z.object({ terminal_output_delta: printed, terminal_output: printed })),
});

const choice = z.object({ value: z.string(), name: text });
const configOptions = listOf(
  z.object({
    id: z.string(),
    category: text,
    currentValue: z.string(),
    options: z
      .array(z.union([choice, z.object({ options: z.array(choice) })]))
      .transform((items) => items.flatMap((item) => ("options" in item ? item.options : item))),
  }),
);

export const updateSchema = z.discriminatedUnion("sessionUpdate", [
  z.object({ sessionUpdate: z.enum(["agent_message_chunk", "agent_thought_chunk"]), content: block, messageId: text }),
  toolCall.extend({ sessionUpdate: z.enum(["tool_call", "tool_call_update"]) }),
  z.object({ sessionUpdate: z.literal("plan"), entries: listOf(z.object({ content: z.string(), status: text })) }),
  z.object({
    sessionUpdate: z.literal("usage_update"),
    used: amount,
    size: amount,
    cost: lenient(z.object({ amount, currency: z.literal("USD") })),
  }),
  z.object({ sessionUpdate: z.literal("config_option_update"), configOptions }),
  z.object({ sessionUpdate: z.literal("notice"), title: z.string(), description: text }),
]);

export const permissionSchema = z.object({
  toolCall,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});

export const greetingSchema = z.object({
  protocolVersion: z.number(),
  agentCapabilities: lenient(
    z.object({
      loadSession: flag,
      promptCapabilities: lenient(z.object({ image: flag })),
      mcpCapabilities: lenient(z.object({ http: flag, sse: flag })),
      sessionCapabilities: lenient(z.object({ resume: offered, systemPrompt: offered })),
    }),
  ),
  /** Steering is an extension that the adapters of Claude Code and Codex share. */
  _meta: lenient(z.object({ steering: lenient(z.object({ supported: flag })) })),
});

/** `models` is what agents from before config options send. */
export const choicesSchema = z
  .object({
    configOptions,
    models: lenient(
      z.object({ currentModelId: z.string(), availableModels: listOf(z.object({ modelId: z.string() })) }),
    ),
  })
  .catch({});

/** `usage` is not yet a stable part of the protocol. It counts this prompt alone. */
export const replySchema = z.object({
  stopReason: z.string(),
  usage: lenient(
    z.object({
      inputTokens: amount,
      outputTokens: amount,
      cachedReadTokens: lenient(amount),
      cachedWriteTokens: lenient(amount),
    }),
  ),
});

export type Block = z.infer<typeof block>;
export type ToolCall = z.infer<typeof toolCall>;
export type Update = z.infer<typeof updateSchema>;
export type Greeting = z.infer<typeof greetingSchema>;
export type Choices = z.infer<typeof choicesSchema>;
export type Reply = z.infer<typeof replySchema>;
