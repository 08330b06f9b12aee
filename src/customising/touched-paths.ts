/** Finds the paths that a call works on, which decide what further instructions the model gets. */
import { join, relative, resolve } from "node:path";
import { attempt, entryAt, isWithin } from "../base/files.ts";
import { filesNamedIn } from "../tools/edits/diff.ts";
import { verbNamed } from "../tools/verb-table.ts";

const maxWordsLookedAt = 100;

/** The root, and each folder from there down to `path`. */
export function foldersDownTo(root: string, path: string): string[] {
  const folders = [""];
  for (const name of path.split("/").filter(Boolean)) {
    const next = join(folders.at(-1) ?? "", name);
    if (name.includes("\0") || Buffer.byteLength(name) > 255 || /^(\.git|node_modules)$/.test(name)) break;
    if (!attempt(() => entryAt(join(root, next))?.isDirectory())) break;
    folders.push(next);
  }
  return folders;
}

/** The words of a call that may be paths. The text of an edit is not among them. */
function wordsIn([verb = "", ...rest]: readonly string[]): string[] {
  if (verb === "patch") return filesNamedIn(rest[0] ?? "");
  const effect = verbNamed(verb)?.effect;
  if (effect === "edits") return rest.slice(0, 1);
  if (effect !== "runs") return effect ? rest.slice(verb === "search" ? 1 : 0) : [];
  const words = rest.join(" ").match(/"[^"\n]*"|'[^'\n]*'|[^\s;&|<>()="']+/g) ?? [];
  // A bare word is more often a subcommand, as in `npm test`, than a folder.
  const paths = words.filter((word, at) => /\/|\w\.\w+$/.test(word) || /^(cd|pushd|-C)$/.test(words[at - 1] ?? ""));
  return paths.map((word) => word.replace(/^["']|["']$/g, ""));
}

/** The paths in the checkout that a call names, from the root. `worktree` is another name for the root. */
export function pathsTouchedBy(args: readonly string[], root: string, worktree = root): string[] {
  return wordsIn(args)
    .slice(0, maxWordsLookedAt)
    .flatMap((word) => {
      const path = resolve(root, word.replace(/:[\d:].*/, ""));
      const top = [worktree, root].find((one) => isWithin(path, one));
      return top ? [relative(top, path)] : [];
    });
}
