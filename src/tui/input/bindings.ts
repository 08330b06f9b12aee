/** The one table of key actions. `/help` and the `keys` setting are derived from it. */
import { oneLine } from "../../base/text.ts";
import { namedKeys } from "./keys.ts";

export const actions = {
  send: { keys: ["enter"], about: "send; while the agent works, queue" },
  steer: { keys: ["ctrl+s", "ctrl+enter"], about: "send; while the agent works, reach it after its running calls" },
  newLine: { keys: ["shift+enter", "alt+enter", "ctrl+j"], about: "new line" },
  cancel: { keys: ["ctrl+c"], about: "interrupt; when idle, clear the draft, then leave" },
  close: { keys: ["escape"], about: "close what is open, or interrupt; twice when idle, /tree" },
  next: { keys: ["tab"], about: "complete a command or a path; next choice or file" },
  previous: { keys: ["shift+tab"], about: "next thinking level; previous choice or file" },
  cycleModel: { keys: ["alt+m"], about: "next of your chosen models; in /model, choose one" },
  up: { keys: ["up", "ctrl+p"], about: "line up; take back what is queued; earlier prompt" },
  down: { keys: ["down", "ctrl+n"], about: "line down; later prompt" },
  pageUp: { keys: ["pageup"], about: "scroll up a page" },
  pageDown: { keys: ["pagedown"], about: "scroll down a page" },
  scrollUp: { keys: ["wheelup", "shift+up"], about: "scroll up" },
  scrollDown: { keys: ["wheeldown", "shift+down"], about: "scroll down" },
  end: { keys: ["end", "ctrl+e"], about: "end of the line; follow the tail again" },
  home: { keys: ["home", "ctrl+a"], about: "start of the line" },
  unfold: { keys: ["ctrl+o"], about: "unfold or fold the tool calls; a click does it for one" },
  review: { keys: ["ctrl+r"], about: "review the proposal" },
  pasteImage: { keys: ["ctrl+v", "alt+v"], about: "attach the image on the clipboard" },
  jobs: { keys: ["alt+j"], about: "subagents and background commands" },
  tasks: { keys: ["ctrl+t"], about: "hide or show the task list" },
  externalEditor: { keys: ["ctrl+g"], about: "write the prompt in $EDITOR" },
  left: { keys: ["left", "ctrl+b"], about: "a character back" },
  right: { keys: ["right", "ctrl+f"], about: "a character on" },
  wordLeft: { keys: ["alt+left", "ctrl+left", "alt+b"], about: "a word back" },
  wordRight: { keys: ["alt+right", "ctrl+right", "alt+f"], about: "a word on" },
  backspace: { keys: ["backspace", "shift+backspace", "ctrl+h"], about: "delete the character before" },
  delete: { keys: ["delete"], about: "delete the character after" },
  deleteOrExit: { keys: ["ctrl+d"], about: "the same; when idle with nothing typed, leave" },
  cutWordLeft: { keys: ["ctrl+w", "alt+backspace", "ctrl+backspace"], about: "cut the word before" },
  cutWordRight: { keys: ["alt+d", "ctrl+delete"], about: "cut the word after" },
  cutToStart: { keys: ["ctrl+u"], about: "cut to the start of the line" },
  cutToEnd: { keys: ["ctrl+k"], about: "cut to the end of the line" },
  putBack: { keys: ["ctrl+y"], about: "put back what was cut" },
  undo: { keys: ["ctrl+_", "ctrl+-", "ctrl+/", "ctrl+shift+-", "ctrl+shift+_"], about: "undo" },
  redraw: { keys: ["ctrl+l"], about: "draw the screen again" },
  suspend: { keys: ["ctrl+z"], about: "suspend; `fg` comes back" },
};

export type Action = keyof typeof actions;
/** The action of each key. */
export type Bindings = ReadonlyMap<string, Action>;

const modifierOrder = ["ctrl", "alt", "shift"];
const otherNames: Record<string, string> = { esc: "escape", return: "enter" };

/** A key's name as the decoder spells it, or undefined if there is no such key or it only types a character. */
function spelled(typed: string): string | undefined {
  const parts = typed
    .toLowerCase()
    .replace(/\s/g, "")
    .split(/\+(?=.)/);
  const last = parts.pop() ?? "";
  const name = Object.hasOwn(otherNames, last) ? otherNames[last] : last;
  const modifiers = modifierOrder.filter((one) => parts.includes(one));
  const types = [...last].length === 1 || last === "space";
  const known = types ? parts.some((one) => one !== "shift") : namedKeys.has(name);
  return known && modifiers.length === parts.length ? [...modifiers, name].join("+") : undefined;
}

/** The user's keys for an action replace its default keys. Invalid entries are skipped and listed in `problems`. */
export function bind(wanted: Record<string, string | string[]> = {}): { bindings: Bindings; problems: string[] } {
  const bindings = new Map<string, Action>();
  const problems: string[] = [];
  const chosen = new Map<Action, string[]>();
  for (const [action, given] of Object.entries(wanted)) {
    const wrong = [given].flat().find((typed) => !spelled(typed));
    if (!Object.hasOwn(actions, action)) problems.push(`keys: there is no action "${oneLine(action, 40)}".`);
    else if (wrong !== undefined) problems.push(`keys.${action}: "${oneLine(wrong, 40)}" is not a key like "ctrl+o".`);
    else
      chosen.set(
        action as Action,
        [given].flat().flatMap((typed) => spelled(typed) ?? []),
      );
  }
  for (const [action, { keys }] of Object.entries(actions) as Array<[Action, { keys: string[] }]>) {
    if (!chosen.has(action)) for (const name of keys) bindings.set(name, action);
  }
  for (const [action, keys] of chosen) for (const name of keys) bindings.set(name, action);
  return { bindings, problems };
}

/** An action's keys as people write them, such as `Ctrl+O`. */
export function keysFor(bindings: Bindings, action: Action): string[] {
  const shown = (name: string): string =>
    name.replace("escape", "esc").replace(/(?<=^|\+|page|wheel)[a-z]/g, (letter) => letter.toUpperCase());
  return [...bindings].flatMap(([name, bound]) => (bound === action ? shown(name) : []));
}

export const keyFor = (bindings: Bindings, action: Action): string => keysFor(bindings, action)[0] ?? "(no key)";
