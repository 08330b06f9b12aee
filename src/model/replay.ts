/**
 * Decides which earlier thinking goes back to the model. Claude signs each thinking block for the system prompt, the
 * tool and every message before it, and refuses the request if any of them has changed. So each signed reply is stored
 * with a digest of all that, and its thinking is sent again only while the digest still matches. This one comparison
 * covers a shrink, redaction, a dropped image, another model and a session that was stored without digests.
 */
import { createHash } from "node:crypto";
import type { Gateway } from "./gateway.ts";
import type { AssistantContent, AssistantMessage, Message } from "./messages.ts";
import type { ModelRequest } from "./wire.ts";

type Prefix = Pick<ModelRequest, "system" | "tool" | "messages">;
type PartTest = (part: AssistantContent) => boolean;

export const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64url").slice(0, 22);

const isBound: PartTest = (part) =>
  part.type === "redacted_thinking" || (part.type === "thinking" && Boolean(part.signature || part.bound));
const isOpaque: PartTest = (part) =>
  isBound(part) ||
  (part.type === "thinking" && part.opaque !== undefined) ||
  (part.type === "call" && Boolean(part.extra));

const holds = (message: Message, test: PartTest): message is AssistantMessage =>
  message.role === "assistant" && message.content.some(test);

function without(message: Message, test: PartTest): Message {
  if (!holds(message, test)) return message;
  // Gemini's signature is attached to a call, and the call itself must stay.
  const content = message.content.flatMap((part): AssistantContent[] => {
    if (!test(part)) return [part];
    return part.type === "call" ? [{ ...part, extra: undefined }] : [];
  });
  return { ...message, content };
}

/** Lists the fields in a fixed order, because a message that is read from its file may have them in another. */
function contentOf(message: Message): unknown[] {
  if (message.role === "tool") return [message.callId, message.text, message.failed, message.image?.data];
  return message.content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "call") return [part.id, part.name, part.input];
    return part.type === "thinking" ? [part.thinking, part.signature, part.opaque] : [part.data];
  });
}

const digests = new WeakMap<Message, string>();

function extended(digest: string, message: Message): string {
  const own = digests.get(message) ?? digestOf(JSON.stringify([message.role, contentOf(message)]));
  digests.set(message, own);
  return digestOf(digest + own);
}

const startOf = ({ api, model }: Gateway, { system, tool }: Prefix): string =>
  digestOf(JSON.stringify([api, model, system, tool]));

/** Whether the messages hold thinking that the server checks, and so might reject. */
export const replaysThinking = (messages: readonly Message[]): boolean => messages.some((one) => holds(one, isOpaque));

/** The messages without stale thinking. With `dropAll`, no thinking that the server could reject is left. */
export function withValidThinking(gateway: Gateway, prefix: Prefix, dropAll: boolean): readonly Message[] {
  const { messages } = prefix;
  if (!replaysThinking(messages)) return messages;
  const start = dropAll
    ? messages.length
    : messages.findLastIndex((one) => one.role === "assistant" && one.earlierThinkingDropped);
  let digest = startOf(gateway, prefix);
  return messages.map((stored, at) => {
    let message = at < start ? without(stored, isOpaque) : stored;
    if (holds(message, isBound) && message.digest !== extended(digest, message)) message = without(message, isBound);
    digest = extended(digest, message);
    return message;
  });
}

/** Adds the digest that `withValidThinking` later compares. `sent` is the request as the gateway got it. */
export function withDigest(gateway: Gateway, sent: Prefix, reply: AssistantMessage): AssistantMessage {
  if (!reply.content.some(isBound)) return reply;
  return { ...reply, digest: [...sent.messages, reply].reduce(extended, startOf(gateway, sent)) };
}
