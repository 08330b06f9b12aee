/** Sending what was typed: a prompt with its `@files`, a `!command`, or words to steer by. */
import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import { ProfferError } from "../../base/errors.ts";
import { attempt, withHome } from "../../base/files.ts";
import { count, oneLine, someOf } from "../../base/text.ts";
import type { UserContent } from "../../model/messages.ts";
import { accessOf } from "../../settings/context.ts";
import { attach } from "../../terminal/input.ts";
import type { CommandContext } from "../command-context.ts";
import { imageLabel, returnToEditor } from "../input/editor.ts";
import { withoutBackslashes } from "../input/paths.ts";
import type { CallEntry } from "../state.ts";
import { tell, wasTold } from "../transcript.ts";
import { reopen } from "./settings.ts";

const maxAttachedText = 100_000;
const maxMentions = 20;
const mention = /(?<=^|\s)@("(?:[^"\\\n]|\\.){1,300}"|(?:\\ |\S){1,300})/g;

/**
 * Attaches the files that `@` names, as the checkout has them. The others stay names, which the model can read itself:
 * long or binary ones, and those that the proposal has changed since.
 */
function attachmentsOf({ interactive }: CommandContext, task: string): Map<string, UserContent> {
  const { root } = interactive.repository;
  const { home } = interactive.context.folders;
  const found = new Map<string, UserContent>();
  for (const [, word = ""] of [...task.matchAll(mention)].slice(0, maxMentions)) {
    const names = word.startsWith('"')
      ? [attempt(() => String(JSON.parse(word))) ?? word]
      : [word, word.replace(/[.,;:!?)]+$/, "")].flatMap((one) => [one, withHome(withoutBackslashes(one), home)]);
    const paths = names.flatMap((name) => [resolve(root, name), resolve(interactive.context.cwd, name)]);
    const path = paths.find((one) => attempt(() => statSync(one).isFile()));
    const name = path && relative(root, path);
    if (!name || (interactive.proposal?.paths.includes(name) && !interactive.proposal.applied)) continue;
    const content = attempt(() =>
      attach(name.startsWith("../") ? path : name, root, interactive.context.settings.rules),
    );
    if (content && (content.type === "image" || content.text.length <= maxAttachedText)) found.set(name, content);
  }
  return found;
}

/** The images whose labels are in the text. A prompt from an earlier start of the UI has only the labels. */
function imagesIn({ state }: CommandContext, text: string): UserContent[] {
  return [...new Set(text.match(imageLabel))].flatMap((label) => {
    const image = state.editor.images.get(label);
    const warning = `${label} is no longer attached, so the model gets only its name.`;
    if (!image && !wasTold(state, warning)) tell(state, warning, "warning");
    return image ?? [];
  });
}

/** Opens the session with the current settings, then shows `doing` as the activity. It runs within a job. */
async function prepare(ui: CommandContext, doing: string, signal: AbortSignal, task?: string): Promise<void> {
  const { state, interactive } = ui;
  // A change of settings may have been dropped from the queue.
  if (interactive.outdated && !interactive.context.settings.noSession) await reopen(ui, signal);
  if (!interactive.session) state.activity = { label: "Taking a snapshot", since: Date.now() };
  await interactive.open(signal, task);
  ui.remote.update();
  state.activity = { label: doing, since: Date.now() };
}

/**
 * Queues a prompt. Only an `@` in `typed`, the text without its long pastes, attaches a file. With `maySteer`, the user
 * can later turn the queued prompt into a steering message.
 */
export function send(
  ui: CommandContext,
  task: string,
  { typed = task, attachments = [] as UserContent[], maySteer = true } = {},
): void {
  const { state, interactive, jobs } = ui;
  jobs.addPrompt({
    text: task,
    label: "Thinking",
    steer: attachments.length > 0 || !maySteer ? undefined : () => steer(ui, task, typed),
    async run(signal) {
      interactive.refreshRules();
      const mentioned = attachmentsOf(ui, typed);
      state.entries.push({ kind: "prompt", text: interactive.redactor.text(task) });
      if (mentioned.size > 0) tell(state, `Attached ${someOf([...mentioned.keys()])}`);
      await prepare(ui, "Thinking", signal, task).catch((error) => {
        returnToEditor(state.editor, [task]);
        throw error;
      });
      const prompt = { task, attachments: [...attachments, ...imagesIn(ui, task), ...mentioned.values()], signal };
      const { unheard, ...result } = await interactive.prompt(prompt);
      const { status, applied } = result;
      ui.remote.onPromptEnd(result, unheard.length);
      state.steering = [];
      if (applied)
        tell(state, `Applied ${count(interactive.proposal?.size.files ?? 0, "file")} to your checkout.`, "good");
      const failed = status === "error" || status === "cancelled";
      if (failed) returnToEditor(state.editor, unheard);
      else if (unheard.length > 0) send(ui, unheard.join("\n\n"));
      const unpublished = interactive.context.settings.pr && result.proposal_ref && !result.pr;
      return status === "cancelled" || (signal.aborted && unpublished) ? "cancelled" : failed && "failed";
    },
  });
}

/** `line` is `!CMD`, or `!!CMD` for a command that the model is not told of. */
export function runCommand(ui: CommandContext, line: string): void {
  const untold = line.startsWith("!!");
  const command = line.slice(untold ? 2 : 1).trim();
  const { state, interactive, jobs } = ui;
  const access = accessOf(interactive.context.settings);
  if (!command) throw new ProfferError("usage", "There is no command after the !.", "Try !git status");
  if (access !== "full")
    throw new ProfferError("usage", `No command runs with --${access}.`, "Start proffer without it.");
  jobs.add({
    text: line,
    label: "Running",
    async run(signal) {
      const shown = interactive.redactor.text(command);
      await prepare(ui, `Running ${oneLine(shown, 160)}`, signal);
      const call: CallEntry = {
        kind: "call",
        id: "user",
        summary: `$ ${oneLine(shown, 160)}`,
        args: ["bash-smart", shown],
      };
      const startedAt = Date.now();
      state.entries.push(call);
      try {
        const { exitCode, text } = await interactive.shell(command, signal, untold);
        call.result = { text, failed: exitCode !== 0, elapsedMs: Date.now() - startedAt };
        if (untold) tell(state, "The model is not told of this command.");
        return signal.aborted && "cancelled";
      } finally {
        call.result ??= { text: "", failed: true };
      }
    },
  });
}

/** Steers the running prompt. If there is none, it sends the text as a new prompt. `typed` is as for `send`. */
export function steer(ui: CommandContext, text: string, typed = ""): void {
  const attachments = [...imagesIn(ui, text), ...attachmentsOf(ui, typed).values()];
  if (!ui.remote.trySteering(text, "user", attachments)) send(ui, text, { typed: typed || text });
}

export function compact({ state, interactive, jobs }: CommandContext, instructions: string): void {
  jobs.add({
    text: `/compact ${instructions}`.trim(),
    label: "Summarising",
    async run(signal) {
      if (await interactive.compact(signal, instructions))
        tell(state, "The model now sees a summary in place of the older messages.", "good");
      else tell(state, "There is nothing to summarise yet.");
    },
  });
}
