/** Applies each input to the state. Anything that needs I/O is returned as an effect. */
import { byteSize } from "../../base/text.ts";
import type { Overlay, State } from "../state.ts";
import { tell, toggleAll, toggleEntry } from "../transcript.ts";
import type { Frame } from "../view/frame.ts";
import { scrolled, tailOf } from "../view/scroll.ts";
import type { Action } from "./bindings.ts";
import { choicesOf, selectedAfter } from "./choices.ts";
import { complete, updateCompletion, wordToComplete } from "./completion.ts";
import { edit, moveRow, paste, rewrite, type } from "./editor.ts";
import { type Input, maxPasteLength } from "./keys.ts";
import { type KeyEffect, onSessionKey, pastedPaths, shelveDraft, takeDraft } from "./session-keys.ts";

export type Effect =
  | KeyEffect
  | { kind: "submit"; text: string }
  /** The user has answered the overlay, or has closed it if there is no value. */
  | { kind: "answer"; value?: string }
  | { kind: "cycleModel" | "cycleThinking" }
  /** The input belongs to a full screen. */
  | { kind: "screen"; take(): void | Promise<void> }
  | { kind: "cancel" | "suspend" | "redraw" | "review" | "jobs" | "externalEditor" | "exit" | "unqueue" };

type Of<Kind> = Extract<Overlay, { kind: Kind }>;

const wheelRows = 3;

function rowsToScroll(action: Action | undefined, frame: () => Frame): number | undefined {
  const pages = { pageUp: -1, pageDown: 1 }[action as string];
  if (pages) return pages * Math.max(1, frame().list.height - 1);
  return { scrollUp: -wheelRows, scrollDown: wheelRows }[action as string];
}

function onQuestion(question: Of<"pick" | "ask">, input: Input, action: Action | undefined): Effect | undefined {
  const editor = question.kind === "pick" ? question.filter : question.field;
  const before = editor.text;
  if (input.kind === "text") type(editor, input.text);
  else if (input.kind === "paste") type(editor, input.text.slice(0, 10_000).trim().replaceAll("\n", " "));
  else if (action && action !== "newLine") edit(editor, action);
  if (question.kind === "ask") return action === "send" ? { kind: "answer", value: editor.text.trim() } : undefined;

  const choices = choicesOf(question);
  const selected = choices[question.index];
  if (action === "next" && question.otherUse && selected)
    return { kind: "answer", value: `${question.otherUse} ${selected.value}` };
  question.index = selectedAfter(action, editor.text === before ? question.index : 0, choices.length);
  const value = choices[question.index]?.value;
  return action === "send" && value !== undefined ? { kind: "answer", value } : undefined;
}

function onPage(overlay: Of<"page">, input: Input, action: Action | undefined, frame: Frame): Effect | undefined {
  const letter = input.kind === "text" ? input.text : "";
  const means =
    action ??
    new Map<string, Action>([
      ["j", "down"],
      ["k", "up"],
      [" ", "pageDown"],
    ]).get(letter);
  const rows = means === "up" ? -1 : means === "down" ? 1 : rowsToScroll(means, () => frame);
  if (rows) overlay.top = scrolled(frame.list, overlay.top, rows) ?? tailOf(frame.list);
  if (means === "home") overlay.top = { item: 0, row: 0 };
  if (means === "end") overlay.top = tailOf(frame.list);
  return letter === "q" || means === "send" ? { kind: "answer" } : undefined;
}

function recall({ history, editor }: State, by: -1 | 1): void {
  const at = (history.at ?? history.prompts.length) + by;
  if (at < 0 || at > history.prompts.length) return;
  if (history.at === null) history.draft = editor.text;
  history.at = at < history.prompts.length ? at : null;
  rewrite(editor, history.prompts[at] ?? history.draft);
}

function submit(state: State): Effect | undefined {
  const text = takeDraft(state);
  state.top = null;
  return text ? { kind: "submit", text } : undefined;
}

/** Applies an action to the list of completions. Returns false if the action is not meant for the list. */
function onCompletion(state: State, action: Action): boolean {
  const { completion, editor } = state;
  const choice = completion.choices[completion.index];
  if (!choice) return false;
  const isStep = ["up", "previous", "down"].includes(action);
  if (isStep) completion.index = selectedAfter(action, completion.index, completion.choices.length);
  if (action === "close") Object.assign(completion, { dismissed: editor.text, choices: [] });
  const typedOut = wordToComplete(editor) === choice.value;
  if (action !== "next" && (action !== "send" || typedOut)) return isStep || action === "close";
  const alone = editor.text === wordToComplete(editor);
  complete(state, choice);
  // Enter also runs the completed command, unless the command needs arguments.
  return !(action === "send" && alone && choice.value.startsWith("/") && !/^\S+ [A-Z]/.test(choice.label));
}

function onEditor(state: State, action: Action, frame: () => Frame, wasEscaped: boolean): Effect | undefined {
  const { editor } = state;
  if (onCompletion(state, action)) return undefined;
  const ofSession = onSessionKey(state, action, wasEscaped);
  if (ofSession) return ofSession;
  switch (action) {
    case "send":
      return submit(state);
    case "tasks":
      state.tasksHidden = !state.tasksHidden;
      return undefined;
    case "previous":
      return { kind: "cycleThinking" };
    case "cycleModel":
    case "review":
    case "jobs":
    case "externalEditor":
      return { kind: action };
    case "up":
    case "down": {
      const by = action === "up" ? -1 : 1;
      if (by < 0 && !editor.text && state.queue.length > 0) return { kind: "unqueue" };
      if (!moveRow(editor, by, frame().textWidth)) recall(state, by);
      return undefined;
    }
    case "unfold":
      toggleAll(state);
      return undefined;
    default: {
      if (action === "deleteOrExit" && !editor.text && !state.activity) return { kind: "exit" };
      const rows = rowsToScroll(action, frame);
      if (rows || action === "end") state.top = rows ? scrolled(frame().list, state.top, rows) : null;
      edit(editor, action);
      return undefined;
    }
  }
}

/** `frame` gives what is on the screen. */
export function update(state: State, input: Input, frame: () => Frame): Effect | undefined {
  const { overlay, editor } = state;
  const bound = input.kind === "key" ? state.bindings.get(input.name) : undefined;
  // If the user has bound Enter to `steer`, it still accepts an answer or a completion.
  const accepts = bound === "steer" && input.kind === "key" && input.name === "enter";
  const action = accepts && (overlay || state.completion.choices.length > 0) ? "send" : bound;
  const wasEscaped = state.lastKey === "escape";
  state.lastKey = undefined;
  const shelved = action === "cancel" && shelveDraft(state);
  if (shelved) return shelved;
  if (action === "cancel" || action === "suspend" || action === "redraw") return { kind: action };
  if (overlay?.kind === "screen") return { kind: "screen", take: () => overlay.screen.take(input, action) };
  if (overlay && action === "close") return { kind: "answer" };
  if (overlay?.kind === "pick" || overlay?.kind === "ask") return onQuestion(overlay, input, action);
  if (overlay) return overlay.kind === "wait" ? undefined : onPage(overlay, input, action, frame());

  const { text, cursor } = editor;
  const effect = action && onEditor(state, action, frame, wasEscaped);
  if (input.kind === "text") type(editor, input.text);
  if (input.kind === "paste") paste(editor, input.text);
  if (input.kind === "paste-too-large") {
    tell(
      state,
      `The paste is over the limit of ${byteSize(maxPasteLength)}.`,
      "bad",
      "Save it in the repository and name the file.",
    );
  }
  if (input.kind === "click") toggleEntry(state, frame().entryAt[input.row]);
  if (editor.text !== text && action !== "up" && action !== "down") state.history.at = null;
  if (editor.text !== text || editor.cursor !== cursor) updateCompletion(state);
  return effect ?? pastedPaths(state, input);
}
