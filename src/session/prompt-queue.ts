import { exitCodes, ProfferError } from "../base/errors.ts";
import { blankResult, type RunResult } from "./events.ts";
import { Queue, type Step } from "./queue.ts";
import type { Prompt, Session } from "./session.ts";

/** A queued prompt. Its text is not redacted, so a front end must do that before showing it. */
export interface Queued {
  /** Counts the queue's prompts from 1. */
  prompt_id: number;
  source: string;
  text: string;
}

export type QueueEvent = Queued & { type: `prompt_${Step}` };

interface PromptRequest extends Pick<Prompt, "task" | "attachments" | "source" | "sync"> {
  /** Cancels this prompt alone, whether it waits or runs. */
  signal?: AbortSignal;
  onStart?(): void;
}

const maxWaiting = 1000;

/** The prompts that other programs send to one session. */
export class PromptQueue extends Queue<Queued> {
  #lastId = 0;

  constructor(
    private readonly session: Pick<Session, "prompt" | "id">,
    emit: (event: QueueEvent) => void = () => {},
  ) {
    super((step, prompt) => emit({ type: `prompt_${step}`, ...prompt }));
  }

  /** A prompt that is dropped before it starts has a `cancelled` result that names only its session. */
  send({ task, attachments, source = "user", sync, signal, onStart }: PromptRequest): {
    id: number;
    result: Promise<RunResult>;
  } {
    if (!task.trim()) throw new ProfferError("usage", "The prompt is empty.", "Say what to do.");
    if (this.waiting.length >= maxWaiting) {
      throw new ProfferError("failed", `${maxWaiting} prompts are waiting already.`, "Send it when some are done.");
    }
    const prompt: Queued = { prompt_id: ++this.#lastId, source, text: task };
    const work = (signal: AbortSignal): Promise<RunResult> => {
      onStart?.();
      return this.session.prompt({ task, attachments, source, sync, signal });
    };
    const dropped = { ...blankResult(exitCodes.cancelled), session_id: this.session.id };
    return { id: prompt.prompt_id, result: this.add(prompt, work, signal).then((ended) => ended ?? dropped) };
  }
}
