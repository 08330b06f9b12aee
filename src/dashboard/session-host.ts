/** The child process that `startSessionProcess` starts. It hosts one session. */
import { exitCodes, toProfferError } from "../base/errors.ts";
import { receiveOrder, tellParent } from "../base/own-process.ts";
import { serve } from "../control/serve.ts";
import { runHeadless } from "../headless/headless.ts";
import type { RunEvent } from "../session/events.ts";
import { run } from "../session/one-shot.ts";
import { loadContext } from "../settings/context.ts";
import type { Order, Report } from "./session-process.ts";

/** An idle session holds a worktree and a process. The next prompt resumes it. */
const defaultIdleSecs = 600;

function host({ cwd, given, resume, contest }: Order, tell: (report: Report) => void): Promise<number> {
  const context = loadContext(given, cwd, { ...process.env });
  if (contest === undefined) {
    const origin = resume ? { kind: "resume" as const, id: resume } : { kind: "new" as const };
    const idleSecs = context.settings.dashboardIdleSecs ?? defaultIdleSecs;
    return serve([], {
      ...context,
      origin,
      idleSecs,
      handsOver: true,
      onListening: (session_id) => tell({ session_id }),
    });
  }
  const watch = (event: RunEvent): void => {
    if (event.type === "session") tell({ session_id: event.session_id });
    if (event.type === "error") tell({ message: event.message, hint: event.hint, exitCode: exitCodes.failed });
  };
  return runHeadless({ task: contest, attachments: [], notices: [] }, { kind: "new" }, context, run, watch);
}

/** Returns the exit code. */
export async function hostSession(): Promise<number> {
  const order = await receiveOrder<Order>();
  if (!order) return exitCodes.cancelled;
  let told: Promise<unknown> | undefined;
  const tell = (report: Report): void => {
    told ??= tellParent(report);
  };
  try {
    return await host(order, tell);
  } catch (cause) {
    const { message, hint, exitCode } = toProfferError(cause);
    tell({ message, hint, exitCode });
    return exitCode;
  } finally {
    await told;
  }
}
