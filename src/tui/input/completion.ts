/** Finds the slash commands, and the files after `@`, that match what was typed. */
import fuzzysort from "fuzzysort";
import type { Choice, State } from "../state.ts";
import { type Editor, replaceRange } from "./editor.ts";

const maxFiles = 50;
/** Only this many of the paths that hold the letters are ranked, the shortest first. */
const maxRanked = 1000;

/** The command or `@file` that ends at the cursor. */
export function wordToComplete({ text, cursor }: Editor): string | undefined {
  const near = text.slice(Math.max(0, cursor - 200), cursor);
  return ((cursor < 200 && /^\/[^\s/]*$/.exec(near)) || /(?<=^|\s)@[^\s"]*$/.exec(near))?.[0];
}

function filesLike(typed: string, files: readonly string[]): string[] {
  if (!typed) return files.slice(0, maxFiles);
  const letters = [...typed].map((letter) => `\\u{${letter.codePointAt(0)?.toString(16)}}`);
  const holdsThem = new RegExp(`^${letters.map((letter) => `[^${letter}]*${letter}`).join("")}`, "iu");
  const [whole, scattered]: [string[], string[]] = [[], []];
  for (const file of files) {
    if (file.includes(typed)) whole.push(file);
    else if (scattered.length < maxRanked && holdsThem.test(file)) scattered.push(file);
    if (whole.length === maxRanked) break;
  }
  const candidates = [...whole, ...scattered].slice(0, maxRanked);
  return fuzzysort.go(typed, candidates, { limit: maxFiles, threshold: 0 }).map(({ target }) => target);
}

/** Those of the paths that Tab listed which still fit what has been typed since. */
function pathsLeft({ editor, completion }: Pick<State, "editor" | "completion">): Choice[] {
  const { start = 0, end = 0, choices = [] } = completion.paths ?? {};
  const typed = editor.text.slice(start, Math.min(editor.cursor, start + 1000));
  const isAtWord = editor.cursor >= end && editor.text !== "" && completion.dismissed === null;
  const left = isAtWord ? choices.filter(({ value }) => value.startsWith(typed) && value !== typed) : [];
  if (left.length === 0) completion.paths = undefined;
  return left;
}

/** Computes the list of completions. Call it whenever the editor's text, its cursor or the candidates change. */
export function updateCompletion({ editor, completion, history }: State): void {
  if (completion.dismissed !== editor.text) completion.dismissed = null;
  const word = (completion.dismissed === null && history.at === null && wordToComplete(editor)) || "";
  const rank = ({ value }: Choice): number => (value === word ? 0 : value.startsWith(word) ? 1 : 2);
  const asChoice = (path: string): Choice => ({
    value: /[\s"]/.test(path) ? `@${JSON.stringify(path)}` : `@${path}`,
    label: path,
  });
  const commands = word.startsWith("/") ? completion.commands.filter(({ value }) => value.includes(word.slice(1))) : [];
  completion.choices = word.startsWith("@")
    ? filesLike(word.slice(1), completion.files).map(asChoice)
    : commands.sort((one, other) => rank(one) - rank(other));
  const paths = pathsLeft({ editor, completion });
  if (paths.length > 0) completion.choices = paths;
  completion.index = 0;
}

export function complete({ editor, completion }: State, { value }: Choice): void {
  const { paths } = completion;
  completion.paths = undefined;
  if (paths) {
    completion.choices = [];
    replaceRange(editor, paths.start, editor.cursor, value.endsWith("/") ? value : `${value} `);
    return;
  }
  const start = editor.cursor - (wordToComplete(editor)?.length ?? 0);
  const rest = /^\S* ?/.exec(editor.text.slice(editor.cursor, editor.cursor + 200))?.[0] ?? "";
  replaceRange(editor, start, editor.cursor + rest.length, `${value} `);
}
