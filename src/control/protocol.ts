/** What a host and its clients say to each other. docs/control.md describes it, and it changes only by addition. */
import type { Usage } from "../model/messages.ts";
import type { RunEvent, RunResult } from "../session/events.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import type { Question } from "../session/questions.ts";
import type { RewindPoint } from "../sessions/rewind-points.ts";

export const protocolVersion = 1;

export interface Status {
  protocol: number;
  session_id: string;
  /** `serve` stands for `agent rpc` too. */
  front_end: "serve" | "headless" | "ui";
  state: "idle" | "busy" | "closing" | "closed";
  running: Queued | null;
  queue: Queued[];
  questions: Question[];
  /** How many prompts have been worked on to their result. */
  prompts: number;
  model: string;
  sandbox: string;
  run_id: string;
  /** Null once it has been given back. */
  worktree: string | null;
  proposal_ref: string | null;
  usage: Usage;
  cost: number | null;
  /** Without its patch. */
  last_result: RunResult | null;
  /** The arguments that continue this session with the same restrictions, such as `--resume ID --no-network`. */
  resume_arguments: string;
  attached: number;
  pid: number;
}

/** An event that belongs to a prompt has its id. `closed` is the last of all. */
export type HostEvent =
  (RunEvent & { prompt_id?: number }) | QueueEvent | { type: "closed"; reason: string; proposal_ref: string | null };

export interface Sent {
  prompt_id: number;
  /** How many prompts come before it. */
  ahead: number;
}

/** If the text steers the running prompt, `prompt_id` is that prompt's. Otherwise the text was queued as a prompt. */
export interface Steered extends Sent {
  steered: boolean;
}

export interface Interrupted {
  /** The prompt that was running. */
  interrupted: number | null;
  dropped: number[];
}

export interface Answers {
  status: Status;
  /** With `wait`, the answer is the prompt's result instead. */
  send: Sent;
  /** With `wait`, the answer is the result of the prompt that dealt with the text, with `steered` added. */
  steer: Steered;
  sync: { changed: string[]; conflicts: string[] };
  /** The points without `to`, and a status with it. */
  rewind: { points: RewindPoint[] } | Status;
  answer: { answered: boolean };
  attach: Status;
  interrupt: Interrupted;
  quit: Status;
}
