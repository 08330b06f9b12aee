/** Each tool gives its answer as data, and as the JSON text of that for clients that read only text. */
import type { CallToolResult } from "@modelcontextprotocol/server";
import { toProfferError } from "../base/errors.ts";
import { exactLine } from "../base/text.ts";
import type { RunEvent } from "../session/events.ts";

export function answer(data: object, isError = false): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify(data) }], structuredContent: { ...data }, isError };
}

export function refusal(cause: unknown): CallToolResult {
  const { message, hint, exitCode } = toProfferError(cause);
  return answer({ exit_code: exitCode, error: { message, hint } }, true);
}

/** What a caller is told of a task's progress. */
export function stepOf(event: RunEvent): string | undefined {
  if (event.type === "session") return `session: ${event.session_id}`;
  if (event.type === "tool_start") return event.summary;
  if (event.type === "verify_start") return `verify: ${exactLine(event.command, 160)}`;
  return event.type === "retry" ? `retry: ${event.reason}` : undefined;
}
