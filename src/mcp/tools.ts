/** The three tools. Each gives its answer as data, and as the JSON text of that for clients that read only text. */

import type { CallToolResult, McpServer, ServerContext } from "@modelcontextprotocol/server";
import * as z from "zod";
import { exitCodes, ProfferError, toProfferError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { applyProposal } from "../operations/landing.ts";
import { showProposal } from "../operations/proposals.ts";
import type { Emit, RunEvent } from "../session/events.ts";
import type { Origin } from "../session/history.ts";
import { landingVerifier } from "../session/landing-verifier.ts";
import { run } from "../session/one-shot.ts";
import { accessOf, type Context } from "../settings/context.ts";

export interface ServerState extends Pick<Context, "cwd" | "env"> {
  /** Reads the settings anew, so that an error in them reaches the caller and can be fixed without a restart. */
  context(): Context;
  /** The calls that must end before the process does. */
  calls: Set<Promise<unknown>>;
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

function answer(data: object, isError = false): CallToolResult {
  return { content: [{ type: "text", text: JSON.stringify(data) }], structuredContent: { ...data }, isError };
}

function stepOf(event: RunEvent): string | undefined {
  if (event.type === "session") return `session: ${event.session_id}`;
  if (event.type === "tool_start") return event.summary;
  if (event.type === "verify_start") return `verify: ${oneLine(event.command, 160)}`;
  return event.type === "retry" ? `retry: ${event.reason}` : undefined;
}

async function runTask(
  { task, verify, resume }: z.infer<typeof taskSchema>,
  context: Context,
  { signal, notify, _meta }: ServerContext["mcpReq"],
): Promise<CallToolResult> {
  const access = accessOf(context.settings);
  if (verify?.trim() && access !== "full") {
    throw new ProfferError("usage", `This server is --${access}, so it runs no command for you.`, "Leave out verify.");
  }
  const step = { progressToken: _meta?.progressToken, progress: 0, message: "starting" };
  const report = (): void => {
    if (step.progressToken === undefined || signal.aborted) return;
    notify({ method: "notifications/progress", params: { ...step, progress: ++step.progress } }).catch(() => {});
  };
  const heartbeat = setInterval(report, heartbeatMs);
  const notices: string[] = [];
  let error: { message: string; hint: string } | null = null;
  const emit: Emit = (event) => {
    if (event.type === "notice") notices.push(event.message);
    if (event.type === "error") error = { message: event.message, hint: event.hint };
    const message = stepOf(event);
    if (message === undefined) return;
    step.message = message;
    report();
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
  clearInterval(heartbeat);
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
  const { calls } = state;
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
        "In the result, verdict is the model's claim and verify is what proffer saw itself.",
      inputSchema: taskSchema,
      annotations: { destructiveHint: false },
    },
    (input, { mcpReq }) => tracked(() => runTask(input, state.context(), mcpReq)),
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
}

function refusal(cause: unknown): CallToolResult {
  const { message, hint, exitCode } = toProfferError(cause);
  return answer({ exit_code: exitCode, error: { message, hint } }, true);
}
