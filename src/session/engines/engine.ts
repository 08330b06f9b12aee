import type { Ending, Progress } from "../../agent/loop.ts";
import type { RunResult, Verification } from "../events.ts";

/** Does the work of one prompt. The session supervises it, and the backend holds the files. */
export interface Engine {
  /** Works until it is done or stopped, counting in `progress`. It is called again after each failed verification. */
  work(progress: Progress, signal: AbortSignal): Promise<Ending>;
  /** Passes on a message from proffer, for the next stretch of work. */
  tell(message: string): void;
}

export interface Outcome extends Progress {
  ending: Ending;
  verify: Verification | null;
  /** What `--review` found. */
  findings?: RunResult["findings"];
}

/** The outcome of a prompt for which no model was asked. */
export const idleOutcome = (ending: Ending = { kind: "finished" }): Outcome => ({
  ending,
  turns: 0,
  answer: null,
  verify: null,
});

/** Why the work ended before the model was done, or null. */
export function cutShortBy({ ending }: Outcome): string | null {
  if (ending.kind === "limit") return ending.reason;
  if (ending.kind === "failed") return ending.error.message;
  return ending.kind === "cancelled" ? "it was cancelled" : null;
}
