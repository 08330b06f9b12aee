/**
 * A session that the dashboard starts. It is a process of its own, in a process group of its own and with no pipe to
 * the dashboard, so it outlives it. Its order comes over a private channel, and not on the command line.
 */
import { exitCodes, ProfferError } from "../base/errors.ts";
import { spawnOwnProcess } from "../base/own-process.ts";
import type { Env } from "../base/programs.ts";
import type { Layer } from "../settings/table.ts";

/** That process's only argument. It has no effect without the private channel. */
const word = "--dashboard-session";

export interface Order {
  cwd: string;
  given: Layer;
  /** The session to resume. Without it a new one starts. */
  resume?: string;
  /**
   * The task, for a run with several attempts, which needs it at the start. Any other session gets its prompts later.
   */
  contest?: string;
}

export type Report = { session_id: string } | { message: string; hint: string; exitCode: number };

/** Resolves with the session's id once it has started. */
export async function startSessionProcess(order: Order, env: Env): Promise<string> {
  const child = spawnOwnProcess(word, order.cwd, env);
  const report = new Promise<Report>((resolve) => {
    const fail = (why: string): void => {
      const hint = "Run `proffer workspace doctor` in the project.";
      resolve({ message: `The session's process ${why}.`, hint, exitCode: exitCodes.failed });
    };
    child.on("error", ({ message }) => fail(`could not be started (${message})`));
    child.on("close", (code, signal) => fail(`ended early (${signal ?? `exit code ${code}`})`));
    child.on("message", resolve);
  });
  if (child.connected) child.send(order, () => {});
  const said = await report;
  if (child.connected) child.disconnect();
  child.unref();
  if ("session_id" in said) return said.session_id;
  throw new ProfferError(said.exitCode === exitCodes.usage ? "usage" : "failed", said.message, said.hint);
}
