/**
 * The subagents of one prompt that work in the background. Their changes are merged only when the parent asks here,
 * which is between its turns or in its `wait`, so no file changes in the middle of one of its calls.
 */

import { onAbort } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import { count, oneLine } from "../../base/text.ts";
import type { Change } from "../../git/trees.ts";
import { refusal } from "../../tools/arguments.ts";
import { captureChanges } from "../../workspace/capture.ts";
import { type DelegateCall, type DelegatedTask, maxAtOnce, type SubagentReport } from "./delegation.ts";
import { Subagent } from "./subagent.ts";
import { withToolsPaused } from "./subagent-merge.ts";

/** One task, or the steps of a chain. */
interface Job {
  name: string;
  call: DelegateCall;
  stop: AbortController;
  /** The steps that have not started. */
  later: DelegatedTask[];
  step?: Step;
}

interface Step {
  subagent: Subagent;
  /** Starts the step. It is removed once the step has started. */
  work?(): Promise<void>;
  hasEnded: boolean;
}

const maxOpen = 16;

async function presentChanges({ workspace }: DelegateCall): Promise<Change[]> {
  const capture = () => captureChanges(workspace.slot, workspace.snapshot.baseline, []);
  return (await withToolsPaused(workspace, capture)).changes;
}

export class SubagentJobs {
  /** The jobs that have yet to give their last report. */
  readonly #open = new Map<string, Job>();
  #started = 0;
  #working = 0;
  #wake: (() => void) | undefined;

  /** `steered` returns a signal that aborts when the parent has a steering message to read. */
  constructor(readonly steered: () => AbortSignal) {}

  get open(): string[] {
    return [...this.#open.keys()];
  }

  /** Whether this prompt has started a job of this name, even if it has ended since. */
  has(name: string): boolean {
    return /^s[1-9]\d*$/.test(name) && Number(name.slice(1)) <= this.#started;
  }

  /** Starts a job for each list of steps, on the parent's present files. Returns their names. */
  async start(chains: ReadonlyArray<readonly DelegatedTask[]>, call: DelegateCall): Promise<string[]> {
    if (this.#open.size + chains.length > maxOpen) {
      const message = `At most ${maxOpen} subagents can be in the background, and ${this.#open.size} are.`;
      throw refusal(message, "Use wait first.");
    }
    const changes = await presentChanges(call);
    return chains.map((steps) => {
      const [name, stop] = [`s${++this.#started}`, new AbortController()];
      const own = { ...call, job: name, signal: AbortSignal.any([call.signal, stop.signal]) };
      const job: Job = { name, call: own, stop, later: [...steps] };
      this.#open.set(name, job);
      this.#startStep(job, changes, "");
      return name;
    });
  }

  /** Cancels a job. What it has changed is merged as usual. */
  end(name: string): void {
    this.#open.get(name)?.stop.abort();
    this.#startWaiting();
  }

  /** A line for each open job, with what it is doing. */
  describe(): string[] {
    return [...this.#open.values()].map(
      ({ name, step }) => `${name} is still working: ${oneLine(step?.subagent.activity ?? "", 200)}`,
    );
  }

  /**
   * Merges the work of every subagent that has ended, and goes on until the jobs `awaited` have, or `until` aborts.
   * It never rejects.
   */
  async collect(awaited: readonly string[] = [], until?: AbortSignal): Promise<SubagentReport[]> {
    const reports: SubagentReport[] = [];
    const stopListening = until && onAbort(until, () => this.#wake?.());
    for (;;) {
      const ended = [...this.#open.values()].find(({ step }) => step?.hasEnded);
      if (ended?.step) reports.push(await this.#finishStep(ended, ended.step));
      else if (until?.aborted || !awaited.some((name) => this.#open.has(name))) break;
      else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
    stopListening?.();
    return reports;
  }

  #startStep(job: Job, changes: readonly Change[], earlierReport: string): void {
    const subagent = new Subagent(job.later.shift() as DelegatedTask, job.call);
    job.step = { subagent, work: () => subagent.work(changes, earlierReport), hasEnded: false };
    this.#startWaiting();
  }

  /** Starts waiting steps, up to `maxAtOnce`. A cancelled one starts regardless, since it ends at once. */
  #startWaiting(): void {
    for (const { step, call } of this.#open.values()) {
      const work = step?.work;
      if (!step || !work || (this.#working >= maxAtOnce && !call.signal.aborted)) continue;
      step.work = undefined;
      this.#working++;
      void work().finally(() => {
        step.hasEnded = true;
        this.#working--;
        this.#startWaiting();
        this.#wake?.();
      });
    }
  }

  async #finishStep(job: Job, { subagent }: Step): Promise<SubagentReport> {
    const report = await subagent.mergeIntoParent();
    const remarked = (remark: string): SubagentReport => ({ ...report, headline: `${report.headline}\n${remark}` });
    const left = job.later.length;
    let obstacle = "";
    if (left > 0 && !report.failed && !job.call.signal.aborted) {
      try {
        this.#startStep(job, await presentChanges(job.call), `The step before yours reported:\n${report.text}`);
        return remarked("The chain goes on with its next task.");
      } catch (error) {
        obstacle = ` ${oneLine(messageOf(error), 300)}`;
      }
    }
    this.#open.delete(job.name);
    return left > 0
      ? remarked(`The chain stopped there, and ${count(left, "task")} did not start.${obstacle}`)
      : report;
  }
}
