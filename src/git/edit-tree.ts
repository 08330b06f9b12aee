import type { Git } from "./git.ts";
import type { GitPath } from "./paths.ts";
import { type Entry, treeMode } from "./trees.ts";

/** Null removes the path. */
export type TreeEdits = ReadonlyArray<readonly [GitPath, Entry | null]>;

const quoted = (path: string): string =>
  `"${path.replace(/[^ !#-[\]-~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`)}"`;

/** Formats the edits as commands for `git fast-import`. */
export const editCommands = (edits: TreeEdits): string[] => [
  ...edits.flatMap(([path, entry]) => (entry ? [] : [`D ${quoted(path)}`])),
  ...edits.flatMap(([path, entry]) => (entry ? [`M ${entry.mode} ${entry.oid} ${quoted(path)}`] : [])),
];

/**
 * Sets paths in the tree `from` (null for an empty one). Unlike an index, fast-import reads only the folders
 * that change, so this costs the same in a repository of any size. It checks no names: pass only those that git listed.
 */
export async function editTree(git: Git, from: string | null, edits: TreeEdits): Promise<string> {
  if (from && edits.length === 0) return from;
  const script = [
    "commit refs/scratch\ncommitter <> 0 +0000\ndata 0",
    ...(from ? [`M ${treeMode} ${from} ""`] : []),
    ...editCommands(edits),
    'ls ""\n\nreset refs/scratch\n',
  ];
  // With core.ignorecase, fast-import would keep a file's old spelling.
  const settings = ["-c", "fastimport.unpackLimit=0", "-c", "core.ignorecase=false", "-c", "core.fsync=none"];
  const answer = await git.text([...settings, "fast-import", "--quiet", "--depth=0"], script.join("\n"));
  return answer.split(/\s/)[2] as string;
}
