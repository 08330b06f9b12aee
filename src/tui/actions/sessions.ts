/** Moving between sessions. */
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, ProfferError } from "../../base/errors.ts";
import { withHome } from "../../base/files.ts";
import { exportSession } from "../../operations/sessions.ts";
import type { Origin } from "../../session/history.ts";
import type { Left } from "../../session/interactive-session.ts";
import { findSession } from "../../sessions/store.ts";
import type { CommandContext } from "../command-context.ts";
import type { Entry } from "../state.ts";
import { tell } from "../transcript.ts";

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export function storedId({ interactive }: CommandContext): string {
  if (interactive.storedId) return interactive.storedId;
  const { noSession } = interactive.context.settings;
  throw new ProfferError(
    "usage",
    "Nothing of this session is stored.",
    noSession ? "Start proffer without --no-session." : "Send a prompt first.",
  );
}

/** Shows the session that has taken the place of the one that was `left`. */
export function showSwitch({ state, presenter }: CommandContext, { id, ref }: Left, notices: Entry[]): void {
  state.tasks = [];
  presenter.replay(notices);
  if (id || ref)
    tell(state, `You have left ${id ? `session ${id}` : "the session"}.${ref ? ` Its proposal stays: ${ref}` : ""}`);
}

/** Switches to another session. It must be called within a job. */
export async function switchTo(ui: CommandContext, origin: Origin, signal: AbortSignal): Promise<void> {
  const told = ui.state.entries.length;
  const left = await ui.interactive.switchTo(origin, signal);
  showSwitch(ui, left, ui.state.entries.slice(told));
  // The comments are about the proposal that was left, which only a fork takes along.
  if (origin.kind !== "fork" && (await ui.shelveComments()))
    tell(ui.state, "Your comments on its diff were not sent.", "warning", "Up brings them back as a prompt.");
}

/** Queues a switch to another session. `origin` is called when the job starts, and `then` in the other session. */
export function switchSession(
  ui: CommandContext,
  text: string,
  origin: () => Origin,
  then?: (signal: AbortSignal) => Promise<void>,
): void {
  const { state, interactive, jobs } = ui;
  jobs.add({
    text,
    label: "Opening the session",
    async run(signal) {
      const wanted = origin();
      await switchTo(ui, wanted, signal);
      const ofSwitch = state.entries.slice(-1);
      if (then) await then(signal).finally(() => state.entries.push(...ofSwitch));
      const id = interactive.session?.id;
      tell(
        state,
        !id ? "This is a new session." : wanted.kind === "fork" ? `This is the fork, ${id}.` : `Resumed session ${id}.`,
      );
    },
  });
}

export function rename({ state, interactive, presenter }: CommandContext, title: string): void {
  interactive.rename(title);
  presenter.refresh();
  tell(state, `The session is now called "${interactive.title}".`);
}

export async function exportPage(ui: CommandContext, file: string): Promise<void> {
  const { context } = ui.interactive;
  const info = findSession(context.folders.data, storedId(ui));
  // By default the page is stored beside the session, where the sandbox hides it and no snapshot includes it.
  const path = file
    ? resolve(context.cwd, withHome(file, context.folders.home))
    : info.path.replace(/\.jsonl$/, ".html");
  const page = await exportSession(info, context);
  try {
    writeFileSync(path, page, { mode: 0o600, flag: file ? "wx" : "w" });
  } catch (cause) {
    throw new ProfferError(
      "usage",
      `Cannot write ${path}: ${messageOf(cause)}`,
      "Name a new file in a folder that exists.",
    );
  }
  tell(ui.state, `Wrote ${path}`, "good");
}
