/**
 * Finds the stashes and commits in the agent's `.git` that may hold work. It reads them as plain files, since the host
 * never runs git with that folder. Nothing may be running in the worktree, so no file changes after it was checked.
 */
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bytesOf, entryAt, namesIn, writeAtomically } from "../base/files.ts";
import { type GitPath, textOf, top } from "../git/paths.ts";
import { isRealFolder } from "./folders.ts";
import type { Baseline } from "./record.ts";
import type { Slot } from "./slot.ts";

const maxFileBytes = 16 * 1024 * 1024;
const maxDepth = 10;
const oidPattern = /^([0-9a-f]{40}|[0-9a-f]{64})$/;

/** What one repository of the worktree has that was not looked at before. */
export interface AgentRefs {
  at: GitPath;
  gitDir: string;
  head: string | undefined;
  /** The newest is last. */
  stashes: string[];
  /** Commits that a ref names or once named, each with the name of a ref that still does. */
  commits: Map<string, string | undefined>;
  /** Commits that an amend or a rebase replaced. */
  replaced: Set<string>;
}

/** Lists the regular files at or below `name`, and follows no symlink. */
export function regularFiles(folder: string, name: string, depth = maxDepth): string[] {
  const path = join(folder, name);
  const entry = entryAt(path);
  if (!entry?.isDirectory()) return entry?.isFile() ? [name] : [];
  return depth > 0 ? namesIn(path).flatMap((inner) => regularFiles(folder, `${name}/${inner}`, depth - 1)) : [];
}

function linesOf(file: string): string[] {
  const entry = entryAt(file);
  if (!entry || entry.size > maxFileBytes) return [];
  if (!(entry.mode & 0o400)) chmodSync(file, 0o600);
  return readFileSync(file, "utf8").split("\n");
}

function readRefs(slot: Slot, at: GitPath, seen: ReadonlySet<string>): AgentRefs {
  const gitDir = join(slot.tree, textOf(at), ".git");
  const files = ["HEAD", "packed-refs", "refs", "logs", "worktrees"]
    .flatMap((name) => regularFiles(gitDir, name))
    .filter((name) => !/^(logs\/)?refs\/(remotes|notes|prefetch)\//.test(name));
  const refs = new Map<string, string>();
  const [stashes, logged, continued, replaced] = [new Set<string>(), new Set<string>(), new Set(), new Set<string>()];
  // The list that proffer wrote has no header, and holds only the user's refs.
  const packed = files.includes("packed-refs") ? linesOf(join(gitDir, "packed-refs")) : [];
  for (const [oid = "", name = ""] of packed[0]?.startsWith("#") ? packed.map((line) => line.split(" ")) : []) {
    if (/^refs\/(heads\/|tags\/|stash$)/.test(name)) refs.set(name, oid);
  }
  for (const name of files) {
    if (/^refs\/|^(worktrees\/[^/]+\/)?HEAD$/.test(name)) refs.set(name, linesOf(join(gitDir, name))[0] ?? "");
    else if (/^(worktrees\/[^/]+\/)?logs\//.test(name)) {
      for (const line of linesOf(join(gitDir, name))) {
        const [, before = "", after = "", action = ""] = /^(\w+) (\w+) [^\t]*\t?(.*)/.exec(line) ?? [];
        (name === "logs/refs/stash" ? stashes : logged).add(after);
        if (/^commit( \(merge\))?:/.test(action)) continued.add(before);
        if (before !== after && /^(commit|rebase[^(:]*) \((amend|finish|fixup|squash|reword)\)/.test(action))
          replaced.add(before);
      }
    }
  }
  stashes.add(refs.get("refs/stash") ?? "");
  refs.delete("refs/stash");
  const headRef = refs.get("HEAD") ?? "";
  const head = [headRef, refs.get(headRef.replace(/^ref: /, "")) ?? ""].find((oid) => oidPattern.test(oid));
  const names = new Map([...refs].map(([name, oid]) => [oid, name]));
  const isNew = (oid: string): boolean => oidPattern.test(oid) && /[^0]/.test(oid) && !seen.has(oid);
  const commits = [...logged, ...names.keys()].filter((oid) => isNew(oid) && oid !== head && !continued.has(oid));
  return {
    ...{ at, gitDir, head, stashes: [...stashes].filter(isNew) },
    commits: new Map(commits.map((oid) => [oid, names.get(oid)])),
    replaced: new Set([...replaced].filter((oid) => !names.has(oid))),
  };
}

/** The commits that the top repository's files come from: HEAD, and the other side of an unfinished merge. */
export function headsOf(slot: Slot): { refs?: AgentRefs; heads: string[] } {
  try {
    if (!isRealFolder(slot.tree, ".git/objects" as GitPath)) return { heads: [] };
    const refs = readRefs(slot, top, new Set());
    const merging = regularFiles(refs.gitDir, "MERGE_HEAD", 0).flatMap((name) => linesOf(join(refs.gitDir, name)));
    return { refs, heads: [refs.head ?? "", ...merging].filter((oid) => oidPattern.test(oid)) };
  } catch {
    // The agent has closed a folder in its `.git`.
    return { heads: [] };
  }
}

/** The file names the run on its first line, because a slot is used again by other runs. */
function seenIn(slot: Slot, runId: string): string[] {
  const [owner, ...oids] = bytesOf(slot.path("seen-commits")).toString().split("\n");
  return owner === `1 ${runId}` ? oids : [];
}

/** Records that these stashes and commits are dealt with, so that no later prompt reports them again. */
export function markSeen(slot: Slot, runId: string, oids: readonly string[]): void {
  if (oids.length === 0) return;
  writeAtomically(slot.path("seen-commits"), [`1 ${runId}`, ...seenIn(slot, runId), ...oids].join("\n"));
}

/** Starts no process. A run that made no commit, or only added commits to its branch, gives an empty list. */
export function unseenRefs(slot: Slot, runId: string, baseline: Baseline): AgentRefs[] {
  return [{ path: top, commit: baseline.commit }, ...baseline.submodules].flatMap(({ path: at, commit }) => {
    const objects = `${at ? `${at}/` : ""}.git/objects` as GitPath;
    if (!isRealFolder(slot.tree, objects)) return [];
    if (namesIn(join(slot.tree, textOf(objects))).every((name) => name === "info")) return [];
    const refs = readRefs(slot, at, new Set([commit, ...seenIn(slot, runId)]));
    return refs.stashes.length + refs.commits.size > 0 ? [refs] : [];
  });
}

/** Whether the agent's `.git` may hold work that no delivery has looked at. */
export const hasUnsavedCommits = (slot: Slot, runId: string, baseline: Baseline): boolean =>
  unseenRefs(slot, runId, baseline).length > 0;
