import {
  type AssistantMessage,
  callsOf,
  isTask,
  type Message,
  note,
  type ToolMessage,
  type UserMessage,
  wordsOf,
} from "../model/messages.ts";
import { describeChange } from "./instructions.ts";
import { keptPlan } from "./plan.ts";

/** How much of a conversation's start the model no longer sees. Both marks are indexes of messages. */
export interface CompactionState {
  /** Tool results before this are blanked. */
  blankBefore: number;
  /** Messages before this are replaced by the summary. */
  from: number;
  summary: string;
  /** True if the first task is shortened, because it is too long to keep whole beside a later one. */
  clipFirst?: boolean;
}

export const uncompacted: CompactionState = { blankBefore: 0, from: 0, summary: "" };

/** What the request for a summary used. */
export type Spent = Pick<AssistantMessage, "model" | "usage" | "cost">;

/** Stores each change. It is called before the change takes effect. */
export interface Recorder {
  message(message: Message): void;
  compaction(compaction: CompactionState & Partial<Spent>): void;
}

const hasInstructions = (message: Message): message is UserMessage =>
  message.role === "user" && message.instructions !== undefined;

const clippedLength = 2000;

function clipped(task: UserMessage): UserMessage {
  return note(`${wordsOf(task).slice(0, clippedLength).toWellFormed()}\n[The rest of this earlier task is left out.]`);
}

function blanked(result: ToolMessage): ToolMessage {
  const text = `[blanked to save room: expand agent-output-${result.number}]`;
  return result.text.length > text.length || result.image ? { ...result, text, image: undefined } : result;
}

/** Every message of one branch of a session, and the part of them that the model is shown. */
export class Conversation {
  constructor(
    private readonly recorder: Recorder,
    readonly messages: Message[] = [],
    public compaction: CompactionState = uncompacted,
  ) {}

  add(message: Message): void {
    this.recorder.message(message);
    this.messages.push(message);
  }

  /** Adds a task, to be done under `instructions`. The first are stored with it, and later changes become a note. */
  addTask(task: UserMessage, instructions: string): void {
    const current = this.#instructionsBefore(this.messages.length);
    const change = current !== undefined && describeChange(current, instructions);
    if (change) this.add({ ...note(change), instructions });
    this.add(current === undefined ? { ...task, instructions } : task);
  }

  /** The system prompt that goes with a view: the first one, or the one in force where the summary ends. */
  system({ from }: CompactionState = this.compaction): string | undefined {
    return this.#instructionsBefore(from) ?? this.messages.find(hasInstructions)?.instructions;
  }

  #instructionsBefore(end: number): string | undefined {
    return this.messages.slice(0, end).findLast(hasInstructions)?.instructions;
  }

  shrink(compaction: CompactionState, spent?: Spent): void {
    this.recorder.compaction({ ...compaction, ...spent });
    this.compaction = compaction;
  }

  /** What the model is shown of the messages before `end`. The first and the present task are always in it. */
  view(
    { blankBefore, from, summary, clipFirst }: CompactionState = this.compaction,
    end = this.messages.length,
  ): Message[] {
    const recent = this.messages
      .slice(from, end)
      .map((message, at) => (message.role === "tool" && from + at < blankBefore ? blanked(message) : message));
    if (from === 0) return recent;
    const [first, present] = [this.messages.find(isTask), this.messages.findLast(isTask)];
    const tasks = first && first !== present ? [clipFirst ? clipped(first) : first] : [];
    if (present && this.messages.lastIndexOf(present) < from) tasks.push(present);
    return [
      ...tasks,
      note(`Summary of the work so far:\n${summary}`),
      ...keptPlan(this.messages.slice(0, from)),
      ...recent,
    ];
  }

  get nextCallNumber(): number {
    return (this.messages.findLast((message) => message.role === "tool")?.number ?? 0) + 1;
  }

  resultOf(number: number): string | undefined {
    return this.messages.findLast((one): one is ToolMessage => one.role === "tool" && one.number === number)?.text;
  }

  /** Adds a failed result with `text` for each unanswered call, since no gateway accepts a call without a result. */
  closeOpenCalls(text: string): void {
    const at = this.messages.findLastIndex((message) => message.role !== "tool");
    const last = this.messages[at];
    if (last?.role !== "assistant") return;
    for (const { id } of callsOf(last).slice(this.messages.length - at - 1)) {
      this.add({ role: "tool", callId: id, number: this.nextCallNumber, text, failed: true });
    }
  }
}
