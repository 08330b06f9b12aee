/** The interface between a session and whoever does its work: proffer's own loop, another agent, or a command. */
import type { Conversation } from "../../agent/conversation.ts";
import type { Meter } from "../../agent/meter.ts";
import type { Audience } from "../../agent/prompt.ts";
import type { Gateway } from "../../model/gateway.ts";
import type { UserContent, UserMessage } from "../../model/messages.ts";
import type { Gate } from "../../network/gate.ts";
import type { Context } from "../../settings/context.ts";
import type { PreparedFiles, WorkerName } from "../backends/backend.ts";
import type { Customisations } from "../customisations.ts";
import type { Permit } from "../dispatch/permission.ts";
import type { History } from "../history.ts";
import type { Questions } from "../questions.ts";
import type { Reporter } from "../reporter.ts";
import type { SessionJobs } from "../session-jobs.ts";
import type { Outcome } from "./engine.ts";

export interface Prompt {
  task: string;
  attachments?: UserContent[];
  /** Who sent it. */
  source?: string;
  signal: AbortSignal;
  /** When the deadline starts to count, if not now. */
  startedAt?: number;
  /** Merges in the user's edits to the checkout first. */
  sync?: boolean;
  /** Is asked before each call. */
  permit?: Permit;
  /** Plan mode, in which only calls that read are run. Only proffer's own loop has it. */
  plans?: boolean;
  /** Closes the session before the result goes out. */
  last?: boolean;
}

export interface Limits {
  meter: Meter;
  /** In epoch milliseconds. */
  deadline?: number;
}

/** Lives as long as its session. For each prompt it makes an `Engine`, and has `supervise` run that. */
export interface Worker {
  readonly name: WorkerName;
  /** Only proffer's own loop has one. */
  readonly gateway?: Gateway;
  /** The models that another agent offers, once it has started. */
  readonly models?: string[];
  /** The thinking levels that it offers. */
  readonly thinkingLevels?: string[];
  /** Under `--no-network`, the gate that lets another agent reach only its model's hosts. */
  readonly gate?: Gate;
  /** The session replaces it after a rewind. */
  conversation: Conversation;
  /** If set, a task that starts with a slash is not expanded as a template or a skill. */
  readonly takesTaskAsTyped?: boolean;
  /** Is called before the files are prepared for a prompt. It throws if the prompt cannot be started. */
  prepare?(meter: Meter): Promise<void>;
  /** Adds the task to the conversation and works on it. The files are only saved if the outcome has a turn. */
  work(prompt: Prompt, files: PreparedFiles, limits: Limits): Promise<Outcome>;
  /** A worker without it cannot be steered. */
  steer?(message: UserMessage): void;
  /** The steering messages that it has yet to hear. */
  readonly steering?: UserMessage[];
  readonly tokensInUse?: number;
  contextWindow?(signal: AbortSignal): Promise<number>;
  /** Summarises the conversation. False if there is nothing to summarise. */
  compact?(meter: Meter, signal: AbortSignal, instructions?: string): Promise<boolean>;
  /** Throws if the work could not go on with the model that `context` names. */
  checkModelOf?(context: Context): Promise<void>;
  /** Goes on with the model that `context` names. */
  useModelOf?(context: Context): void;
  /** Changes only the thinking level, and keeps what has been learnt about the gateway. */
  useThinkingOf?(context: Context): void;
  /** Is called once the customisations have been read again. */
  reloaded?(): void;
  /** Is called once the files are given back, when none of its processes runs any more. */
  close?(): void | Promise<void>;
}

/** What a session gives its worker. */
export interface WorkerServices {
  context: Context & { mode: Exclude<Audience, "subagent"> };
  history: History;
  reporter: Reporter;
  customisations: Customisations;
  questions: Questions;
  jobs: SessionJobs;
}

export type StartWorker = (services: WorkerServices) => Worker | Promise<Worker>;
