/** Tab completes the path before the cursor as a shell does. The agent and `!CMD` start in the repository's root. */
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, withHome } from "../../base/files.ts";
import type { CommandContext } from "../command-context.ts";
import { updateCompletion } from "../input/completion.ts";
import { replaceRange } from "../input/editor.ts";
import { withBackslashes, withoutBackslashes } from "../input/paths.ts";

const maxPathLength = 1000;

/** The names in a folder of the checkout, with those that the proposal adds. A folder's name ends in a slash. */
function namesIn({ interactive }: CommandContext, typed: string): string[] {
  const { repository, context, proposal } = interactive;
  const folder = join(resolve(repository.root, withHome(typed, context.folders.home)), "/");
  const onDisk = (attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []).map((entry) => {
    const target = entry.isSymbolicLink() ? attempt(() => statSync(folder + entry.name)) : entry;
    return target?.isDirectory() ? `${entry.name}/` : entry.name;
  });
  const proposed = (proposal?.paths ?? [])
    .map((path) => join(repository.root, path))
    .flatMap((path) => (path.startsWith(folder) ? path.slice(folder.length).replace(/\/.*/s, "/") : []));
  return [...new Set([...onDisk, ...proposed])].filter((name) => !/\p{Cc}/u.test(name)).sort();
}

function commonStart(sorted: readonly string[]): string {
  const [first, last] = [[...(sorted[0] ?? "")], [...(sorted.at(-1) ?? "")]];
  const differs = first.findIndex((letter, at) => letter !== last[at]);
  return first.slice(0, differs < 0 ? undefined : differs).join("");
}

export function completePath(ui: CommandContext): void {
  const { editor, completion } = ui.state;
  const before = editor.text.slice(Math.max(0, editor.cursor - maxPathLength), editor.cursor);
  const word = /(?:\\.|[^\s"'`=<>|;&(])*$/.exec(before)?.[0].replace(/^(!!?|@)/, "") ?? "";
  const isCommand = /^\/[^/\s]*$/.test(before);
  if (isCommand || (!word && !editor.text.startsWith("!"))) return;
  const path = withoutBackslashes(word);
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  const begun = path.slice(folder.length);
  const names = namesIn(ui, folder).filter((name) => name.startsWith(begun) && (begun || !name.startsWith(".")));
  if (names.length === 0) return;
  const start = editor.cursor - word.length;
  const isWhole = names.length === 1 && !names[0]?.endsWith("/");
  replaceRange(editor, start, editor.cursor, withBackslashes(folder + commonStart(names)) + (isWhole ? " " : ""));
  const choices = names.map((name) => ({ value: withBackslashes(folder + name), label: name }));
  completion.paths = names.length > 1 ? { start, end: editor.cursor, choices } : undefined;
  completion.dismissed = null;
  ui.state.history.at = null;
  updateCompletion(ui.state);
}
