/** The keys of the editor whose meaning depends on whether the agent is at work. */
import type { State } from "../state.ts";
import type { Action } from "./bindings.ts";
import { fullText, setText } from "./editor.ts";
import type { Input } from "./keys.ts";

export type KeyEffect =
  | { kind: "interrupt" | "tree" | "pasteImage" | "completePath" }
  /** If `text` is empty, the last queued prompt becomes the steering message. */
  | { kind: "steer"; text: string }
  | { kind: "shelve"; text: string }
  /** The text has just been put before the cursor, and may be the paths of images. */
  | { kind: "pastedPaths"; text: string };

/** Empties the editor, and returns what it held. */
export function takeDraft(state: State): string {
  const text = fullText(state.editor).trim();
  setText(state.editor, "");
  state.history.at = null;
  state.completion.choices = [];
  return text;
}

/** `wasEscaped` says whether the key before this one was an Esc that had nothing else to do. */
export function onSessionKey(state: State, action: Action, wasEscaped: boolean): KeyEffect | undefined {
  switch (action) {
    case "close":
      if (state.activity) return { kind: "interrupt" };
      state.lastKey = wasEscaped ? undefined : "escape";
      return wasEscaped ? { kind: "tree" } : undefined;
    case "steer":
      state.top = null;
      return { kind: "steer", text: takeDraft(state) };
    case "pasteImage":
      return { kind: "pasteImage" };
    case "next":
      return { kind: "completePath" };
    default:
      return undefined;
  }
}

/** Running work is stopped before a draft is cleared, so that Ctrl+C always stops the agent. */
export function shelveDraft(state: State): KeyEffect | undefined {
  if (state.activity || state.overlay || !state.editor.text) return undefined;
  state.lastKey = "cleared";
  return { kind: "shelve", text: takeDraft(state) };
}

/** Some terminals type a dragged file in one piece, without marking it as a paste. */
export function pastedPaths({ editor }: State, input: Input): KeyEffect | undefined {
  if (input.kind !== "paste" && !(input.kind === "text" && /^['"]?(\/|file:)/.test(input.text))) return undefined;
  const endsInImage = /\.(png|jpe?g|gif|webp)['"]?$/i.test(input.text.slice(-100).trimEnd());
  // After a shell command or one of the UI's, a path is an argument.
  const isArgument = /^(!|\/(?!steer )[\w:-]+ )/.test(editor.text);
  return endsInImage && !isArgument ? { kind: "pastedPaths", text: input.text } : undefined;
}
