import { toProfferError } from "../base/errors.ts";
import { blankResult, type Emit, errorEvent, type RunEvent, type RunResult } from "../session/events.ts";
import type * as Api from "./proffer.d.ts";

/** The compiler checks here that each published event is what a run emits. */
type Published = Extract<RunEvent, { type: Api.RunEvent["type"] }>;

/** Starts `work`. Its events are kept for as long as the caller keeps the run, so no reader can hold the work up. */
export function streamed(work: (emit: Emit) => Promise<RunResult>, session_id: string | null = null): Api.Run {
  const events: RunEvent[] = [];
  const readers: Array<() => void> = [];
  const emit: Emit = (event) => {
    events.push(event);
    for (const wake of readers.splice(0)) wake();
  };

  async function outcome(): Promise<Awaited<Api.Run>> {
    try {
      const result = await work(emit);
      if (events.at(-1)?.type !== "result") emit(result);
    } catch (cause) {
      const error = toProfferError(cause);
      emit(errorEvent(error));
      emit({ ...blankResult(error.exitCode), session_id });
    }
    const error = events.findLast((event) => event.type === "error");
    return { ...(events.at(-1) as RunResult), error: error ? { message: error.message, hint: error.hint } : null };
  }

  async function* read(): AsyncGenerator<Api.RunEvent> {
    for (let at = 0; events[at - 1]?.type !== "result"; at++) {
      if (at === events.length) await new Promise<void>((wake) => readers.push(wake));
      yield events[at] as Published;
    }
  }

  return Object.assign(outcome(), { [Symbol.asyncIterator]: read });
}
