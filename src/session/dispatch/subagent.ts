import { inBackground } from "../../base/concurrency.ts";
import { messageOf, toProfferError } from "../../base/errors.ts";
import { childRunId } from "../../base/ids.ts";
import { count, oneLine } from "../../base/text.ts";
import type { Change } from "../../git/trees.ts";
import type { Model } from "../../model/model.ts";
import { keptNotice } from "../../proposal/set-aside.ts";
import { summarise } from "../../tools/definition.ts";
import { Workspace } from "../backends/workspace.ts";
import { cutShortBy, idleOutcome } from "../engines/engine.ts";
import type { RunEvent, SubagentEvent } from "../events.ts";
import type { DelegateCall, DelegatedTask, SubagentReport } from "./delegation.ts";
import { SubagentHandle } from "./subagent-handle.ts";
import { filesOf, type Merge, mergeChanges } from "./subagent-merge.ts";
import { subagentModel } from "./subagent-model.ts";

/** One delegated task. It is a run of its own, so if proffer is killed its worktree is rescued as any other is. */
export class Subagent {
  /** The id of its run and of its record. */
  readonly id: string;
  /** What it is doing, in a few words. */
  activity = "it waits for its turn";
  readonly #handle: SubagentHandle;
  /** Aborts when its call is cancelled, or the user stops it. */
  readonly #signal: AbortSignal;
  #calls = 0;
  #outcome = idleOutcome({ kind: "cancelled" });
  #workspace: Workspace | undefined;
  /** The tree of its files before its first call. */
  #startTree: string | undefined;

  constructor(
    private readonly assignment: DelegatedTask,
    private readonly delegation: DelegateCall,
  ) {
    this.id = childRunId(delegation.workspace.runId);
    const task = oneLine(delegation.reporter.redactor.text(assignment.task), 72);
    delegation.history.noteSubagent({ id: this.id, state: "started", agent: assignment.agent.name, task });
    const name = `${assignment.agent.name} ${this.#label}`;
    this.#handle = new SubagentHandle({ job_id: this.id, name, text: assignment.task }, delegation.context, () =>
      delegation.reporter.live.isWanted(),
    );
    this.#signal = AbortSignal.any([delegation.signal, this.#handle.stopped]);
    delegation.sessionJobs.add(this.#handle);
  }

  /** Never rejects. `inherited` is how the parent's files differ from the baseline. */
  async work(inherited: readonly Change[], earlierReport: string): Promise<void> {
    await this.#work(inherited, earlierReport);
    if (this.#handle.stopped.aborted && this.#outcome.ending.kind !== "finished")
      this.#outcome.ending = { kind: "limit", reason: "the user stopped it" };
    this.#handle.ended(cutShortBy(this.#outcome) !== null);
  }

  async #work(inherited: readonly Change[], earlierReport: string): Promise<void> {
    const { agent: definition, task } = this.assignment;
    const { deadline, meter } = this.delegation;
    const signal = this.#signal;
    if (signal.aborted) return;
    if (meter.reachedCap !== undefined || Date.now() >= (deadline ?? Number.POSITIVE_INFINITY)) {
      this.#outcome.ending = { kind: "limit", reason: "the run's budget was spent before it started" };
      return;
    }
    this.#tell("started", task);
    this.activity = "it has made no call yet";
    try {
      const { context, model: parent } = this.delegation;
      const notify = (message: string): void => this.#hear({ type: "notice", message });
      const model = await subagentModel(definition.models ?? [], parent.gateway, context, notify);
      const workspace = await this.#open(inherited, model);
      const ready = workspace.ready.then(async () => {
        this.#startTree = (await filesOf(workspace)).rawTree;
      });
      const { runId, tools, plan } = workspace;
      tools.live = this.#handle.live;
      this.#outcome = await this.delegation.work({
        ...{ runId, title: plan.identity.task, definition, model, signal },
        task: [task, earlierReport].filter(Boolean).join("\n\n"),
        files: { workspace, tools, ready: inBackground(ready) },
        emit: (event) => this.#hear(event),
        onStart: (agent) => this.#handle.started(agent),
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
    const merge = await mergeChanges(workspace, this.#startTree, this.delegation).catch(
      (error): Merge => ({ summary: `NOT MERGED: ${messageOf(error)}`, diff: "" }),
    );
    const kept = workspace && (merge.diff === undefined ? await this.#release(workspace) : await this.#keep(workspace));
    const ending = cutShort ? `stopped early (${oneLine(cutShort)})` : "finished";
    const summary = [`${ending}; ${merge.summary}`, kept].filter(Boolean).join(". ");
    const failed = cutShort !== null || merge.diff !== undefined;
    this.#tell("finished", summary, failed);
    const text = [this.#outcome.answer, merge.diff && `Its changes that were not merged:\n${merge.diff}`];
    const { job, history } = this.delegation;
    history.noteSubagent({ id: this.id, state: "reported" });
    const who = job ? `Subagent ${job}` : `Task ${number}`;
    return {
      name: who,
      headline: `${who} (${agent.name}): ${summary}`,
      text: text.filter(Boolean).join("\n\n"),
      failed,
    };
  }

  async #open(inherited: readonly Change[], { gateway }: Model): Promise<Workspace> {
    const { agent, task } = this.assignment;
    const { workspace: parent, reporter } = this.delegation;
    const { plan } = parent;
    const settings = { ...plan.context.settings, ...(agent.readOnly && { readOnly: true }) };
    const identity = {
      runId: this.id,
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
      signal: this.#signal,
      notify: () => {},
    };
    this.#workspace = await Workspace.open({ ...plan, ...own, shareBaselineWith: parent });
    return this.#workspace;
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
    if (where) reporter.notify(`The changes of subagent ${this.#label} could not all be merged. ${where}`);
    return where;
  }

  get #label(): string {
    return this.delegation.job ?? String(this.assignment.number);
  }

  #hear(event: RunEvent): void {
    const { redactor } = this.delegation.reporter;
    this.#handle.hear(event);
    // A secret that a summary cuts in two would no longer be found.
    if (event.type === "tool_start") {
      const summary = summarise({ args: redactor.data(event.args) });
      this.activity = `${count(++this.#calls, "call")} so far, and the last was ${summary}`;
      this.#tell("working", summary);
    }
    if (event.type === "retry") this.#tell("working", `retry: ${event.reason}`);
    if (event.type === "notice") this.delegation.reporter.notify(`Subagent ${this.#label}: ${event.message}`);
  }

  #tell(state: SubagentEvent["state"], words: string, failed = false): void {
    const { number, agent } = this.assignment;
    const { reporter } = this.delegation;
    const summary = oneLine(reporter.redactor.text(words), 300);
    this.#handle.job.step = state === "started" ? "has started" : summary;
    reporter.emit({
      type: "subagent",
      call_id: this.delegation.callId,
      number,
      agent: agent.name,
      subagent_id: this.id,
      ...(this.delegation.job && { job: this.delegation.job }),
      state,
      summary,
      failed,
    });
  }
}
