import { type Message, note, type UserMessage, wordsOf } from "../model/messages.ts";
import type { Model } from "../model/model.ts";
import { toolDefinition } from "../tools/definition.ts";
import type { Asking } from "./compaction.ts";
import { ContextBudget } from "./context-budget.ts";
import type { Conversation } from "./conversation.ts";
import { type Ending, type Loop, runLoop } from "./loop.ts";
import type { Meter } from "./meter.ts";

/** What the agent needs for one stretch of work, beyond its own model and conversation. */
export interface Assignment extends Pick<Loop, "progress" | "call" | "mayOverlap" | "signal"> {
  meter: Meter;
  maxTurns?: number;
  /** In epoch milliseconds. */
  deadline?: number;
  /** Returns proffer's notes for the model after a turn. `next` says what follows if there are none. */
  notes(next: "turn" | "last turn" | "end"): UserMessage[] | Promise<UserMessage[]>;
}

/** A model with its conversation, kept within the model's window. */
export class Agent {
  private readonly budget: ContextBudget;
  /** What the user has said while the agent works. It reaches the model after the running calls. */
  readonly steering: UserMessage[] = [];
  #steered = new AbortController();

  /** `instructions` gives the system prompt as it would be built now. Another `model` takes over between two requests. */
  constructor(
    public model: Model,
    conversation: Conversation,
    private readonly instructions: () => string,
    private readonly emit: Loop["emit"],
    private readonly advise?: Asking["advise"],
  ) {
    this.budget = new ContextBudget(model, conversation);
  }

  get conversation(): Conversation {
    return this.budget.conversation;
  }

  set conversation(conversation: Conversation) {
    this.budget.conversation = conversation;
    this.budget.tokensInUse = 0;
  }

  /** The tokens of the last request and its reply, or 0 if the conversation has changed since. */
  get tokensInUse(): number {
    return this.budget.tokensInUse;
  }

  steer(message: UserMessage): void {
    this.steering.push(message);
    this.#steered.abort();
  }

  /** Aborts once there is steering that the model has yet to hear. */
  get steered(): AbortSignal {
    if (this.steering.length === 0 && this.#steered.signal.aborted) this.#steered = new AbortController();
    return this.#steered.signal;
  }

  addTask(task: UserMessage): void {
    this.conversation.addTask(task, this.instructions());
  }

  /** Adds a note, unless it is the same as the latest note in view that has the same first line. */
  remind(text: string): void {
    const start = text.slice(0, text.indexOf("\n"));
    const notes = this.conversation.view().flatMap((one) => (one.role === "user" && !one.source ? wordsOf(one) : []));
    if (notes.findLast((one) => one.startsWith(start)) !== text) this.conversation.add(note(text));
  }

  /** Takes turns on the conversation as it stands, until the model is done or something stops it. */
  work({ meter, maxTurns, deadline, notes, ...rest }: Assignment): Promise<Ending> {
    const { conversation, emit } = this;
    const asking = this.#asking(meter, rest.signal);
    const addSteering = async (isDone: boolean): Promise<boolean> => {
      const isCapped = rest.progress.turns >= (maxTurns ?? Number.POSITIVE_INFINITY) || meter.reachedCap !== undefined;
      const told = await notes(isDone ? "end" : isCapped ? "last turn" : "turn");
      const said: Message[] = [...told, ...this.steering.splice(0).map((one) => ({ ...one, steers: true }))];
      for (const message of said) conversation.add(message);
      return said.length > 0;
    };
    return runLoop({
      ...{ ...rest, conversation, emit, addSteering, now: Date.now },
      ask: (mayCall) => {
        this.budget.model = this.model;
        return this.budget.ask(asking, mayCall);
      },
      limits: { maxTurns, deadline, reachedCap: () => meter.reachedCap },
    });
  }

  /** Summarises the conversation. False when there is nothing to summarise. */
  async compact(meter: Meter, signal: AbortSignal, wishes?: string): Promise<boolean> {
    this.budget.model = this.model;
    if (!(await this.budget.compact({ ...this.#asking(meter, signal), wishes }))) return false;
    this.budget.tokensInUse = 0;
    return true;
  }

  #asking(meter: Meter, signal: AbortSignal): Asking {
    return { system: this.instructions(), tool: toolDefinition, meter, signal, emit: this.emit, advise: this.advise };
  }
}
