import { bytesOf, bytesPerToken } from "../agent/token-estimate.ts";
import { inputTokens, type Message } from "../model/messages.ts";
import type { SessionRecord } from "../sessions/records.ts";
import { toolDefinition } from "../tools/definition.ts";

/**
 * Counts a conversation's tokens between prompts. It uses the gateway's count for the last reply, or an estimate if
 * there is none or the conversation has been shortened since.
 */
export function tokensBetweenPrompts(
  branch: readonly SessionRecord[],
  view: readonly Message[],
  system: string,
): number {
  const last = branch.findLast(
    (one) => one.type === "context" || (one.type === "message" && one.message.role === "assistant"),
  );
  // Another agent reports the sum of a whole prompt's requests.
  const reply = last?.type === "message" && last.message.role === "assistant" && !last.message.agent && last.message;
  if (reply && inputTokens(reply.usage) > 0) return inputTokens(reply.usage) + reply.usage.output;
  return Math.round(bytesOf({ system, tool: toolDefinition, messages: [...view] }) / bytesPerToken.most);
}
