/** Turns a run's events, and the messages of a stored session, into entries of the transcript. */
import { exactLine, oneLine } from "../base/text.ts";
import type { Message } from "../model/messages.ts";
import { withPromptSign } from "../presentation/words.ts";
import type { RunEvent } from "../session/events.ts";
import { publishedLine } from "../terminal/report.ts";
import { summarise } from "../tools/definition.ts";
import { repaired } from "../tools/repair.ts";
import type { CallEntry, Entry, State, ThinkingEntry } from "./state.ts";
import type { Role } from "./theme.ts";

export function tell(state: State, text: string, role: Role = "muted", hint?: string): void {
  state.entries.push({ kind: "notice", text, role, hint });
}

export function wasTold({ entries }: State, text: string): boolean {
  return entries.slice(-50).some((entry) => entry.kind === "notice" && entry.text === text);
}

export function clearTranscript(state: State, entries: Entry[] = []): void {
  Object.assign(state, { entries, top: null, streaming: null, thoughts: [] });
}

/** Unfolds or folds every call and thought, including those that a click has set. */
export function toggleAll(state: State): void {
  state.unfolded = !state.unfolded;
  for (const entry of state.entries) if ("unfolded" in entry) entry.unfolded = undefined;
}

export function toggleEntry(state: State, at = -1): void {
  const entry = state.entries[at];
  if (entry?.kind === "call" || entry?.kind === "thinking") entry.unfolded = !(entry.unfolded ?? state.unfolded);
}

const wordsIn = (args: unknown): string[] => (Array.isArray(args) ? args.map(String) : []);

function updateCall(entries: readonly Entry[], id: string, news: Partial<CallEntry>): void {
  Object.assign(entries.findLast((entry) => entry.kind === "call" && entry.id === id) ?? {}, news);
}

function finishCall(entries: readonly Entry[], id: string, result: CallEntry["result"]): void {
  updateCall(entries, id, { result, output: undefined });
}

/** Whatever the model does next ends its thinking. */
const endsThinking: ReadonlyArray<RunEvent["type"]> = ["text", "tool_start", "turn_complete", "error", "result"];

function think(state: State, text: string, now: number): void {
  const last = state.thoughts.at(-1);
  if (last?.since !== undefined) last.text += text;
  else if (text.trim()) {
    const entry: ThinkingEntry = { kind: "thinking", text, since: now };
    state.thoughts.push(entry);
    state.entries.push(entry);
  }
}

/** The title of a call. It leaves out the items of `tasks`, since the task list has a panel of its own. */
export const callTitle = (summary: string): string => withPromptSign(summary).replace(/^tasks .*/, "tasks updated");

export function applyEvent(state: State, event: RunEvent, now: number): void {
  const doing = (label: string, until?: number): void => {
    if (state.activity && (state.activity.label !== label || until)) state.activity = { label, since: now, until };
  };
  const thought = state.thoughts.at(-1);
  if (thought?.since !== undefined && endsThinking.includes(event.type))
    Object.assign(thought, { since: undefined, elapsedMs: now - thought.since });
  if (event.type === "turn_complete" || event.type === "result") state.thoughts = [];
  switch (event.type) {
    case "thinking":
      think(state, event.text, now);
      doing("Thinking");
      break;
    case "tool_output":
      updateCall(state.entries, event.id, { output: event.text });
      break;
    case "changes":
      state.working = { size: event.size, paths: event.paths };
      if (event.call) updateCall(state.entries, event.call.id, { changes: event.call });
      break;
    case "session":
      state.footer.tier = event.sandbox;
      break;
    case "text":
      if (!state.streaming) {
        state.streaming = { kind: "answer", text: "" };
        state.entries.push(state.streaming);
      }
      state.streaming.text += event.text;
      doing("Writing");
      break;
    case "turn_complete":
      state.streaming = null;
      doing(event.stop === "end_turn" ? "Finishing" : "Thinking");
      break;
    case "retry":
      state.entries = state.entries.filter(
        (entry) => entry !== state.streaming && !state.thoughts.some((one) => one === entry),
      );
      state.thoughts = [];
      state.streaming = null;
      doing(`Retry ${event.attempt}: ${oneLine(event.reason, 200)}`, now + event.wait_ms);
      break;
    case "tool_start":
      state.entries.push({ kind: "call", id: event.id, summary: event.summary, args: wordsIn(event.args) });
      doing(`Running ${callTitle(event.summary).replace(/^\$ /, "")}`);
      break;
    case "tool_finish":
      finishCall(state.entries, event.id, { text: event.preview, failed: event.failed, elapsedMs: event.elapsed_ms });
      doing("Thinking");
      break;
    case "verify_start":
      state.entries.push({ kind: "call", id: "verify", summary: `verify ${exactLine(event.command, 160)}`, args: [] });
      doing(`Verifying with ${exactLine(event.command, 160)}`);
      break;
    case "verify_finish":
      finishCall(state.entries, "verify", { text: event.output, failed: !event.passed });
      doing(event.passed ? "Finishing" : "Thinking");
      break;
    case "tasks":
      state.tasks = event.tasks;
      break;
    case "subagent": {
      const name = `${event.agent} ${event.job ?? event.number}`;
      if (event.state === "finished") state.subagents.delete(name);
      else state.subagents.set(name, callTitle(event.summary));
      if (event.state === "finished") tell(state, `${name}: ${event.summary}`, event.failed ? "bad" : "muted");
      break;
    }
    case "status_line":
      if (event.text === null) state.statusLines.delete(event.extension);
      else state.statusLines.set(event.extension, event.text);
      break;
    case "notice":
      tell(state, event.message, "warning");
      break;
    case "error":
      tell(state, event.message, "bad", event.hint);
      break;
    case "result":
      state.subagents.clear();
      if (event.pr) tell(state, publishedLine(event.pr).replace(/: +/, ": "), "good");
      state.streaming = null;
      if (event.status === "cancelled")
        tell(state, `Cancelled.${event.commit ? " The work so far is in the proposal." : ""}`, "warning");
  }
}

/** Returns the text of a prompt without its attachments, or undefined for any other message. */
export function taskOf(message: Message): string | undefined {
  const [first] = message.role === "user" && message.source ? message.content : [];
  return first?.type === "text" ? first.text : undefined;
}

export function entriesOf(messages: readonly Message[]): Entry[] {
  const entries: Entry[] = [];
  for (const message of messages) {
    if (message.role === "tool") finishCall(entries, message.callId, { text: message.text, failed: message.failed });
    const task = taskOf(message);
    if (task !== undefined) entries.push({ kind: "prompt", text: task });
    if (message.role !== "assistant") continue;
    for (const part of message.content) {
      if (part.type === "text") entries.push({ kind: "answer", text: part.text });
      if (part.type === "thinking" && part.thinking.trim()) entries.push({ kind: "thinking", text: part.thinking });
      if (part.type !== "call") continue;
      const { input } = repaired(part);
      entries.push({ kind: "call", id: part.id, summary: summarise(input), args: wordsIn(input.args) });
    }
  }
  return entries;
}
