import type { UserContent } from "../model/messages.ts";
import type { RunResult } from "../session/events.ts";
import type { Queued } from "../session/prompt-queue.ts";
import type { Answer } from "../session/questions.ts";
import type { Answers, Interrupted, Obstacle, Sent, Status, Steered } from "./protocol.ts";

/** The result of the prompt that dealt with a client's text. */
export type Finished = RunResult & { prompt_id: number; steered?: boolean };

/** What a client may add to the text of a prompt or of a steering message. */
export interface Extras {
  attachments?: UserContent[];
  /** The prompt's questions wait for an answer even while no client is connected. */
  holdsQuestions?: boolean;
  /** The user's latest edits are merged into the agent's files before the prompt starts. */
  sync?: boolean;
}

/** What a front end lets the clients of its host see and do. A client that asks for a missing method gets an error. */
export interface Controls {
  readonly frontEnd: Status["front_end"];
  readonly busy: boolean;
  readonly running: Queued | null;
  readonly waiting: Queued[];
  /** Whether the running prompt was sent with `holdsQuestions`. */
  readonly holdsQuestions?: boolean;
  steer(text: string, source: string, extras?: Extras): Steered & { finished: Promise<Finished> };
  interrupt(clear: boolean): Interrupted;
  /** Starts to close the session. */
  quit?(reason: string): void;
  /** Closes the session for another process to open it, or says what stands in the way. */
  handOver?(): Promise<Obstacle | null>;
  send?(prompt: { task: string; source: string } & Extras): Sent & { finished: Promise<Finished> };
  sync?(): Promise<Answers["sync"]>;
  rewind?(id: string): Promise<Status>;
  /** Returns false if the question is not open. */
  answer?(questionId: number, answer: Answer): boolean;
}
