/** `/tree`: going back to an earlier prompt, and returning to what was left behind. */
import { oneLine } from "../../base/text.ts";
import type { CommandContext } from "../command-context.ts";
import { returnToEditor } from "../input/editor.ts";
import { tell } from "../transcript.ts";
import { ago } from "./sessions.ts";

export async function goBack({ state, interactive, presenter, dialogs, jobs }: CommandContext): Promise<void> {
  const points = interactive.session?.rewindPoints() ?? [];
  if (points.length === 0) return tell(state, "There is no earlier prompt to go back to.");
  const choices = points.map(({ prompt, time, abandoned }, at) => ({
    value: `${at}`,
    label: `${abandoned ? "↳ " : ""}${oneLine(interactive.redactor.text(prompt).slice(0, 1000), 200)}`,
    detail: abandoned ? "left behind: return to its result" : ago(time),
  }));
  const about = "The conversation and the agent's files go back to just before it. What you leave stays in this list.";
  const last = `${points.findLastIndex(({ abandoned }) => !abandoned)}`;
  const point = points[Number(await dialogs.pick({ title: "Go back to a prompt", about }, choices, last))];
  if (!point) return;
  jobs.add({
    text: "",
    label: "Going back",
    async run(signal) {
      const told = state.entries.length;
      await interactive.rewind(point.id, signal).finally(() => presenter.replay(state.entries.slice(told)));
      tell(state, "Went back. The agent's files are as they were then.");
      if (!point.abandoned) returnToEditor(state.editor, [point.prompt]);
    },
  });
}
