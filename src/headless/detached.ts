/**
 * A run in a process of its own, which goes on when the process that started it ends. It gets its task and its settings
 * over a private channel, so neither is on a command line, and no settings file is read again that could loosen them.
 */
import { exitCodes, ProfferError } from "../base/errors.ts";
import { receiveOrder, startOwnProcess, tellParent } from "../base/own-process.ts";
import type { RunEvent, RunResult } from "../session/events.ts";
import { run } from "../session/one-shot.ts";
import type { Context } from "../settings/context.ts";
import { detachedRunWord, runHeadless } from "./headless.ts";

interface Order {
  task: string;
  context: Context;
}

export interface DetachedRun {
  /** The session's id, once the run has its snapshot. It is null if the run could not start. */
  started: Promise<string | null>;
  /** The result is null if the process died without one. */
  ended: Promise<{ result: RunResult | null; error?: ProfferError }>;
}

export function startDetached(task: string, { cwd, env, folders, settings, given }: Context): DetachedRun {
  const own = { ...settings, attempts: undefined, json: false, diff: false, notices: [] };
  const order: Order = { task, context: { cwd, env, folders, settings: own, given } };
  let error: ProfferError | undefined;
  let onStart: (id: string | null) => void;
  const started: DetachedRun["started"] = new Promise((resolve) => {
    onStart = resolve;
  });
  const ended: DetachedRun["ended"] = new Promise((resolve) => {
    const fail = (why: string): void => {
      const hint = "`proffer workspace gc` saves what it had changed.";
      resolve({ result: null, error: error ?? new ProfferError("failed", `Its process ${why}.`, hint) });
    };
    startOwnProcess(detachedRunWord, order, { cwd, env }, fail).on("message", (event: RunEvent) => {
      if (event.type === "session") onStart(event.session_id);
      if (event.type === "error") error = new ProfferError("failed", event.message, event.hint);
      if (event.type === "result") resolve({ result: event, error });
    });
  });
  return { started: Promise.race([started, ended.then(() => null)]), ended };
}

/** The other side of `startDetached`. Returns the exit code. */
export async function runDetached(): Promise<number> {
  const order = await receiveOrder<Order>();
  if (!order) return exitCodes.cancelled;
  let sent: Promise<unknown> | undefined;
  const tell = (event: RunEvent): void => {
    if (["session", "error", "result"].includes(event.type)) sent = tellParent(event);
  };
  const input = { task: order.task, attachments: [], notices: [] };
  const exitCode = await runHeadless(input, { kind: "new" }, order.context, run, tell);
  await sent;
  return exitCode;
}
