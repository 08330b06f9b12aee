/** What passes between an agent and the subagents to which it delegates. */
import type { Agent } from "../../agent/agent.ts";
import type { Meter } from "../../agent/meter.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import type { Model } from "../../model/model.ts";
import type { Context } from "../../settings/context.ts";
import type { PreparedFiles } from "../backends/backend.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { Outcome } from "../engines/engine.ts";
import type { RunEvent } from "../events.ts";
import type { History } from "../history.ts";
import type { Reporter } from "../reporter.ts";
import type { SessionJobs } from "../session-jobs.ts";

/** What the session needs to put one task to a subagent. */
export interface SubagentRun {
  runId: string;
  title: string;
  task: string;
  definition: AgentDefinition;
  model: Model;
  files: PreparedFiles;
  signal: AbortSignal;
  emit(event: RunEvent): void;
  onStart(agent: Agent): void;
}

/** The agent that delegates, as of its present prompt. */
export interface Delegation {
  context: Context;
  reporter: Reporter;
  workspace: Workspace;
  history: Pick<History, "noteSubagent">;
  sessionJobs: Pick<SessionJobs, "add">;
  /** The model that it talks to now. */
  model: Model;
  meter: Meter;
  /** In epoch milliseconds. */
  deadline?: number;
  work(subagent: SubagentRun): Promise<Outcome>;
}

export interface DelegateCall extends Delegation {
  callId: string;
  /** Set for a subagent in the background. */
  job?: string;
  signal: AbortSignal;
}

export interface DelegatedTask {
  /** Counts the tasks of one call from 1. */
  number: number;
  agent: AgentDefinition;
  task: string;
}

export interface SubagentReport {
  name: string;
  /** How it ended, and what became of its changes. */
  headline: string;
  text: string;
  failed: boolean;
}

/** How many subagents of one agent work at the same time. */
export const maxAtOnce = 4;
