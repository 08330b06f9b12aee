/** Turns what another agent says during one of its prompts into proffer's events and stored messages. */
import { randomUUID } from "node:crypto";
import type { Conversation } from "../../../agent/conversation.ts";
import type { Progress } from "../../../agent/loop.ts";
import { firstBytes, oneLine } from "../../../base/text.ts";
import type { Task } from "../../../customising/tasks.ts";
import { type AssistantContent, type AssistantMessage, noUsage } from "../../../model/messages.ts";
import type { ToolCall, Update } from "../../../other-agents/acp-client/messages.ts";
import { verdictOf } from "../../../proposal/message.ts";
import { toolDefinition } from "../../../tools/definition.ts";
import { tailBytes, tailIntervalMs, tailOf } from "../../../tools/output/tail.ts";
import { maxResultBytes } from "../../../tools/protocol.ts";
import type { Reporter } from "../../reporter.ts";
import { argsOf, outputOf, type Place, textOfBlock, writtenBy } from "./calls.ts";

interface Recording {
  conversation: Conversation;
  progress: Progress;
  reporter: Reporter;
  place: Place;
  /** Takes the paths that the agent's edits have written. */
  written: Set<string>;
  /** What each stored reply says of its author. */
  author(): Pick<AssistantMessage, "model" | "agent">;
}

interface OpenCall {
  id: string;
  call: ToolCall;
  startedAt?: number;
  timer?: NodeJS.Timeout;
  /** The output that has come in pieces. */
  printed?: string;
  /** The end of the output so far, and the timer that will show it. */
  tail?: string;
  showing?: NodeJS.Timeout;
}

/** An agent announces a call while its input is still streaming. It is shown once the input is unchanged for this long. */
const settleMs = 300;
const statusOf = (word?: string): Task["status"] =>
  word === "completed" ? "done" : word === "in_progress" ? "active" : "pending";

/** The protocol does not mark a model's turns. One begins with the first words or call after the calls before it. */
export class Recorder {
  readonly #open = new Map<string, OpenCall>();
  readonly #finished = new Set<string>();
  #phase: "idle" | "talking" | "calling" = "idle";
  /** The words and thoughts that are not stored yet. */
  #content: AssistantContent[] = [];
  /** The text of the present turn. `#report` is the latest earlier text that was a report. */
  #words = "";
  #report: string | undefined;
  #messageId: string | undefined;
  #hasTurn = false;

  constructor(private readonly recording: Recording) {}

  get isCalling(): boolean {
    return [...this.#open.values()].some(({ startedAt }) => startedAt !== undefined);
  }

  /** Whether the agent has said or done anything. */
  get hasWork(): boolean {
    return this.#hasTurn || this.#open.size > 0;
  }

  get answer(): string | null {
    const words = this.#words.trim();
    return (verdictOf(words) ? words : (this.#report ?? words)) || null;
  }

  take(update: Update): void {
    const { reporter } = this.recording;
    switch (update.sessionUpdate) {
      case "agent_message_chunk": {
        const isNew = this.#phase === "talking" && this.#words && update.messageId !== this.#messageId;
        this.#messageId = update.messageId;
        this.#say("text", (isNew ? "\n\n" : "") + textOfBlock(update.content));
        break;
      }
      case "agent_thought_chunk":
        this.#say("thinking", textOfBlock(update.content));
        break;
      case "tool_call":
      case "tool_call_update":
        this.#follow(update);
        break;
      case "plan": {
        const tasks = (update.entries ?? []).slice(0, 50).map(({ content, status }) => ({
          text: oneLine(reporter.redactor.text(content), 200),
          status: statusOf(status),
        }));
        reporter.emit({ type: "tasks", tasks });
        break;
      }
      case "notice":
        reporter.notify([update.title, update.description].filter(Boolean).join(": "));
    }
  }

  /** Shows a call that the agent asks about, and returns all that is known of it. */
  asked(asked: ToolCall): ToolCall {
    const open = this.#merge(asked);
    this.#start(open);
    return open.call;
  }

  /** Ends a call that proffer did not allow. */
  refused({ toolCallId }: ToolCall, refusal: string): void {
    const open = this.#open.get(toolCallId);
    if (open) this.#finish(open, true, refusal);
  }

  /** Stores what is left, with what the whole prompt has used. */
  end(spent: Pick<AssistantMessage, "stop" | "usage" | "cost">): AssistantMessage {
    const isDone = spent.stop === "end_turn";
    for (const open of this.#open.values()) {
      this.#finish(
        open,
        !isDone,
        open.printed || outputOf(open.call) || "The agent stopped before this call had a result.",
      );
    }
    if (!this.#hasTurn) this.#beginTurn();
    this.recording.reporter.emit({ type: "turn_complete", stop: spent.stop, usage: spent.usage });
    return this.#store(spent);
  }

  #beginTurn(): void {
    this.#hasTurn = true;
    this.recording.progress.turns++;
    if (verdictOf(this.#words)) this.#report = this.#words.trim();
    this.#words = "";
  }

  #say(type: "text" | "thinking", text: string): void {
    if (!text) return;
    if (this.#phase !== "talking") this.#beginTurn();
    this.#phase = "talking";
    const last = this.#content.at(-1);
    if (type === "text") this.#words += text;
    if (type === "text" && last?.type === "text") last.text += text;
    else if (type === "thinking" && last?.type === "thinking") last.thinking += text;
    else this.#content.push(type === "text" ? { type, text } : { type, thinking: text });
    this.recording.reporter.emit({ type, text });
  }

  #merge(update: ToolCall): OpenCall {
    const open = this.#open.get(update.toolCallId) ?? { id: `call_${randomUUID().slice(-12)}`, call: update };
    const diffs = open.call.content?.filter(({ type }) => type === "diff") ?? [];
    open.call = { ...open.call, ...Object.fromEntries(Object.entries(update).filter(([, one]) => one !== undefined)) };
    // The result replaces the content, and with it the diff that says what the call was.
    const { content = [] } = open.call;
    if (!content.some(({ type }) => type === "diff")) open.call.content = [...diffs, ...content];
    const piece = (update._meta?.terminal_output_delta ?? update._meta?.terminal_output)?.data;
    if (piece && (open.printed ?? "").length < 2 * maxResultBytes) open.printed = (open.printed ?? "") + piece;
    if (piece) open.tail = `${open.tail ?? ""}${piece}`.slice(-2 * tailBytes);
    this.#open.set(update.toolCallId, open);
    return open;
  }

  #follow(update: Extract<Update, ToolCall>): void {
    if (update.sessionUpdate === "tool_call_update" && this.#finished.has(update.toolCallId)) return;
    const open = this.#merge(update);
    const { status = "pending", rawInput } = open.call;
    clearTimeout(open.timer);
    if (status === "completed" || status === "failed")
      this.#finish(open, status === "failed", open.printed ?? outputOf(open.call));
    else if (status === "in_progress") this.#start(open);
    else if (!rawInput || Object.keys(rawInput).length > 0) open.timer = setTimeout(() => this.#start(open), settleMs);
    if (this.#open.has(update.toolCallId)) this.#showOutput(open);
  }

  /** Some agents send a command's output in pieces, and others send all of it again. */
  #showOutput(open: OpenCall): void {
    const { live } = this.recording.reporter;
    if (open.call.kind !== "execute" || open.startedAt === undefined || !live.isWanted()) return;
    open.showing ??= setTimeout(() => {
      open.showing = undefined;
      const output = open.tail ?? outputOf(open.call);
      live.show(tailOf(Buffer.from(output.slice(-tailBytes)), output.length > tailBytes), open.id);
    }, tailIntervalMs);
  }

  #start(open: OpenCall): void {
    const { reporter, place } = this.recording;
    clearTimeout(open.timer);
    if (open.startedAt !== undefined) return;
    open.startedAt = Date.now();
    if (this.#phase === "idle") this.#beginTurn();
    if (this.#phase !== "calling") reporter.emit({ type: "turn_complete", stop: "tool_use", usage: noUsage() });
    this.#phase = "calling";
    const args = argsOf(open.call, place);
    reporter.emit({ type: "tool_start", id: open.id, name: toolDefinition.name, summary: "", args });
  }

  /** Calls may end in any order, so each is stored with its result, as a reply of its own. */
  #finish(open: OpenCall, failed: boolean, output: string): void {
    const { conversation, reporter, place, written } = this.recording;
    const { id, call } = open;
    this.#start(open);
    clearTimeout(open.showing);
    this.#open.delete(call.toolCallId);
    this.#finished.add(call.toolCallId);
    if (this.#open.size === 0 && this.#phase === "calling") this.#phase = "idle";
    if (!failed) for (const path of writtenBy(call, place.root)) written.add(path);
    // Half a secret could no longer be masked, so the cut comes second.
    const text = firstBytes(reporter.redactor.text(output.toWellFormed()), maxResultBytes).trim() || "(no output)";
    this.#content.push({ type: "call", id, name: toolDefinition.name, input: { args: argsOf(call, place) } });
    this.#store({ stop: "tool_use", usage: noUsage() });
    conversation.add({ role: "tool", callId: id, number: conversation.nextCallNumber, text, failed });
    reporter.emit({ type: "tool_finish", id, failed, elapsed_ms: Date.now() - (open.startedAt ?? 0), preview: text });
  }

  #store(spent: Pick<AssistantMessage, "stop" | "usage" | "cost">): AssistantMessage {
    const { conversation, author } = this.recording;
    const message: AssistantMessage = { role: "assistant", content: this.#content.splice(0), ...author(), ...spent };
    conversation.add(message);
    return message;
  }
}
