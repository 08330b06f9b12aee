/** Merges a subagent's changes into its parent's files, and words the result for the parent. */

import { someOf } from "../../base/text.ts";
import { editTree } from "../../git/edit-tree.ts";
import { type GitPath, showPath, toGitPath } from "../../git/paths.ts";
import { diffTrees } from "../../git/trees.ts";
import { carryChanges } from "../../proposal/carry.ts";
import { markFiles } from "../../workspace/mark.ts";
import { rawGit } from "../../workspace/private-git.ts";
import { shareObjects } from "../../workspace/shared-baseline.ts";
import type { Workspace } from "../backends/workspace.ts";
import type { DelegateCall } from "./delegation.ts";

export interface Merge {
  summary: string;
  /** The changes that did not get into the parent's files. */
  diff?: string;
}

const maxDiffBytes = 200_000;
const paths = (list: readonly GitPath[]): string => someOf(list.map(showPath), 30);

/** The worktree's deliverable files, in which nothing may be running. */
export function filesOf({ slot, snapshot, tools }: Workspace): ReturnType<typeof markFiles> {
  return markFiles(slot, snapshot.baseline, [...tools.written].map(toGitPath));
}

/** Lets the host read or write the files without ending the agent's commands and services. No call may be running. */
export async function withToolsPaused<T>(workspace: Workspace, action: () => Promise<T>): Promise<T> {
  await Promise.allSettled([workspace.ready]);
  return workspace.tools.isRunning ? workspace.tools.whilePaused(action) : workspace.withToolsStopped(action);
}

/** `start` is the tree of the subagent's files before its first call. It has none if it never got that far. */
export async function mergeChanges(
  workspace: Workspace | undefined,
  start: string | undefined,
  { workspace: parent, job }: DelegateCall,
): Promise<Merge> {
  if (!workspace || !start) return { summary: "no changes" };
  const { rawTree: tree, leftOut } = await workspace.withToolsStopped(() => filesOf(workspace));
  const git = rawGit(workspace.slot);
  const changes = await diffTrees(git, start, tree);
  if (changes.length > 0) shareObjects(workspace.slot, parent.slot);
  const carry = (): Promise<GitPath[]> => carryChanges(parent.slot, changes);

  const running = job && changes.length > 0 ? (await parent.tools.jobs()).map((one) => `\`${one}\``) : [];
  const conflicts = !job
    ? await parent.withToolsStopped(carry)
    : changes.length > 0
      ? await withToolsPaused(parent, carry)
      : [];
  const merged = changes.map(({ path }) => path).filter((path) => !conflicts.includes(path));
  const summary = [
    changes.length === 0 && "no changes",
    merged.length > 0 && `merged: ${paths(merged)}`,
    merged.length > 0 && running.length > 0 && `these changed under the running ${someOf(running, 3)}`,
    conflicts.length > 0 && `CONFLICT, not merged: ${paths(conflicts)}`,
    leftOut.length > 0 && `left out: ${someOf(leftOut.map(({ path, reason }) => `${showPath(path)} (${reason})`))}`,
  ]
    .filter(Boolean)
    .join("; ");
  if (conflicts.length === 0) return { summary };
  const lost = changes.filter(({ path }) => conflicts.includes(path));
  const edits = lost.map(({ path, after }) => [path, after] as const);
  const unmerged = await editTree(git, start, edits);
  const { stdout } = await git.attempt(["diff-tree", "-p", start, unmerged], { outputLimit: maxDiffBytes });
  return { summary, diff: stdout.toString() };
}
