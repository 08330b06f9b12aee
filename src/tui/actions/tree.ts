/** `/tree`: going back to an earlier prompt, and returning to what was left behind. */
import { oneLine } from "../../base/text.ts";
import { branchTo } from "../../sessions/reader.ts";
import type { SessionRecord } from "../../sessions/records.ts";
import type { CommandContext } from "../command-context.ts";
import { returnToEditor } from "../input/editor.ts";
import { taskOf, tell } from "../transcript.ts";
import { ago } from "./sessions.ts";

interface Stop {
  prompt: string;
  time: string;
  /** Off the present branch. Such a stop leads to the prompt's result, and the others to just before the prompt. */
  left: boolean;
  /** The record to rewind to just before. */
  before?: string;
}

function stopsIn(records: readonly SessionRecord[]): Stop[] {
  const present = new Set(branchTo(records).map(({ id }) => id));
  const stops: Stop[] = [];
  /** For each record, the latest prompt on the way to it. */
  const latest = new Map<string | null, Stop | undefined>();
  const types = new Map<string | null, SessionRecord["type"]>();
  for (const record of records) {
    const { id, parent, time } = record;
    const earlier = latest.get(parent);
    if (earlier?.left && types.get(parent) === "checkpoint") earlier.before = id;
    types.set(id, record.type);
    // Steering follows another message directly, at a moment whose files were not kept.
    const prompt = record.type === "message" && types.get(parent) !== "message" ? taskOf(record.message) : undefined;
    if (prompt !== undefined)
      stops.push({ prompt, time, left: !present.has(id), before: present.has(id) ? id : undefined });
    // A rewind starts with a `run` record, and what follows that is no longer the prompt's result.
    latest.set(id, prompt !== undefined ? stops.at(-1) : record.type === "run" ? undefined : earlier);
  }
  return stops.filter(({ before }) => before);
}

export async function goBack({ state, interactive, presenter, dialogs, jobs }: CommandContext): Promise<void> {
  const stops = stopsIn(interactive.session?.history.writer.records ?? []);
  if (stops.length === 0) return tell(state, "There is no earlier prompt to go back to.");
  const choices = stops.map(({ prompt, time, left }, at) => ({
    value: `${at}`,
    label: `${left ? "↳ " : ""}${oneLine(interactive.redactor.text(prompt).slice(0, 1000), 200)}`,
    detail: left ? "left behind: return to its result" : ago(time),
  }));
  const about = "The conversation and the agent's files go back to just before it. What you leave stays in this list.";
  const last = `${stops.findLastIndex(({ left }) => !left)}`;
  const stop = stops[Number(await dialogs.pick({ title: "Go back to a prompt", about }, choices, last))];
  if (!stop) return;
  jobs.add({
    text: "",
    label: "Going back",
    async run(signal) {
      const told = state.entries.length;
      await interactive.rewind(stop.before ?? "", signal).finally(() => presenter.replay(state.entries.slice(told)));
      tell(state, "Went back. The agent's files are as they were then.");
      if (!stop.left) returnToEditor(state.editor, [stop.prompt]);
    },
  });
}
