/** Decides whether a call of the model's may run: by the user's rules, by `--approve`, and by asking the user. */
import { isDeepStrictEqual } from "node:util";
import { attempt, existing } from "../../base/files.ts";
import type { Call } from "../../model/messages.ts";
import { pathRules } from "../../permissions/paths.ts";
import { deniedBy, type Rule, whatToDoInstead } from "../../permissions/rules.ts";
import { denying, rulesForMcp, rulesForName } from "../../permissions/tools.ts";
import { summarise } from "../../tools/definition.ts";
import type { Preview } from "../../tools/tool-process.ts";
import { verbNamed } from "../../tools/verb-table.ts";
import { parseCommand } from "../../tools/verbs/bash-smart.ts";
import type { RunnerContext } from "./runners.ts";

/** Asks whether a call may run. For an edit, the preview says what it would do. It never rejects. */
export type Permit = (call: Call, preview: Preview | undefined, signal: AbortSignal) => Promise<boolean>;

export interface PermissionContext extends RunnerContext {
  /** Is set by a front end that asks about every call. */
  permit?: Permit;
}

/** `approved` says that the user has allowed the call, and not just that nothing stops it. */
export type Verdict = { refusal: string } | { approved: boolean };

const declined =
  "The user did not allow this call, and it was not run. Do not try it in another way: ask, or go on without it.";
const changedMeanwhile = "Not run: the files changed while the user was looking at this edit. Read them again.";

/** These verbs reach beyond the run's files, so `--approve all` asks about them too. */
const reachingOut = ["fetch", "web-search", "remember"];

const commandOf = ([name, ...args]: readonly string[]): string | undefined =>
  name === "bash-smart" ? attempt(() => parseCommand(args).command) : undefined;
const callsMcpTool = (args: readonly string[]): boolean => args[0] === "mcp" && args.length > 3;

/** Finds the rules that match a call's arguments. The tool process applies the rules on paths and hosts. */
async function rulesFor(args: readonly string[], { customisations, files }: PermissionContext): Promise<Rule[]> {
  const { settings, cwd, folders } = customisations.context;
  const { rules } = settings;
  if (rules.length === 0) return [];
  const [name = "", first = "", second] = args;
  const met = customisations.rulesForVerb(name);
  const command = commandOf(args);
  if (command) {
    const { rulesForCommand } = await import("../../permissions/commands.ts");
    const [root = cwd] = files.workspace ? [customisations.root] : existing([cwd]);
    const [home = folders.home] = existing([folders.home]);
    met.push(...rulesForCommand(rules, command, { root, home }));
  }
  if (name === "mcp" && first) {
    // Looking at a tool needs no approval.
    met.push(...rulesForMcp(rules, first, second).filter(({ effect }) => effect === "deny" || callsMcpTool(args)));
  }
  if (name === "skill") met.push(...rulesForName(rules, "skill", first));
  if (name === "delegate") {
    const { agentsNamedIn } = await import("./delegate.ts");
    const agents = attempt(() => agentsNamedIn(args.slice(1), customisations.collection.agents)) ?? [];
    met.push(...agents.flatMap((agent) => rulesForName(rules, "agent", agent)));
  }
  return met;
}

function needsApproval(args: readonly string[], { customisations }: PermissionContext): boolean {
  const { approve } = customisations.context.settings;
  const [name = ""] = args;
  if (verbNamed(name)?.effect === "edits") return approve === "edits" || approve === "all";
  if (name === "bash-smart") return approve === "commands" || approve === "all";
  return approve === "all" && (callsMcpTool(args) || reachingOut.includes(name) || customisations.isAdded(name));
}

/** Whether any call may lead to a question. */
export function mayAsk({ permit, customisations }: PermissionContext): boolean {
  const { approve, rules } = customisations.context.settings;
  return permit !== undefined || approve === "all" || rules.some(({ effect }) => effect === "ask");
}

/** `args` are missing if the call is malformed or has no runner. Nothing of such a call runs. */
export async function verdictOn(
  call: Call,
  args: readonly string[] | undefined,
  context: PermissionContext,
  signal: AbortSignal,
): Promise<Verdict> {
  const { customisations, permit } = context;
  const met = args ? await rulesFor(args, context) : [];
  const denial = denying(met);
  if (denial) return { refusal: `Not run: ${deniedBy(denial)}. ${whatToDoInstead}` };
  if (met[0]) return askUser(call, args, `the rule ${met[0].text}`, context, signal);
  const isQuestion = args?.[0] === "ask" && !customisations.isAdded("ask");
  if ((permit && !isQuestion) || (args && needsApproval(args, context)))
    return askUser(call, args, `--approve ${customisations.context.settings.approve}`, context, signal);
  return { approved: false };
}

/** `cause` is the rule or the flag that asks. */
export async function askUser(
  call: Call,
  args: readonly string[] = [],
  cause: string,
  context: PermissionContext,
  signal: AbortSignal,
): Promise<Verdict> {
  const { files, permit, customisations, reporter, definition } = context;
  const { questions } = customisations;
  if (!permit && !questions?.attended) {
    const summary = summarise({ args: reporter.redactor.data(args) });
    reporter.notify(`Denied, since ${cause} asks and nobody can answer: ${summary}`);
    return { refusal: `Not run: ${cause} asks the user first, and nobody can answer in this run. ${whatToDoInstead}` };
  }
  const shown = await files.tools.preview(call.input, signal);
  // The reason for a failure may quote a file, which a rule may keep from the model until the user agrees.
  const mayTell = !permit && pathRules(customisations.context.settings.rules, "read", "ask").length === 0;
  if (shown && "problem" in shown && shown.fails && mayTell) return { refusal: shown.problem };
  const put = async (): Promise<boolean> => {
    const { approvalQuestion } = await import("./approval-question.ts");
    const asked = await approvalQuestion({ args, command: commandOf(args), cause, shown, agent: definition?.name });
    return (await questions?.put(asked, signal))?.yes === true;
  };
  const allowed = !signal.aborted && (await (permit ? permit(call, shown, signal) : put()));
  // The user allowed the diff that was shown, and may have saved the file since.
  const same = allowed && isDeepStrictEqual(shown, await files.tools.preview(call.input, signal));
  if (signal.aborted) return { refusal: "Cancelled before it started." };
  return same ? { approved: true } : { refusal: allowed ? changedMeanwhile : declined };
}
