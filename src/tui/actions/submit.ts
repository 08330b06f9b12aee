/** Routes what the user typed, on the command line or in the editor, to a prompt or a command. */
import { toProfferError } from "../../base/errors.ts";
import type { UserContent } from "../../model/messages.ts";
import type { Origin } from "../../session/history.ts";
import { storePrompt } from "../../sessions/prompt-history.ts";
import type { CommandContext } from "../command-context.ts";
import { isSlashCommand, runSlashCommand } from "../commands.ts";
import { returnToEditor } from "../input/editor.ts";
import { runCommand, send } from "./prompts.ts";
import { switchTo } from "./sessions.ts";
import { hasModel } from "./setup.ts";

export interface FirstInput {
  task: string;
  attachments: UserContent[];
  /** The task with its `@FILE` words, for the editor. */
  line: string;
  /** With `pick`, the user is asked which session to resume. */
  origin: Origin | { kind: "pick" };
}

/** Adds text to the history that the Up key goes through. */
export function remember(
  { state, interactive: { context, repository, redactor } }: CommandContext,
  text: string,
): void {
  const { prompts } = state.history;
  if (!text || text === prompts.at(-1) || /^\/(exit|quit|q)$/.test(text)) return;
  prompts.push(text);
  if (!context.settings.noSession) storePrompt(context.folders, repository.project, redactor.text(text));
}

async function pickedOrigin(ui: CommandContext): Promise<Origin | undefined> {
  const id = await (await import("./resume.ts")).askForSession(ui);
  if (id === null) return { kind: "new" };
  return id === undefined ? undefined : { kind: "resume", id };
}

export async function begin(ui: CommandContext, first: FirstInput): Promise<void> {
  const { task, attachments, line } = first;
  remember(ui, line);
  const origin = first.origin.kind === "pick" ? await pickedOrigin(ui) : first.origin;
  if (!origin) return ui.leave();
  const refuse = (cause: unknown): void => {
    const error = toProfferError(cause);
    ui.leave({ exitCode: error.exitCode, error });
  };
  await ui.interactive.expect(origin).catch(refuse);
  const ready = !ui.leaving && (await hasModel(ui));
  if (ui.leaving) return;
  if (origin.kind !== "new") {
    const run = (signal: AbortSignal): Promise<void> => switchTo(ui, origin, signal).catch(refuse);
    ui.jobs.add({ text: "", label: "Opening the session", run });
  }
  if (!ready) returnToEditor(ui.state.editor, [line]);
  else if (attachments.length > 0) send(ui, task || "See the attached files.", { typed: "", attachments });
  else if (task.trim()) send(ui, task);
}

/** `typed` is the editor's text, in which long pastes are still labels. */
export async function submit(ui: CommandContext, text: string, typed: string): Promise<void> {
  if (ui.leaving) return returnToEditor(ui.state.editor, [text]);
  remember(ui, text);
  if (isSlashCommand(text)) return runSlashCommand(ui, text);
  if (!(await hasModel(ui))) return returnToEditor(ui.state.editor, [text]);
  return text.startsWith("!") ? runCommand(ui, text) : send(ui, text, { typed });
}
