import type { Meter } from "../../agent/meter.ts";
import { inBackground } from "../../base/concurrency.ts";
import { messageOf, toProfferError } from "../../base/errors.ts";
import { childRunId } from "../../base/ids.ts";
import { oneLine, someOf } from "../../base/text.ts";
import type { AgentDefinition } from "../../customising/agents.ts";
import { editTree } from "../../git/edit-tree.ts";
import { type GitPath, showPath, toGitPath } from "../../git/paths.ts";
import { type Change, diffTrees } from "../../git/trees.ts";
import { Model } from "../../model/model.ts";
import { carryChanges } from "../../proposal/carry.ts";
import { keptNotice } from "../../proposal/set-aside.ts";
import type { Context } from "../../settings/context.ts";
import { gatewaysOf } from "../../settings/gateways.ts";
import { summarise } from "../../tools/definition.ts";
import { markFiles } from "../../workspace/mark.ts";
import { rawGit } from "../../workspace/private-git.ts";
import { shareObjects } from "../../workspace/shared-baseline.ts";
import type { PreparedFiles } from "../backends/backend.ts";
import { Workspace } from "../backends/workspace.ts";
import { cutShortBy, idleOutcome, type Outcome } from "../engines/engine.ts";
import type { RunEvent, SubagentEvent } from "../events.ts";
import type { Reporter } from "../reporter.ts";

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
}

/** The agent that delegates, as of its present prompt. */
export interface Delegation {
  context: Context;
  reporter: Reporter;
  workspace: Workspace;
  /** The model that it talks to now. */
  model: Model;
  meter: Meter;
  /** In epoch milliseconds. */
  deadline?: number;
  work(subagent: SubagentRun): Promise<Outcome>;
}

export interface DelegateCall extends Delegation {
  callId: string;
  signal: AbortSignal;
}

export interface DelegatedTask {
  /** Counts the tasks of one call from 1. */
  number: number;
  agent: AgentDefinition;
  task: string;
}

export interface SubagentReport {
  /** How it ended, and what became of its changes. */
  headline: string;
  text: string;
  failed: boolean;
}

interface Merge {
  summary: string;
  /** The changes that did not get into the parent's files. */
  diff?: string;
}

const maxDiffBytes = 200_000;
const paths = (list: readonly GitPath[]): string => someOf(list.map(showPath), 30);

/** The worktree's deliverable files, in which nothing may be running. */
function filesOf({ slot, snapshot, tools }: Workspace): ReturnType<typeof markFiles> {
  return markFiles(slot, snapshot.baseline, [...tools.written].map(toGitPath));
}

/** One delegated task. It is a run of its own, so if proffer is killed its worktree is rescued as any other is. */
export class Subagent {
  #outcome = idleOutcome({ kind: "cancelled" });
  #workspace: Workspace | undefined;
  /** Its files before its first call. */
  #startTree: string | undefined;

  constructor(
    private readonly assignment: DelegatedTask,
    private readonly delegation: DelegateCall,
  ) {}

  /** Never rejects. `inherited` is how the parent's files differ from the baseline. */
  async work(inherited: readonly Change[], earlierReport: string): Promise<void> {
    const { agent: definition, task } = this.assignment;
    const { deadline, meter, signal } = this.delegation;
    if (signal.aborted) return;
    if (meter.reachedCap !== undefined || Date.now() >= (deadline ?? Number.POSITIVE_INFINITY)) {
      this.#outcome.ending = { kind: "limit", reason: "the run's budget was spent before it started" };
      return;
    }
    this.#tell("started", task);
    try {
      const model = this.#model();
      const workspace = await this.#open(inherited, model);
      const ready = workspace.ready.then(async () => {
        this.#startTree = (await filesOf(workspace)).rawTree;
      });
      const { runId, tools, plan } = workspace;
      this.#outcome = await this.delegation.work({
        ...{ runId, title: plan.identity.task, definition, model, signal },
        task: [task, earlierReport].filter(Boolean).join("\n\n"),
        files: { workspace, tools, ready: inBackground(ready) },
        emit: (event) => this.#hear(event),
      });
      await tools.stop();
    } catch (error) {
      this.#outcome.ending = { kind: "failed", error: toProfferError(error) };
    }
  }

  /** Merges its changes into the parent's files, however its work ended. It never rejects. */
  async mergeIntoParent(): Promise<SubagentReport> {
    const { number, agent } = this.assignment;
    const workspace = this.#workspace;
    const cutShort = cutShortBy(this.#outcome);
    const merge = await this.#merge().catch(
      (error): Merge => ({ summary: `NOT MERGED: ${messageOf(error)}`, diff: "" }),
    );
    const kept = workspace && (merge.diff === undefined ? await this.#release(workspace) : await this.#keep(workspace));
    const ending = cutShort ? `stopped early (${oneLine(cutShort)})` : "finished";
    const summary = [`${ending}; ${merge.summary}`, kept].filter(Boolean).join(". ");
    const failed = cutShort !== null || merge.diff !== undefined;
    this.#tell("finished", summary, failed);
    const text = [this.#outcome.answer, merge.diff && `Its changes that were not merged:\n${merge.diff}`];
    return { headline: `Task ${number} (${agent.name}): ${summary}`, text: text.filter(Boolean).join("\n\n"), failed };
  }

  #model(): Model {
    const { settings, env } = this.delegation.context;
    const { gateway } = this.delegation.model;
    const { model = gateway.model } = this.assignment.agent;
    const own = model === gateway.model ? gateway : { ...gateway, model, contextWindow: undefined, prices: undefined };
    return new Model({ ...settings, gateways: [own, ...gatewaysOf(settings, env).slice(1)] });
  }

  async #open(inherited: readonly Change[], { gateway }: Model): Promise<Workspace> {
    const { agent, task } = this.assignment;
    const { workspace: parent, reporter, signal } = this.delegation;
    const { plan } = parent;
    const settings = { ...plan.context.settings, ...(agent.readOnly && { readOnly: true }) };
    const identity = {
      runId: childRunId(parent.runId),
      sessionId: plan.identity.sessionId,
      model: gateway.model,
      task: oneLine(reporter.redactor.text(task), 72),
    };
    const own = {
      context: { ...plan.context, settings },
      identity,
      inherited,
      inheritedFrom: undefined,
      keepsJobs: false,
      signal,
      notify: () => {},
    };
    this.#workspace = await Workspace.open({ ...plan, ...own, shareBaselineWith: parent });
    return this.#workspace;
  }

  async #merge(): Promise<Merge> {
    const [workspace, start, home] = [this.#workspace, this.#startTree, this.delegation.workspace];
    if (!workspace || !start) return { summary: "no changes" };
    const { rawTree: tree, leftOut } = await workspace.withToolsStopped(() => filesOf(workspace));
    const git = rawGit(workspace.slot);
    const changes = await diffTrees(git, start, tree);
    if (changes.length > 0) shareObjects(workspace.slot, home.slot);
    const conflicts = await home.withToolsStopped(() => carryChanges(home.slot, changes));
    const merged = changes.map(({ path }) => path).filter((path) => !conflicts.includes(path));
    const summary = [
      changes.length === 0 && "no changes",
      merged.length > 0 && `merged: ${paths(merged)}`,
      conflicts.length > 0 && `CONFLICT, not merged: ${paths(conflicts)}`,
      leftOut.length > 0 && `left out: ${someOf(leftOut.map(({ path, reason }) => `${showPath(path)} (${reason})`))}`,
    ]
      .filter(Boolean)
      .join("; ");
    if (conflicts.length === 0) return { summary };
    const lost = changes.filter(({ path }) => conflicts.includes(path));
    const unmerged = await editTree(
      git,
      start,
      lost.map(({ path, after }) => [path, after]),
    );
    const { stdout } = await git.attempt(["diff-tree", "-p", start, unmerged], { outputLimit: maxDiffBytes });
    return { summary, diff: stdout.toString() };
  }

  async #release(workspace: Workspace): Promise<undefined> {
    const { reporter } = this.delegation;
    try {
      for (const message of await workspace.saveCommits()) this.#hear({ type: "notice", message });
    } catch (error) {
      this.#hear({ type: "notice", message: oneLine(messageOf(error)) });
      return;
    }
    await workspace.release(false).catch((error) => reporter.debug(toProfferError(error)));
  }

  /** Work that did not get into the parent's files becomes a proposal of its own. Says where it is. */
  async #keep(workspace: Workspace): Promise<string | undefined> {
    const { reporter } = this.delegation;
    const metadata = { answer: this.#outcome.answer, cutShort: "a subagent's changes could not all be merged" };
    let where: string | undefined;
    try {
      const { proposal, kept, notices } = await workspace.deliver(reporter.redactor.data(metadata));
      for (const message of [...notices, ...kept.map(keptNotice)]) this.#hear({ type: "notice", message });
      await this.#release(workspace);
      where = proposal ? `Its files are kept as ${proposal.ref}` : undefined;
    } catch (error) {
      where = oneLine(messageOf(error));
    }
    if (where) reporter.notify(`The changes of subagent ${this.assignment.number} could not all be merged. ${where}`);
    return where;
  }

  #hear(event: RunEvent): void {
    const { redactor } = this.delegation.reporter;
    // A secret that a summary cuts in two would no longer be found.
    if (event.type === "tool_start") this.#tell("working", summarise({ args: redactor.data(event.args) }));
    if (event.type === "retry") this.#tell("working", `retry: ${event.reason}`);
    if (event.type === "notice")
      this.delegation.reporter.notify(`Subagent ${this.assignment.number}: ${event.message}`);
  }

  #tell(state: SubagentEvent["state"], words: string, failed = false): void {
    const { number, agent } = this.assignment;
    const { reporter } = this.delegation;
    const summary = oneLine(reporter.redactor.text(words), 300);
    reporter.emit({
      type: "subagent",
      call_id: this.delegation.callId,
      number,
      agent: agent.name,
      state,
      summary,
      failed,
    });
  }
}
