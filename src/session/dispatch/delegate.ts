/** The `delegate` verb: which subagents run, in what order, and what their parent is told. */

import { forEachConcurrently } from "../../base/concurrency.ts";
import { count, oneLine } from "../../base/text.ts";
import { type AgentDefinition, worker } from "../../customising/agents.ts";
import { wrongCall } from "../../tools/arguments.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import { captureChanges } from "../../workspace/capture.ts";
import { type DelegateCall, type DelegatedTask, maxAtOnce, type SubagentReport } from "./delegation.ts";
import { Subagent } from "./subagent.ts";
import type { SubagentJobs } from "./subagent-jobs.ts";

const maxTasks = 8;
const switches = ["--chain", "--background", "--"];

/** `--agent` holds for the tasks that follow it, or for all of them if it comes last. */
function parse(args: readonly string[], agents: ReadonlyMap<string, AgentDefinition>): DelegatedTask[] {
  const tasks = args.filter((arg) => !switches.includes(arg));
  const words = tasks.flatMap((arg) => (arg.startsWith("--agent=") ? ["--agent", arg.slice("--agent=".length)] : arg));
  if (words.indexOf("--agent") === words.length - 2) words.unshift(...words.splice(-2));
  const assignments: DelegatedTask[] = [];
  let agent = agents.get(worker.name) ?? worker;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === "--agent") {
      const name = words.shift() ?? "";
      const named = agents.get(name);
      if (!named)
        throw wrongCall(`There is no agent "${oneLine(name, 64)}".`, `Agents: ${[...agents.keys()].join(", ")}`);
      if (words.length === 0) throw wrongCall("A TASK must follow --agent NAME.");
      agent = named;
    } else if (/^--[\w-]*$/.test(word)) throw wrongCall(`Unknown option ${word}.`);
    else if (!word.trim()) throw wrongCall("A TASK cannot be empty.");
    else assignments.push({ number: assignments.length + 1, agent, task: word });
  }
  if (assignments.length === 0 || assignments.length > maxTasks) {
    throw wrongCall(`Expected 1 to ${maxTasks} tasks, each as one item of args.`);
  }
  return assignments;
}

export function agentsNamedIn(args: readonly string[], agents: ReadonlyMap<string, AgentDefinition>): string[] {
  return parse(args, agents).map(({ agent }) => agent.name);
}

/** Runs tasks in parallel on the parent's present files. They are merged in order, so timing decides no conflict. */
async function inParallel(
  assignments: readonly DelegatedTask[],
  delegation: DelegateCall,
  earlierReport = "",
): Promise<SubagentReport[]> {
  const { workspace } = delegation;
  const { changes } = await workspace.withToolsStopped(() =>
    captureChanges(workspace.slot, workspace.snapshot.baseline, []),
  );
  const subagents = assignments.map((assignment) => new Subagent(assignment, delegation));
  await forEachConcurrently(subagents, maxAtOnce, (subagent) => subagent.work(changes, earlierReport));
  const reports: SubagentReport[] = [];
  for (const subagent of subagents) reports.push(await subagent.mergeIntoParent());
  return reports;
}

async function asChain(assignments: readonly DelegatedTask[], delegation: DelegateCall): Promise<SubagentReport[]> {
  const reports: SubagentReport[] = [];
  for (const assignment of assignments) {
    const last = reports.at(-1);
    if (last?.failed) break;
    reports.push(
      ...(await inParallel([assignment], delegation, last && `The step before yours reported:\n${last.text}`)),
    );
  }
  return reports;
}

async function startInBackground(
  chains: DelegatedTask[][],
  delegation: DelegateCall,
  jobs: SubagentJobs,
): Promise<ToolResult> {
  const names = await jobs.start(chains, delegation);
  const lines = chains.map(
    (steps, at) =>
      `${names[at]}: ${steps.map(({ agent, task }) => `${oneLine(task, 60)} (${agent.name})`).join(", then ")}`,
  );
  const advice =
    "Each has a copy of your files as they are now. Its report comes between your turns, when its edits have been " +
    "merged. Go on with other files meanwhile, or call wait.";
  return { text: ["Started in the background:", ...lines, advice].join("\n"), failed: false };
}

export async function delegate(
  args: readonly string[],
  agents: ReadonlyMap<string, AgentDefinition>,
  delegation: DelegateCall,
  jobs: SubagentJobs,
): Promise<ToolResult> {
  const assignments = parse(args, agents);
  if (args.includes("--background")) {
    const chains = args.includes("--chain") ? [assignments] : assignments.map((one) => [one]);
    return startInBackground(chains, delegation, jobs);
  }
  const reports = await (args.includes("--chain") ? asChain : inParallel)(assignments, delegation);
  const skipped = assignments.length - reports.length;
  const closing = [
    skipped > 0 && `The chain stopped there, and ${count(skipped, "task")} did not start.`,
    jobs.open.length > 0
      ? "Background commands of yours, if any, have ended."
      : "Background jobs of yours, if any, have ended.",
  ];
  // How each one ended comes first, since long reports are paged.
  const parts = [reports.map(({ headline }) => headline).join("\n"), closing.filter(Boolean).join(" ")];
  const told = reports.flatMap(({ text }, at) => (text ? `Report ${at + 1}:\n${text}` : []));
  return { text: [parts.join("\n"), ...told].join("\n\n"), failed: reports.some(({ failed }) => failed) };
}
