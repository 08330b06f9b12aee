/** Tasks that go on after the call that started them, so that no client's time limit for a call can end them. */
import type { CallToolResult } from "@modelcontextprotocol/server";
import { onAbort, withTimeout } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { oneLine, someOf } from "../base/text.ts";
import type { Emit } from "../session/events.ts";
import { answer, stepOf } from "./answers.ts";

/** The results of older tasks are forgotten. Their sessions and proposals stay. */
const maxFinished = 100;
/** Most clients give up on a call after 60 seconds. */
export const maxWaitSecs = 50;
/** A task that cannot start fails well within this time, and the caller then hears of it at once. */
const openingSecs = 10;

interface StartedTask {
  id: string;
  cancellation: AbortController;
  startedAt: number;
  sessionId: string | null;
  step: string;
  ended: Promise<void>;
  result?: CallToolResult;
}

export class StartedTasks {
  readonly #tasks = new Map<string, StartedTask>();

  /** `work` never rejects. This answers once the task has its snapshot, so the caller's later edits do not reach it. */
  async start(
    work: (signal: AbortSignal, hear: Emit) => Promise<CallToolResult>,
    signal: AbortSignal,
  ): Promise<CallToolResult> {
    const [cancellation, opened] = [new AbortController(), new AbortController()];
    const task: StartedTask = {
      ...{ id: newId(), cancellation, startedAt: Date.now() },
      ...{ sessionId: null, step: "starting", ended: Promise.resolve() },
    };
    const hear: Emit = (event) => {
      task.step = stepOf(event) ?? task.step;
      if (event.type !== "session") return;
      task.sessionId ??= event.session_id;
      opened.abort();
    };
    task.ended = work(cancellation.signal, hear).then((result) => {
      task.result = result;
    });
    const finished = [...this.#tasks.values()].filter(({ result }) => result);
    for (const { id } of finished.slice(0, -maxFinished)) this.#tasks.delete(id);
    this.#tasks.set(task.id, task);
    const report = await this.#report(task, openingSecs, AbortSignal.any([signal, opened.signal]));
    // A caller that has cancelled this call never learns the task's id.
    if (signal.aborted) cancellation.abort();
    return report;
  }

  /** Cancelling this call leaves the task running. */
  wait(id: string, secs: number, signal: AbortSignal): Promise<CallToolResult> {
    return this.#report(this.#named(id), Math.min(secs, maxWaitSecs), signal);
  }

  cancel(id: string, signal: AbortSignal): Promise<CallToolResult> {
    this.#named(id).cancellation.abort();
    return this.wait(id, maxWaitSecs, signal);
  }

  cancelAll(): void {
    for (const { cancellation } of this.#tasks.values()) cancellation.abort();
  }

  #named(id: string): StartedTask {
    const task = this.#tasks.get(id.trim());
    if (task) return task;
    const known = this.#tasks.size > 0 ? `It has ${someOf([...this.#tasks.keys()].reverse())}. ` : "";
    const hint = `${known}A task of an earlier server has ended, and show_proposal finds the latest proposal as \`last\`.`;
    throw new ProfferError("usage", `This server has no task "${oneLine(id, 60)}".`, hint);
  }

  async #report(task: StartedTask, secs: number, signal: AbortSignal): Promise<CallToolResult> {
    await Promise.race([
      task.ended,
      new Promise<void>((resolve) => onAbort(withTimeout(signal, secs * 1000), resolve)),
    ]);
    const { id: task_id, sessionId: session_id, step, startedAt, result } = task;
    if (result) return answer({ task_id, state: "finished", ...Object(result.structuredContent) }, result.isError);
    const elapsed_secs = Math.round((Date.now() - startedAt) / 1000);
    const next = "Call wait_task with this task_id until the state is finished.";
    return answer({ task_id, state: "running", session_id, step, elapsed_secs, next });
  }
}
