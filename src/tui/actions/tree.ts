/** `/tree` and `/fork`: going back to an earlier prompt, in this session or in a copy of it. */
import { oneLine } from "../../base/text.ts";
import { type PromptNode, promptsIn } from "../../sessions/rewind-points.ts";
import type { CommandContext } from "../command-context.ts";
import { returnToEditor } from "../input/editor.ts";
import type { Choice } from "../state.ts";
import { span } from "../text/line.ts";
import { tell } from "../transcript.ts";
import { withoutMarks } from "../view/preview.ts";
import { withImagesOf } from "./images.ts";
import { ago, storedId, switchSession } from "./sessions.ts";

/** A prompt with the lines that join it to its branch. */
type Drawn = [node: PromptNode, lines: string];

function promptsOf({ interactive: { session, redactor } }: CommandContext): PromptNode[] {
  return redactor.data(promptsIn(session?.history.records ?? []), ["id", "record", "follows"]);
}

/** The present branch runs down the left edge. Each other one is indented below the prompt that it follows. */
function drawn(nodes: readonly PromptNode[]): Drawn[] {
  const followers = new Map<string | undefined, PromptNode[]>();
  for (const node of nodes) followers.set(node.follows, [...(followers.get(node.follows) ?? []), node]);
  const rows: Drawn[] = [];
  const drawAfter = (start: PromptNode | undefined, indent: string): void => {
    for (let next = followers.get(start?.record); next; ) {
      const main = indent ? next.at(-1) : next.find(({ abandoned }) => !abandoned);
      for (const side of next.filter((node) => node !== main)) {
        const isLast = !main && side === next.at(-1);
        rows.push([side, `${indent}${isLast ? "└─" : "├─"}`]);
        drawAfter(side, `${indent}${isLast ? "  " : "│ "}`);
      }
      if (main) rows.push([main, indent]);
      next = main && followers.get(main.record);
    }
  };
  drawAfter(undefined, "");
  return rows;
}

function choiceOf({ interactive }: CommandContext, [node, lines]: Drawn): Choice {
  const { record, prompt, answer, time, abandoned } = node;
  const name = interactive.session?.history.labels.get(record);
  const tag = name ? `#${name} ` : "";
  const words = oneLine(prompt.slice(0, 1000), 200);
  const when = `${abandoned ? "left behind · " : ""}${ago(time)}`;
  const mark = abandoned ? span("○ ", "muted") : span("● ", "accent");
  const left = [span(lines, "muted"), mark, span(tag, "warning"), span(words, abandoned ? "muted" : "text")];
  const row = { left, right: [span(when, "muted")] };
  return {
    value: record,
    label: tag + words,
    detail: when,
    row,
    preview: withoutMarks(answer.slice(0, 2000)) || "The model gave no answer.",
  };
}

/** Returns the conversation and the files to that prompt. It must be called within a job. */
async function rewind(ui: CommandContext, node: PromptNode, signal: AbortSignal): Promise<void> {
  const { state, interactive, presenter } = ui;
  const told = state.entries.length;
  await interactive.rewind(node.id, signal).finally(() => presenter.replay(state.entries.slice(told)));
  tell(state, "Went back. The agent's files are as they were then.");
  if (node.abandoned) return;
  const record = interactive.session?.history.records.find(({ id }) => id === node.record);
  returnToEditor(state.editor, [withImagesOf(record, node.prompt, state.editor)]);
}

async function label({ interactive, dialogs }: CommandContext, { record, prompt }: PromptNode): Promise<void> {
  const history = interactive.session?.history;
  const question = {
    title: "Label this prompt",
    about: `${oneLine(prompt.slice(0, 1000), 150)}\nAn empty label removes it.`,
  };
  const text = await dialogs.ask(question, history?.labels.get(record));
  if (text !== undefined) history?.label(record, text.replace(/^#/, ""));
}

export async function goBack(ui: CommandContext, present?: string): Promise<void> {
  const nodes = promptsOf(ui);
  const rows = drawn(nodes).filter(([{ id }]) => id);
  if (rows.length === 0) return tell(ui.state, "There is no earlier prompt to go back to.");
  const question = {
    title: "Go back to a prompt",
    about: "The conversation and files return to before a ●, or to the result of a ○.",
    placeholder: "Type to filter, or # for the labelled ones",
    otherUse: "label",
  };
  const choices = rows.map((row) => choiceOf(ui, row));
  const answer = await ui.dialogs.pick(question, choices, present ?? nodes.findLast((one) => !one.abandoned)?.record);
  const toLabel = nodes.find(({ record }) => answer === `label ${record}`);
  if (toLabel) return label(ui, toLabel).then(() => goBack(ui, toLabel.record));
  const node = nodes.find(({ record }) => record === answer);
  if (node) ui.jobs.add({ text: "", label: "Going back", run: (signal) => rewind(ui, node, signal) });
}

export async function fork(ui: CommandContext): Promise<void> {
  // A session that is not stored is refused before anything is asked.
  if (!ui.jobs.busy) storedId(ui);
  const nodes = promptsOf(ui).filter(({ abandoned }) => !abandoned);
  const whole: Choice = {
    value: "now",
    label: "Now, with all of the session",
    row: { left: [span("◆ ", "accent"), span("Now, with all of the session")], right: [] },
  };
  const question = {
    title: "Fork the session",
    about: "A copy goes on from before that prompt, with the files as they were then.",
  };
  const choices = [...nodes.map((node) => choiceOf(ui, [node, ""])), whole];
  // If other work is running, the fork is queued without a question, and copies the session once that work has ended.
  const answer =
    nodes.length === 0 || ui.jobs.busy ? whole.value : await ui.dialogs.pick(question, choices, whole.value);
  if (answer === undefined) return;
  const node = nodes.find(({ record }) => record === answer);
  const goBackInCopy = node && ((signal: AbortSignal) => rewind(ui, node, signal));
  switchSession(ui, "/fork", () => ({ kind: "fork", id: storedId(ui) }), goBackInCopy);
}
