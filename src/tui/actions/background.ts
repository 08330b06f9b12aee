/** `/background TASK`: another run, in a process of its own. */
import { count, oneLine } from "../../base/text.ts";
import { type DetachedRun, startDetached } from "../../headless/detached.ts";
import type { InteractiveSession } from "../../session/interactive-session.ts";
import { recall } from "../../session/remembered-settings.ts";
import type { Context } from "../../settings/context.ts";
import type { BackgroundRun, CommandContext } from "../command-context.ts";
import { returnToEditor } from "../input/editor.ts";
import { tell } from "../transcript.ts";
import { hasModel } from "./setup.ts";

/** Leaving waits this long for a run that is still taking its snapshot, in order to print its id. */
const patienceMs = 5000;

function tellOfEnd(
  { state }: CommandContext,
  name: string,
  storedId: string | undefined,
  { result, error }: Awaited<DetachedRun["ended"]>,
): void {
  const run = `The background run “${name}”`;
  const next = result?.proposal_ref ? "/proposals has its work." : storedId ? `/resume ${storedId} opens it.` : "";
  if (!result || result.status === "error")
    tell(state, `${run} failed. ${error?.message ?? ""}`, "bad", [error?.hint, next].filter(Boolean).join(" "));
  else if (result.status === "cancelled") tell(state, `${run} was stopped.`, "warning", next);
  else {
    const { status, verify, applied, apply_error, pr, pr_error, proposal_ref, final_answer, turns } = result;
    const problems = [
      status === "incomplete" && "It is incomplete.",
      verify?.passed === false && "Its check fails.",
      apply_error,
      pr_error,
    ];
    const outcome = applied ? "and was applied" : proposal_ref ? "with a proposal" : "without changes";
    const said = [`${run} ended ${outcome}, after ${count(turns, "turn")}.`, pr?.url, ...problems];
    const answer = !proposal_ref && final_answer ? `${oneLine(final_answer, 300)}\n` : "";
    tell(state, said.filter(Boolean).join(" "), problems.some(Boolean) ? "warning" : "good", answer + next);
  }
}

/** The new run gets the agent and the `--verify` command that the session has, even if it only remembers them. */
function contextOfSession({ context, session, otherAgent, plan }: InteractiveSession): Context {
  const settings = { ...context.settings, with: otherAgent, ...(plan !== "off" && { readOnly: true }) };
  const { verify, record } = recall(session?.history.records ?? [], { ...context, settings });
  const check = record.verify === null ? { noVerify: true } : record.verify && verify ? { verify } : {};
  return { ...context, settings, given: { ...context.given, with: otherAgent, ...check } };
}

export async function startInBackground(ui: CommandContext, task: string): Promise<void> {
  const { state, interactive, presenter } = ui;
  const typed = `/background ${task}`;
  if (!(await hasModel(ui))) return returnToEditor(state.editor, [typed]);
  interactive.refreshRules();
  const name = oneLine(interactive.redactor.text(task).slice(0, 1000), 60);
  const { context, plan } = interactive;
  const { started, ended } = startDetached(task, contextOfSession(interactive));
  const run: BackgroundRun = { name };
  ui.backgroundRuns.add(run);
  const known = started.then(async (id) => {
    if (id) run.id = id;
    else {
      const { message = "It was stopped.", hint = "" } = (await ended).error ?? {};
      run.failure = { message: `“${name}” did not start. ${message}`, hint };
    }
  });
  await ui.beforeLeaving((left) =>
    Promise.race([
      known,
      new Promise((resolve) => left.addEventListener("abort", () => setTimeout(resolve, patienceMs))),
    ]),
  );
  await known;
  if (run.failure) {
    if (!ui.leaving) ui.backgroundRuns.delete(run);
    return tell(state, run.failure.message, "bad", `${run.failure.hint} Up brings back what you typed.`.trim());
  }
  const limits = [
    plan !== "off" && "It only reads, since plan mode is on.",
    context.settings.approve && "Nobody can approve its calls, so those that need it are denied.",
  ];
  const hint = ["/proposals shows it. It goes on if you leave.", ...limits].filter(Boolean).join(" ");
  tell(state, `Started “${name}” in the background.`, "muted", hint);
  presenter.refresh();
  const ending = await ended;
  ui.backgroundRuns.delete(run);
  tellOfEnd(ui, name, context.settings.noSession ? undefined : run.id, ending);
  if (!ui.leaving && ending.result?.status !== "cancelled") ui.callUser(`The background run “${name}” has ended.`);
}
