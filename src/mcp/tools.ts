/** The tools that the server offers. */

import type { CallToolResult, McpServer, ServerContext } from "@modelcontextprotocol/server";
import * as z from "zod";
import { exitCodes, ProfferError } from "../base/errors.ts";
import { applyProposal } from "../operations/landing.ts";
import { showProposal } from "../operations/proposals.ts";
import type { Emit } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { landingVerifier } from "../session/landing-verifier.ts";
import { run } from "../session/one-shot.ts";
import { accessOf, type Context } from "../settings/context.ts";
import { answer, refusal, stepOf } from "./answers.ts";
import { maxWaitSecs, type StartedTasks } from "./started-tasks.ts";

export interface ServerState extends Pick<Context, "cwd" | "env"> {
  /** Reads the settings anew, so that an error in them reaches the caller and can be fixed without a restart. */
  context(): Context;
  /** The calls that must end before the process does. */
  calls: Set<Promise<unknown>>;
  started: StartedTasks;
}

/** Callers truncate or refuse a result that is much larger than this. */
const maxPatchBytes = 48 * 1024;
/** Clients that time out on silence restart their timer at each progress message. */
const heartbeatMs = 5000;

const ref = z.string().describe("The proposal_ref of run_task, a run id, or `last`.");
const applySchema = z.strictObject({
  ref,
  only: z.array(z.string()).optional().describe("Take only these files or folders, and reject the rest."),
  except: z.array(z.string()).optional().describe("Reject these files or folders."),
  three_way: z.boolean().optional().describe("Merge files that have changed since. A conflict writes nothing."),
  verify: z
    .string()
    .optional()
    .describe("A command that must first pass, sandboxed, on today's files plus the proposal."),
  commit: z.boolean().optional().describe("Commit what is applied, as the user and with their hooks."),
});
const taskSchema = z.strictObject({
  task: z.string().describe("It cannot ask you anything, so give the goal, the files and what done means."),
  verify: z.string().optional().describe("A shell command that must pass, such as the tests. proffer runs it itself."),
  resume: z.string().optional().describe("The session_id or run_id of an earlier task, to follow it up."),
});

const taskId = z.string().describe("The task_id that start_task gave.");
const waitSchema = z.strictObject({
  task_id: taskId,
  wait_secs: z
    .number()
    .min(0)
    .optional()
    .describe(`How long to wait, at most and by default ${maxWaitSecs}. 0 only looks.`),
});

/** Tells a caller that has asked for it what its task does. */
async function withProgress(
  { signal, notify, _meta }: ServerContext["mcpReq"],
  work: (hear: Emit) => Promise<CallToolResult>,
): Promise<CallToolResult> {
  const step = { progressToken: _meta?.progressToken, progress: 0, message: "starting" };
  const report = (): void => {
    if (step.progressToken === undefined || signal.aborted) return;
    notify({ method: "notifications/progress", params: { ...step, progress: ++step.progress } }).catch(() => {});
  };
  const heartbeat = setInterval(report, heartbeatMs);
  return work((event) => {
    const message = stepOf(event);
    if (message === undefined) return;
    step.message = message;
    report();
  }).finally(() => clearInterval(heartbeat));
}

async function runTask(
  { task, verify, resume }: z.infer<typeof taskSchema>,
  context: Context,
  signal: AbortSignal,
  hear: Emit,
): Promise<CallToolResult> {
  const access = accessOf(context.settings);
  if (verify?.trim() && access !== "full") {
    throw new ProfferError("usage", `This server is --${access}, so it runs no command for you.`, "Leave out verify.");
  }
  const notices: string[] = [];
  let error: { message: string; hint: string } | null = null;
  const emit: Emit = (event) => {
    if (event.type === "notice") notices.push(event.message);
    if (event.type === "error") error = { message: event.message, hint: event.hint };
    hear(event);
  };
  const origin: Origin = resume ? { kind: "resume", id: resume } : { kind: "new" };
  // Whatever the settings say, only apply_proposal takes work out of the run.
  const settings = {
    ...context.settings,
    apply: false,
    pr: false,
    json: false,
  };
  const { type, patch, applied, apply_error, ...result } = await run({
    ...context,
    settings,
    given: { ...context.given, verify: verify?.trim() || context.given.verify },
    task,
    origin,
    signal,
    emit,
  });
  return answer({ ...result, error, notices }, result.exit_code !== exitCodes.ok);
}

async function apply(
  { three_way: threeWay, verify, ...input }: z.infer<typeof applySchema>,
  { cwd, env, context }: ServerState,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const notices: string[] = [];
  const notify = (message: string): void => void notices.push(message);
  const verifier = verify === undefined ? undefined : landingVerifier(verify, context(), notify);
  const applied = await applyProposal({ ...input, cwd, env, threeWay, verifier, signal, notify });
  return answer({ ...applied, notices });
}

async function show(name: string, { cwd, env }: ServerState): Promise<CallToolResult> {
  const notices: string[] = [];
  const { patch, ...shown } = await showProposal({ cwd, env, ref: name, notify: (message) => notices.push(message) });
  const whole = patch !== null && patch.length <= maxPatchBytes;
  const start = patch?.subarray(0, whole ? undefined : patch.lastIndexOf(10, maxPatchBytes) + 1).toString() ?? "";
  const note = whole ? null : `The patch is cut short. Read all of it with: git show ${shown.ref}`;
  return answer({ ...shown, note, notices, patch: start });
}

export function addTools(server: McpServer, state: ServerState): void {
  const { calls, started } = state;
  const tracked = (work: () => Promise<CallToolResult>): Promise<CallToolResult> => {
    const call: Promise<CallToolResult> = (async () => work())()
      .catch(refusal)
      .finally(() => calls.delete(call));
    calls.add(call);
    return call;
  };
  server.registerTool(
    "run_task",
    {
      description:
        "Hands a coding task to proffer. It works in a private, sandboxed copy of this repository, uncommitted files " +
        "included, and saves its changes as a proposal; the checkout stays as it is. Several tasks can run at once. " +
        "In the result, verdict is the model's claim and verify is what proffer saw itself. " +
        "This call lasts as long as the task: if your calls have a time limit, use start_task.",
      inputSchema: taskSchema,
      annotations: { destructiveHint: false },
    },
    (input, { mcpReq }) =>
      tracked(() => withProgress(mcpReq, (hear) => runTask(input, state.context(), mcpReq.signal, hear))),
  );
  server.registerTool(
    "show_proposal",
    {
      description:
        "Gives a proposal's message and patch, the files to look at with care, and whether it still applies.",
      inputSchema: z.strictObject({ ref }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    (input) => tracked(() => show(input.ref, state)),
  );
  server.registerTool(
    "apply_proposal",
    {
      description:
        "Writes a proposal, or the chosen files of it, into the checkout, or nothing if a file that it touches has changed since.",
      inputSchema: applySchema,
      annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
    },
    (input, { mcpReq }) => tracked(() => apply(input, state, mcpReq.signal)),
  );
  server.registerTool(
    "start_task",
    {
      description:
        "Starts a task as run_task does, and returns its task_id at once. The task goes on however long it takes. " +
        "Come back for its result with wait_task.",
      inputSchema: taskSchema,
      annotations: { destructiveHint: false },
    },
    (input, { mcpReq }) =>
      started.start((signal, hear) => tracked(() => runTask(input, state.context(), signal, hear)), mcpReq.signal),
  );
  server.registerTool(
    "wait_task",
    {
      description:
        `Waits up to ${maxWaitSecs} seconds for a started task. If its state is still running, call this again. ` +
        "Once it is finished, the result is that of run_task.",
      inputSchema: waitSchema,
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    ({ task_id, wait_secs = maxWaitSecs }, { mcpReq }) =>
      tracked(() => started.wait(task_id, wait_secs, mcpReq.signal)),
  );
  server.registerTool(
    "cancel_task",
    {
      description: "Stops a started task at a safe point. What it has done so far is saved as a proposal.",
      inputSchema: z.strictObject({ task_id: taskId }),
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    ({ task_id }, { mcpReq }) => tracked(() => started.cancel(task_id, mcpReq.signal)),
  );
}
