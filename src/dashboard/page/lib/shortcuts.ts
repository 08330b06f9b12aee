/** Keyboard shortcuts. A view declares its own, and the help dialog lists those that are in force. */
import { useEffect } from "react";
import { readStored, useLatest } from "./hooks.ts";
import { createStore } from "./store.ts";

export interface Shortcut {
  /** A key as `KeyboardEvent.key` names it, `mod+` and a key for Ctrl or Command, or two keys in turn, as in `g o`. */
  keys: string;
  label: string;
  run(): unknown;
  /** Whether it also works while a field has the focus. */
  whileTyping?: boolean;
}

interface Group {
  title: string;
  shortcuts: { readonly current: readonly Shortcut[] };
}

export const shortcutGroups = createStore<Group[]>([]);

/** People who dictate, or who use a screen reader's own keys, can turn off the shortcuts that are plain characters. */
export const characterKeysSetting = "character-keys";

export function useShortcuts(title: string, shortcuts: readonly Shortcut[]): void {
  const latest = useLatest(shortcuts);
  useEffect(() => {
    const group = { title, shortcuts: latest };
    shortcutGroups.set([...shortcutGroups.get(), group]);
    return () => shortcutGroups.set(shortcutGroups.get().filter((one) => one !== group));
  }, [title, latest]);
}

const sequenceMs = 1500;
const fields = "textarea, select, [contenteditable], input:not([type=checkbox], [type=radio])";
let pending: { key: string; until: number } | undefined;

export function runShortcut(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, altKey, target, timeStamp } = event;
  if (event.defaultPrevented || event.isComposing || altKey || key === "Shift") return;
  if (document.querySelector("dialog[open], [role=menu]")) return;
  const pressed = ctrlKey || metaKey ? `mod+${key}` : key;
  if (pressed.length === 1 && !readStored(characterKeysSetting, true)) return;
  const isIn = (selector: string): boolean => target instanceof Element && target.matches(selector);
  if ((pressed === "Enter" || pressed === " ") && isIn("a, button, summary, input")) return;
  const offered = shortcutGroups
    .get()
    .flatMap(({ shortcuts }) => shortcuts.current)
    .filter(({ whileTyping }) => whileTyping || !isIn(fields));
  const sequence = pending && timeStamp < pending.until ? `${pending.key} ${pressed}` : pressed;
  const found = offered.findLast(({ keys }) => keys === sequence);
  const startsSequence = !found && offered.some(({ keys }) => keys.startsWith(`${pressed} `));
  pending = startsSequence ? { key: pressed, until: timeStamp + sequenceMs } : undefined;
  if (!found) return;
  event.preventDefault();
  found.run();
}
