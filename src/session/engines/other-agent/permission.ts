/** Answers another agent's requests for permission. The sandbox is the boundary, so only the user's own rules say no. */
import { resolve } from "node:path";
import { attempt, existing } from "../../../base/files.ts";
import type { ToolCall } from "../../../other-agents/acp-client/messages.ts";
import { rulesForCommand } from "../../../permissions/commands.ts";
import { covers, pathRules } from "../../../permissions/paths.ts";
import { deniedBy, fitsPattern, isForHost, type Rule } from "../../../permissions/rules.ts";
import { denying, rulesForMcp, rulesForVerb } from "../../../permissions/tools.ts";
import { summarise } from "../../../tools/definition.ts";
import { approvalQuestion } from "../../dispatch/approval-question.ts";
import type { WorkerServices } from "../worker.ts";
import { argsOf, changesFiles, commandOf, editsOf, type Place, pathsOf } from "./calls.ts";

/** The verb whose rules hold for each kind of call. */
const verbs = new Map(
  Object.entries({
    execute: "bash-smart",
    edit: "write",
    delete: "write",
    move: "write",
    read: "read",
    search: "search",
    fetch: "fetch",
  }),
);

function rulesFor(call: ToolCall, { root }: Place, { context, customisations }: WorkerServices): Rule[] {
  const { rules } = context.settings;
  const { kind = "", name = "", title = "", rawInput } = call;
  const verb = verbs.get(kind);
  const command = commandOf(call);
  const [home = context.folders.home] = existing([context.folders.home]);
  const paths = pathsOf(call, root).map((path) => resolve(customisations.root, path));
  const host = attempt(() => new URL(String(rawInput?.url)).hostname);
  const [, server, tool] = /^mcp__(.+?)__(\S+)/.exec(name || title) ?? [];
  return [
    ...(verb ? rulesForVerb(rules, verb, kind === "read") : []),
    ...rules.filter((rule) => rule.kind === "tool" && name !== "" && fitsPattern(name, rule.pattern)),
    ...(command ? rulesForCommand(rules, command, { root: customisations.root, home }) : []),
    ...pathRules(rules, changesFiles(call) ? "edit" : "read").filter((rule) => paths.some((one) => covers(rule, one))),
    ...rules.filter((rule) => host && isForHost(rule, host)),
    ...(server ? rulesForMcp(rules, server, tool) : []),
  ];
}

function needsApproval(call: ToolCall, approve: string | undefined): boolean {
  if (changesFiles(call)) return approve === "edits" || approve === "all";
  if (call.kind === "execute") return approve === "commands" || approve === "all";
  return approve === "all" && !["read", "search", "think"].includes(call.kind ?? "");
}

/** Says why the call may not run, if it may not. */
export async function refusalOf(
  call: ToolCall,
  place: Place,
  services: WorkerServices,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { context, questions, reporter } = services;
  const { readOnly, noRun, approve } = context.settings;
  const args = argsOf(call, place);
  const deny = (reason: string): string => {
    reporter.notify(`Denied, since ${reason}: ${summarise({ args: reporter.redactor.data(args) })}`);
    return `Not run: ${reason}.`;
  };
  if (readOnly && (changesFiles(call) || call.kind === "execute")) return deny("this run is --read-only");
  if (noRun && call.kind === "execute") return deny("this run is --no-run");
  const met = rulesFor(call, place, services);
  const denial = denying(met);
  if (denial) return deny(deniedBy(denial));
  const cause = met[0] ? `the rule ${met[0].text}` : needsApproval(call, approve) && `--approve ${approve}`;
  if (!cause) return undefined;
  if (!questions.attended) return deny(`${cause} asks and nobody can answer`);
  const edits = editsOf(call, place.root);
  const whole = args.length === 1 && call.rawInput ? [...args, JSON.stringify(call.rawInput)] : args;
  const shown = edits.length > 0 ? { edits } : undefined;
  const asked = await approvalQuestion({ args: whole, command: commandOf(call), cause, shown });
  return (await questions.put(asked, signal)).yes ? undefined : "Not run: the user did not allow it.";
}
