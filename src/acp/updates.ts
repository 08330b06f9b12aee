/** Converts proffer's calls and messages into the updates that an editor draws. */
import { resolve } from "node:path";
import type { ContentBlock, SessionUpdate, ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { printable } from "../base/text.ts";
import type { Message, UserContent } from "../model/messages.ts";
import { summarise } from "../tools/definition.ts";
import type { Preview } from "../tools/tool-process.ts";
import { verbNamed } from "../tools/verb-table.ts";

const textBlock = (text: string): ContentBlock => ({ type: "text", text });

export function chunk(of: "user_message" | "agent_message" | "agent_thought", text: string): SessionUpdate {
  return { sessionUpdate: `${of}_chunk`, content: textBlock(text) };
}

/** Hosts draw text as Markdown, so it goes in a fence that nothing in it can close. */
export function literal(text: string): ToolCallContent {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return { type: "content", content: textBlock(`${fence}\n${printable(text)}\n${fence}`) };
}

const wordsOf = (args: unknown): string[] => (Array.isArray(args) ? args.map(String) : []);

/** Editors can approve a whole kind of call without asking, so only a read-only verb gets a reading kind. */
function kindOf(name = ""): ToolKind {
  if (name === "fetch" || name === "web-search") return "fetch";
  if (name === "tasks" || name === "help") return "think";
  const effect = verbNamed(name)?.effect;
  if (effect === "reads") return ["read", "ls", "expand", "git"].includes(name) ? "read" : "search";
  return effect === "edits" ? "edit" : effect === "runs" ? "execute" : "other";
}

export function describeCall(id: string, args: unknown, folder: string): ToolCall {
  const [verb = "", file = "-"] = wordsOf(args);
  const namesFile = ["read", "write", "replace"].includes(verb) && !file.startsWith("-");
  return {
    toolCallId: id,
    title: summarise({ args }),
    kind: kindOf(verb),
    rawInput: { args },
    locations: namesFile ? [{ path: resolve(folder, verb === "read" ? file.replace(/:[\d:].*/, "") : file) }] : [],
  };
}

/** What the approval shows: an edit's diff, or else the whole call, since the title has only its first line. */
export function contentOf(args: unknown, preview: Preview | undefined, folder: string): ToolCallContent[] {
  if (preview && "edits" in preview) {
    return preview.edits.flatMap(({ path, before, after, remark }): ToolCallContent[] => [
      { type: "diff", path: resolve(folder, path), oldText: before, newText: after ?? "" },
      ...(remark ? [literal(`${path}: ${remark}`)] : []),
    ]);
  }
  return [literal(wordsOf(args).join(" ")), ...(preview ? [literal(preview.problem)] : [])];
}

export function finished(id: string, failed: boolean, content: ToolCallContent[]): SessionUpdate {
  return { sessionUpdate: "tool_call_update", toolCallId: id, status: failed ? "failed" : "completed", content };
}

const planStatus = { pending: "pending", active: "in_progress", done: "completed" } as const;

export function planOf(tasks: ReadonlyArray<{ text: string; status: keyof typeof planStatus }>): SessionUpdate {
  const entries = tasks.map(({ text, status }) => ({
    content: text,
    priority: "medium" as const,
    status: planStatus[status],
  }));
  return { sessionUpdate: "plan", entries };
}

function userChunk(part: UserContent): SessionUpdate {
  if (part.type === "text") return chunk("user_message", part.text);
  return { sessionUpdate: "user_message_chunk", content: { type: "image", mimeType: part.mediaType, data: part.data } };
}

/** A stored message, for `session/load`. proffer's own notes to the model are left out. */
export function replayOf(message: Message, folder: string): SessionUpdate[] {
  if (message.role === "tool") return [finished(message.callId, message.failed, [literal(message.text)])];
  if (message.role === "user") return message.source ? message.content.map(userChunk) : [];
  return message.content.flatMap((part): SessionUpdate[] => {
    if (part.type === "text") return [chunk("agent_message", part.text)];
    if (part.type === "thinking") return part.thinking ? [chunk("agent_thought", part.thinking)] : [];
    return part.type === "call"
      ? [{ sessionUpdate: "tool_call", ...describeCall(part.id, part.input.args, folder) }]
      : [];
  });
}
