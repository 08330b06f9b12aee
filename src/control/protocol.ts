/** What a host and its clients say to each other. docs/reference/control.md describes it, and it changes only by addition. */
import type { Usage } from "../model/messages.ts";
import type { RunEvent, RunResult } from "../session/events.ts";
import type { Queued, QueueEvent } from "../session/prompt-queue.ts";
import type { Question } from "../session/questions.ts";
import type { Job, JobContent } from "../session/session-jobs.ts";
import type { RewindPoint } from "../sessions/rewind-points.ts";

export const protocolVersion = 1;

export interface Status {
  protocol: number;
  session_id: string;
  /** `serve` stands for `agent rpc` too. */
  front_end: "serve" | "headless" | "ui";
  state: "idle" | "busy" | "closing" | "closed";
  /** The session's name, or the start of its task. */
  title: string;
  /** What the running prompt is doing. It is empty while none runs. */
  step: string;
  /** When the running prompt started, or the last one ended. */
  since: string;
  /** The git directory that the repository's checkouts share. */
  common_dir: string;
  running: Queued | null;
  queue: Queued[];
  /** The start of each steering message that the model has yet to hear. */
  steering: string[];
  questions: Question[];
  /** How many prompts have been worked on to their result. */
  prompts: number;
  /** How many records the session has. */
  stored: number;
  model: string;
  sandbox: string;
  run_id: string;
  /** Null once it has been given back. */
  worktree: string | null;
  proposal_ref: string | null;
  usage: Usage;
  cost: number | null;
  /** The proposals that keep what background commands left unsaved. A host of an earlier release does not send it. */
  kept?: Readonly<RunResult["kept"]>;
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

/** As a client gets it: `stored` is how many records its session had when it happened. */
export type PlacedEvent = HostEvent & { stored?: number };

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

/** Why a host keeps its session. `served` means that the dashboard did not start the host. */
export type Obstacle = "served" | "busy" | "question" | "jobs" | "changes" | "unsaved";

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
  /** Without an obstacle, the session is closed. */
  hand_over: { obstacle: Obstacle | null };
  jobs: { jobs: Job[] };
  job: JobContent;
  steer_job: { steered: true };
  stop_job: { stopped: true };
  upload: { upload_id: number };
}
