import type { Git } from "./git.ts";
import { asLines } from "./git.ts";
import { type GitPath, joinRecords } from "./paths.ts";

export const fileMode = "100644";
export const executableMode = "100755";
export const symlinkMode = "120000";
export const treeMode = "040000";
export const gitlinkMode = "160000";

export interface Entry {
  mode: string;
  oid: string;
}

export function isRegular(entry: Entry | null | undefined): entry is Entry {
  return entry?.mode === fileMode || entry?.mode === executableMode;
}

/** One path in two states. Null means that it is absent. */
export interface Change {
  path: GitPath;
  before: Entry | null;
  after: Entry | null;
}

/** Reads git's `--raw -z` format, without rename detection. */
export function parseChanges(records: readonly GitPath[]): Change[] {
  const entry = (mode = "", oid = ""): Entry | null => (mode === "000000" ? null : { mode, oid });
  const changes: Change[] = [];
  for (let at = 0; at + 1 < records.length; at += 2) {
    const [oldMode, newMode, oldOid, newOid] = (records[at] as string).slice(1).split(" ");
    changes.push({ path: records[at + 1] as GitPath, before: entry(oldMode, oldOid), after: entry(newMode, newOid) });
  }
  return changes;
}

const rawFormat = ["-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none"];
const rawDiff = ["diff-tree", "-r", ...rawFormat];

/** Compares `tree` with the index. It reads no file, and skips the folders that the index knows to be the same. */
export async function diffIndex(git: Git, tree: string): Promise<Change[]> {
  return parseChanges(await git.records(["diff-index", "--cached", ...rawFormat, tree, "--"]));
}

export async function diffTrees(git: Git, from: string, to: string, flags: readonly string[] = []): Promise<Change[]> {
  return parseChanges(await git.records([...rawDiff, ...flags, from, to]));
}

/** Maps the old name of each file that git takes for renamed to its new one. `diff` is a `diff-tree` or `diff-index`. */
export async function renamesIn(
  git: Git,
  diff: readonly string[],
  ...revisions: string[]
): Promise<Map<GitPath, GitPath>> {
  const records = await git.records([...diff, "-M", "--diff-filter=R", "--name-status", "-z", ...revisions, "--"]);
  return new Map(records.flatMap((_, at) => (at % 3 ? [] : [records.slice(at + 1, at + 3) as [GitPath, GitPath]])));
}

export function renamesBetween(git: Git, from: string, to: string): Promise<Map<GitPath, GitPath>> {
  return renamesIn(git, ["diff-tree", "-r"], from, to);
}

/** Returns what each commit changes. One that changes nothing, or whose parent is missing, is left out. */
export async function changesOfEach(git: Git, commits: readonly string[]): Promise<Map<string, Change[]>> {
  const records = await git.records([...rawDiff, "--stdin"], asLines(commits));
  const changes = new Map<string, Change[]>();
  for (let at = 0, end = 1; at < records.length; at = end++) {
    while (records[end]?.startsWith(":")) end += 2;
    changes.set(records[at] as string, parseChanges(records.slice(at + 1, end)));
  }
  return changes;
}

/** Returns one side of the changes, without the paths that are absent there. */
export function sideOf(changes: readonly Change[], side: "before" | "after"): Array<[GitPath, Entry]> {
  return changes.flatMap(({ path, [side]: entry }) => (entry ? [[path, entry]] : []));
}

export function sameEntry(one: Entry | null, other: Entry | null): boolean {
  return one?.mode === other?.mode && one?.oid === other?.oid;
}

/** Puts entries into the index without looking at any file. The mode 0 removes one. */
export async function setEntries(git: Git, entries: ReadonlyArray<readonly [GitPath, Entry]>): Promise<void> {
  const lines = entries.map(([path, { mode, oid }]) => `${mode} ${oid}\t${path}`);
  if (lines.length > 0) await git.bytes(["update-index", "--replace", "-z", "--index-info"], joinRecords(lines));
}

export async function indexEntries(git: Git): Promise<Map<GitPath, Entry>> {
  const lines = await git.records(["ls-files", "-z", "--stage"]);
  return new Map(
    lines.map((line) => {
      const [mode = "", oid = ""] = line.split(" ", 2);
      return [line.slice(line.indexOf("\t") + 1) as GitPath, { mode, oid }];
    }),
  );
}

export function emptyTree(git: Git): Promise<string> {
  return git.text(["hash-object", "-t", "tree", "--stdin"], "");
}

export function commitTree(git: Git, tree: string, parent: string | null, message: string): Promise<string> {
  return git.text(["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree], message);
}
