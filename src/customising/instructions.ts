/** Instruction files: `AGENTS.md`, else `CLAUDE.md`, one for each folder. */
import { join, relative, resolve } from "node:path";
import { entryAt, isWithin } from "../base/files.ts";
import { type Boundary, textWithin } from "../settings/bounded-files.ts";
import { filesNamedIn } from "../tools/edits/diff.ts";
import { verbNamed } from "../tools/verb-table.ts";
import { orNotice } from "./sources.ts";

export interface Instructions {
  path: string;
  /** The text as it is sent to the model, with a first line that says where it is from. */
  text: string;
}

const fileNames = ["AGENTS.md", "CLAUDE.md"];
const maxWordsLookedAt = 100;

function instructionsIn(folder: string, boundary: Boundary, notices: string[]): Instructions[] {
  for (const name of fileNames) {
    const text = orNotice(notices, () => textWithin(join(folder, name), boundary))?.trim();
    if (text) return [{ path: join(folder, name), text }];
  }
  return [];
}

export function userInstructions(config: string, notices: string[]): Instructions[] {
  return instructionsIn(config, undefined, notices).map(({ path, text }) => ({
    path,
    text: `The user's own instructions:\n${text}`,
  }));
}

/** Reads the instructions of `folder`, which is relative to the root ("" for the root itself). */
export function folderInstructions(root: string, folder: string, notices: string[]): Instructions[] {
  return instructionsIn(join(root, folder), root, notices).map(({ path, text }) => ({
    path,
    text: `Instructions from ${relative(root, path)}${folder && `, for ${folder}/`}:\n${text}`,
  }));
}

/** The root, and each folder from there down to `path`. */
export function foldersDownTo(root: string, path: string): string[] {
  const folders = [""];
  for (const name of path.split("/").filter(Boolean)) {
    const next = join(folders.at(-1) ?? "", name);
    if (name.includes("\0") || Buffer.byteLength(name) > 255 || /^(\.git|node_modules)$/.test(name)) break;
    if (!orNotice([], () => entryAt(join(root, next))?.isDirectory())) break;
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
  const paths = words.filter((word, at) => word.includes("/") || /^(cd|pushd|-C)$/.test(words[at - 1] ?? ""));
  return paths.map((word) => word.replace(/^["']|["']$/g, ""));
}

/** The folders of the checkout in which a call works, outer ones first. `worktree` is another name for the root. */
export function foldersTouchedBy(args: readonly string[], root: string, worktree = root): string[] {
  const paths = wordsIn(args)
    .slice(0, maxWordsLookedAt)
    .flatMap((word) => {
      const path = resolve(root, word.replace(/::.*/, ""));
      const top = [worktree, root].find((one) => isWithin(path, one));
      return top ? [relative(top, path)] : [];
    });
  return [...new Set(paths.flatMap((path) => foldersDownTo(root, path)))];
}
