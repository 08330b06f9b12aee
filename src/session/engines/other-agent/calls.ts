/** Translates another agent's tool calls into proffer's verbs, so that every front end and engine can read them. */
import { isAbsolute, relative, resolve } from "node:path";
import { isWithin } from "../../../base/files.ts";
import { asText, shellWord } from "../../../base/text.ts";
import type { Block, ToolCall } from "../../../other-agents/acp-client/messages.ts";
import type { Edit } from "../../../tools/edits/preview.ts";

/** The worktree as the agent sees it, and how to show an edit. */
export interface Place {
  root: string;
  diffOf(edit: Edit): string;
}

export const changesFiles = ({ kind = "" }: ToolCall): boolean => ["edit", "delete", "move"].includes(kind);

export const textOfBlock = ({ type, text, uri }: Block): string => text ?? uri ?? `[${type}]`;

/** Relative to the root, unless it lies outside. */
function shown(path: string, root: string): string {
  const whole = resolve(root, path);
  return isWithin(whole, root) ? relative(root, whole) || "." : whole;
}

export function editsOf({ content = [] }: ToolCall, root: string): Edit[] {
  return content.flatMap((part) =>
    part.type === "diff" ? { path: shown(part.path, root), before: part.oldText ?? null, after: part.newText } : [],
  );
}

export function pathsOf(call: ToolCall, root: string): string[] {
  const { file_path, filePath, path } = call.rawInput ?? {};
  const named = [...(call.locations ?? []), ...editsOf(call, root)].map((one) => one.path);
  const paths = [...named, file_path, filePath, path].filter((one) => typeof one === "string");
  return [...new Set(paths.map((one) => shown(one, root)))];
}

export const writtenBy = (call: ToolCall, root: string): string[] =>
  editsOf(call, root).flatMap(({ path }) => (isAbsolute(path) || /^\.(git(\/|$)|$)|\0/.test(path) ? [] : path));

/** Finds a call's shell command. ACP has no field for that, so agents put it in the input or in the title. */
export function commandOf({ kind, rawInput, title }: ToolCall): string | undefined {
  if (kind !== "execute") return undefined;
  const command = rawInput?.command ?? rawInput?.cmd;
  if (Array.isArray(command)) return command.map((word) => shellWord(asText(word))).join(" ");
  return typeof command === "string" ? command : title;
}

export function argsOf(call: ToolCall, { root, diffOf }: Place): string[] {
  const { kind, name, rawInput } = call;
  const [command, edits, paths] = [commandOf(call), editsOf(call, root), pathsOf(call, root)];
  if (command) return ["bash-smart", "--", command];
  const [first] = edits;
  if (first?.before === null && edits.length === 1) return ["write", first.path, first.after ?? ""];
  if (first) return ["patch", edits.map(diffOf).join("")];
  if (kind && (kind === "read" || changesFiles(call)) && paths.length > 0) return [kind, ...paths];
  if (kind === "fetch" && typeof rawInput?.url === "string") return [kind, rawInput.url];
  return [(call.title || name || kind || "tool").replaceAll(`${root}/`, "")];
}

export function outputOf({ content = [], rawOutput }: ToolCall): string {
  const texts = content.flatMap((part) => (part.type === "content" ? textOfBlock(part.content) : []));
  const { formatted_output, aggregated_output, output } = Object(rawOutput);
  const raw = formatted_output ?? aggregated_output ?? output ?? rawOutput;
  // An editor draws Markdown, so agents put a command's output in a fence.
  const text = texts.join("\n").replace(/^(`{3,})\w*\n(.*)\n\1\n?$/s, "$2");
  return text || (raw === undefined || raw === null ? "" : asText(raw));
}
