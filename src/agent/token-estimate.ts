/** Estimates the tokens of a request from its bytes, corrected by what the gateway last counted. */

import type { Message } from "../model/messages.ts";
import { callsOf, wordsOf } from "../model/messages.ts";
import type { Question } from "../model/wire.ts";

export const bytesPerToken = { cautious: 3, most: 4 };
const imageBytes = 1600 * bytesPerToken.cautious;

const sizes = new WeakMap<Message, number>();

export function sizeOf(message: Message): number {
  let size = sizes.get(message);
  if (size === undefined) {
    let images = 0;
    const json = JSON.stringify(message.role === "tool" ? message : message.content, (_, value) =>
      value?.mediaType && ++images ? undefined : value,
    );
    size = Buffer.byteLength(json) + 40 + images * imageBytes;
    sizes.set(message, size);
  }
  return size;
}

/** The words of a message, and the input of each of its calls. Thinking and images are left out. */
export function textsOf(message: Message): string[] {
  if (message.role === "tool") return [message.text];
  const calls = message.role === "assistant" ? callsOf(message).map(({ input }) => JSON.stringify(input)) : [];
  return [wordsOf(message), ...calls].filter(Boolean);
}

export function bytesOf({ system, tool, messages }: Omit<Question, "mayCall">): number {
  return messages.reduce((sum, one) => sum + sizeOf(one), Buffer.byteLength(system + JSON.stringify(tool)));
}

export class TokenEstimate {
  /** The last request whose tokens are known. */
  measured = { bytes: 0, tokens: 0 };

  of(bytes: number): number {
    const { measured } = this;
    if (bytes < measured.bytes) return (bytes / measured.bytes) * measured.tokens;
    return measured.tokens + (bytes - measured.bytes) / bytesPerToken.cautious;
  }
}
