/**
 * A session that the dashboard starts. It is a process of its own, in a process group of its own and with no pipe to
 * the dashboard, so it outlives it. Its order comes over a private channel, and not on the command line.
 */
import { exitCodes, ProfferError } from "../base/errors.ts";
import { startOwnProcess } from "../base/own-process.ts";
import type { Env } from "../base/programs.ts";
import type { Layer } from "../settings/table.ts";

/** That process's only argument. It has no effect without the private channel. */
const word = "--dashboard-session";

export interface Order {
  cwd: string;
  given: Layer;
  /** The session to resume. Without it a new one starts. */
  resume?: string;
  /** The task of a run with several attempts, which needs it at the start. Other sessions get their prompts later. */
  contest?: string;
}

export type Report = { session_id: string } | { message: string; hint: string; exitCode: number };

/** Resolves with the session's id once it has started. */
export function startSessionProcess(order: Order, env: Env): Promise<string> {
  return new Promise((resolve, reject) => {
    const fail = (why: string): void =>
      reject(
        new ProfferError("failed", `The session's process ${why}.`, "Run `proffer workspace doctor` in the project."),
      );
    const child = startOwnProcess(word, order, { cwd: order.cwd, env }, fail);
    child.once("message", (said: Report) => {
      if (child.connected) child.disconnect();
      child.unref();
      if ("session_id" in said) resolve(said.session_id);
      else reject(new ProfferError(said.exitCode === exitCodes.usage ? "usage" : "failed", said.message, said.hint));
    });
  });
}
