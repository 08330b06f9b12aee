import type { LoopEvent } from "../agent/loop.ts";
import { exitCodes, type ProfferError } from "../base/errors.ts";
import type { TasksEvent } from "../customising/tasks.ts";
import { noUsage, type Usage } from "../model/messages.ts";
import type { RefusedHost } from "../network/gate.ts";
import type { Published } from "../operations/publish.ts";
import type { Conflict } from "../proposal/carry-marked.ts";
import type { Size } from "../proposal/diff.ts";
import type { Flag } from "../proposal/flags.ts";
import type { Verdict } from "../proposal/message.ts";
import type { Kept } from "../proposal/set-aside.ts";
import type { Verification } from "../proposal/verification.ts";
import type { TierName } from "../sandbox/tiers.ts";
import type { QuestionEvent } from "./questions.ts";
import type { Finding } from "./review/findings.ts";

export interface SessionEvent {
  type: "session";
  session_id: string;
  uri: string;
  run_id: string;
  project: string;
  worktree: string;
  /** Who does the work: `proffer`, another agent, or `exec`. */
  engine: string;
  /** These two are empty where proffer does not know them. */
  model: string;
  endpoint: string;
  sandbox: TierName;
  resumed: boolean;
}

export interface ErrorEvent {
  type: "error";
  message: string;
  hint: string;
}

export type { Verification };

type VerifyEvent =
  { type: "verify_start"; command: string } | ({ type: "verify_finish"; output: string } & Verification);

/** The last lines of a running command. `id` is its call's, or `verify`, or `user`. Each replaces the one before it. */
interface OutputEvent {
  type: "tool_output";
  id: string;
  text: string;
}

/** The agent's files have changed during a prompt. `size` and the first `paths` are those of all its changes. */
export interface ChangesEvent {
  type: "changes";
  size: Size;
  paths: string[];
  /** What one command has changed. The diff is null if it is long. */
  call?: { id: string; size: Size; diff: string | null };
}

/** What a subagent is doing: its task, then each of its calls, then how it ended. */
export interface SubagentEvent {
  type: "subagent";
  /** The id of the `delegate` call, whose tasks `number` counts from 1. */
  call_id: string;
  number: number;
  agent: string;
  /** The id of its own record, for `sessions show`. */
  subagent_id: string;
  /** Set if it works in the background: the name that `wait` takes. */
  job?: string;
  state: "started" | "working" | "finished";
  summary: string;
  failed: boolean;
}

/** An extension has set its status line. `text` is null if it has removed it. */
interface StatusLineEvent {
  type: "status_line";
  extension: string;
  text: string | null;
}

/** How the command of `proffer exec` ended. `exit_code` is null if it did not exit by itself. */
export interface CommandResult {
  args: string[];
  exit_code: number | null;
  signal: string | null;
}

export interface RunResult {
  type: "result";
  status: "clean" | "proposal" | "incomplete" | "cancelled" | "error";
  exit_code: number;
  session_id: string | null;
  run_id: string | null;
  engine: string | null;
  turns: number;
  usage: Usage;
  /** In US dollars, where the provider has prices. */
  cost: number | null;
  proposal_ref: string | null;
  commit: string | null;
  stat: string | null;
  patch: string | null;
  applied: boolean;
  apply_error: string | null;
  pr: Published | null;
  pr_error: string | null;
  final_answer: string | null;
  verdict: Verdict | null;
  verify: Verification | null;
  flags: Flag[];
  /** The stashes and commits that the agent left behind during this prompt. Each is saved as a proposal of its own. */
  kept: Kept[];
  /** Only with `--allow-host`: what was refused during this prompt. */
  refused_hosts?: RefusedHost[];
  /** Only after a review. It is null if the reviewer did not finish, or its answer could not be read. */
  findings?: Finding[] | null;
  /** Only after `resolve`: the conflicts that the run was given, and what the user does after the apply, if anything. */
  resolve?: { conflicts: Conflict[]; next: string | null };
  /** Only after `exec`. It is null if the command did not start. */
  command?: CommandResult | null;
  /** Where the worktree is, if it was kept. */
  worktree: string | null;
  /** With `--attempts`, how each did. The other fields are the winner's, but `turns`, `usage` and `cost` are sums. */
  attempts: Attempt[] | null;
}

export interface Attempt
  extends Omit<RunResult, "type" | "patch" | "applied" | "apply_error" | "pr" | "pr_error" | "attempts"> {
  attempt_number: number;
  size: Size | null;
  /** From the start of the work until the proposal was saved, verification included. */
  elapsed_ms: number;
}

/** With `--attempts`, each event names its attempt. The field is not called `attempt`, because `retry` uses that name. */
type OfAttempt = { attempt_number?: number; run_id?: string | null };

/** The events that a run sends to its front end. `session` is first, unless the run cannot start, and `result` is last. */
export type RunEvent = OfAttempt &
  (
    | SessionEvent
    | LoopEvent
    | OutputEvent
    | ChangesEvent
    | TasksEvent
    | SubagentEvent
    | StatusLineEvent
    | VerifyEvent
    | QuestionEvent
    | ErrorEvent
    | ({ type: "attempt_finish" } & Attempt)
    | RunResult
  );
export type Emit = (event: RunEvent) => void;

export function errorEvent({ message, hint }: ProfferError): ErrorEvent {
  return { type: "error", message, hint };
}

/** The result of a run that did nothing. */
export function blankResult(exitCode: number): RunResult {
  return {
    type: "result",
    status: exitCode === exitCodes.cancelled ? "cancelled" : "error",
    exit_code: exitCode,
    session_id: null,
    run_id: null,
    engine: null,
    turns: 0,
    usage: noUsage(),
    cost: null,
    proposal_ref: null,
    commit: null,
    stat: null,
    patch: null,
    applied: false,
    apply_error: null,
    pr: null,
    pr_error: null,
    final_answer: null,
    verdict: null,
    verify: null,
    flags: [],
    kept: [],
    worktree: null,
    attempts: null,
  };
}

export function failedStart(error: ProfferError): RunEvent[] {
  return [errorEvent(error), blankResult(error.exitCode)];
}
