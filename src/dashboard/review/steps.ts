/**
 * Each step that changes a checkout, a remote or a ref runs in a detached process of its own. So it is finished even if
 * the dashboard is killed, and neither its signal handlers nor its synchronous writes reach the server.
 */
import { type ErrorKind, ProfferError } from "../../base/errors.ts";
import { startOwnProcess } from "../../base/own-process.ts";
import type { Context } from "../../settings/context.ts";

export type Step =
  | { kind: "apply"; pick?: string[]; threeWay?: boolean; andCommit?: boolean }
  | { kind: "publish"; draft?: boolean; pushOnly?: boolean; pushHistory?: boolean }
  | { kind: "resolve" }
  | { kind: "undo" }
  | { kind: "drop" };

export interface Order {
  step: Step;
  ref: string;
  /** What the reviewer was shown. Nothing happens if the ref names another commit by now. */
  commit: string;
  context: Context;
}

export interface StepOutcome {
  /** What happened, in words. */
  text: string;
  notices: string[];
  /** The page of the pull request. */
  url?: string;
  /** The session that is resolving the conflicts. */
  session_id?: string;
}

export type StepAnswer = { outcome: StepOutcome } | { kind: ErrorKind; message: string; hint: string };

/** `resolve` answers once its run has started, and the others once they are done. */
export function runStep({ context: { cwd, env, folders, settings, given }, ...order }: Order): Promise<StepOutcome> {
  return new Promise((resolve, reject) => {
    const fail = (why: string): void =>
      reject(new ProfferError("failed", `The process for this step ${why}.`, "Run the step again to finish it."));
    const child = startOwnProcess(
      "--dashboard-step",
      { ...order, context: { cwd, env, folders, settings, given } },
      { cwd, env },
      fail,
    );
    child.unref();
    child.on("message", (answer: StepAnswer) => {
      child.channel?.unref();
      if ("outcome" in answer) resolve(answer.outcome);
      else reject(new ProfferError(answer.kind, answer.message, answer.hint));
    });
  });
}
