/** The host's side of `wait`. A subagent's job is `s` and a number. A command's is a number, and goes to the sandbox. */
import { withTimeout } from "../../base/concurrency.ts";
import { oneLine } from "../../base/text.ts";
import { parseFlags, refusal, wrongCall } from "../../tools/arguments.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { SubagentJobs } from "./subagent-jobs.ts";

interface WaitCall {
  signal: AbortSignal;
  /** Is missing where the agent has no shell. */
  inSandbox?(): Promise<ToolResult>;
}

const nothingLeft = "There is nothing to wait for: no subagent or command is working in the background.";

export async function wait(args: string[], jobs: SubagentJobs | undefined, call: WaitCall): Promise<ToolResult> {
  const { signal, inSandbox } = call;
  const { values, positionals } = parseFlags(args, { timeout: { type: "string" }, end: { type: "boolean" } });
  const seconds = values.timeout === undefined ? undefined : Number(values.timeout);
  if (seconds !== undefined && !(seconds > 0)) throw wrongCall("--timeout takes a number of seconds above 0.");
  const open = jobs?.open ?? [];
  const names = positionals.length > 0 ? positionals.map((name) => name.trim().toLowerCase()) : open;
  if (names.length === 0) {
    const result = await inSandbox?.();
    // The reports may have arrived just before the model chose to wait for them, which is no fault of its own.
    const hadNone = !result || (jobs?.has("s1") && result.failed && result.text.startsWith("There is no such job"));
    return hadNone ? { text: nothingLeft, failed: false } : result;
  }
  const unknown = names.find((name) => !jobs?.has(name));
  if (unknown !== undefined || !jobs) {
    const working = open.length > 0 ? `Subagents at work: ${open.join(", ")}.` : "";
    if (inSandbox && !names.some((name) => /^s\d/.test(name))) {
      const result = await inSandbox();
      return result.failed && working ? { ...result, text: `${result.text}\n${working}` } : result;
    }
    if (inSandbox && /^\d+$/.test(unknown ?? "")) throw wrongCall("Wait for a command in a call of its own.");
    throw refusal(`There is no job "${oneLine(unknown ?? "", 60)}".`, working || "No subagent is working.");
  }

  if (values.end) for (const name of names) jobs.end(name);
  const steered = jobs.steered();
  const sooner = AbortSignal.any([signal, steered]);
  const until = values.end ? undefined : seconds ? withTimeout(sooner, seconds * 1000) : sooner;
  const reports = await jobs.collect(names, until);
  const isEarly = names.some((name) => jobs.open.includes(name));
  const state = [
    ...names.flatMap((name) => (open.includes(name) ? [] : `${name} has ended, and its report is above.`)),
    ...jobs.describe(),
    ...(isEarly && steered.aborted ? ["The wait was cut short by a message from the user."] : []),
  ];
  // How each one ended comes first, since long reports are paged.
  const endings = [...state, ...reports.map(({ headline }) => headline)].join("\n");
  const text = [endings, ...reports.flatMap(({ name, text }) => (text ? `${name} reports:\n${text}` : []))].join(
    "\n\n",
  );
  return { text, failed: !values.end && reports.some(({ failed }) => failed) };
}
