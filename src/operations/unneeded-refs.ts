/** Deletes the refs that keep dropped work from `git gc`. It never deletes a proposal. */
import { basename, dirname } from "node:path";
import { namesIn } from "../base/files.ts";
import { Lock } from "../base/lock.ts";
import { readRefs, updateRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { trailerOf } from "../proposal/message.ts";
import { allProposals, appliedPrefix, checkpointRef, pinRef, takenPrefix } from "../proposal/refs.ts";
import { undoRefsOf } from "../proposal/undo-record.ts";
import { runMentions } from "../sessions/runs.ts";
import { listSessions } from "../sessions/store.ts";
import { runsFolder } from "../workspace/slot.ts";
import { removeTornRefs } from "../workspace/torn.ts";

/**
 * Returns the commits that a session can still rewind to. Those of a run whose proposal was dropped are not among
 * them, unless a later run took its work over. `isKept` tells whether a run has a proposal, a worktree or an apply.
 */
function neededBy(path: string, isKept: (runId: string) => boolean): string[] {
  const runs = new Map<string, { carries: boolean; commits: Array<string | null> }>();
  for (const { type, run_id, carries = false, commit = null } of [...runMentions(path)].reverse()) {
    const run = runs.get(run_id) ?? { carries: type === "run" && carries, commits: [] };
    if (type === "checkpoint") run.commits.push(commit);
    runs.set(run_id, run);
  }
  let isCarried = false;
  return [...runs].reverse().flatMap(([runId, { carries, commits }]) => {
    // A run whose last save had no changes has no proposal either, but nobody dropped it.
    const isNeeded: boolean = isKept(runId) || isCarried || commits.at(-1) === null;
    isCarried = isNeeded && carries;
    return isNeeded ? commits.flatMap((commit) => commit ?? []) : [];
  });
}

export async function removeUnneededRefs({ git, commonDir }: Repository, data: string): Promise<void> {
  const hasSlot = (runId: string): boolean => namesIn(runsFolder(data)).includes(runId);
  removeTornRefs(commonDir, (name) => name.startsWith("pin/") && !hasSlot(name.slice(4, -".lock".length)));
  // The refs are read first. A run has its slot and its session before it has any ref.
  const refs = [...(await readRefs(git, [pinRef(""), checkpointRef(""), appliedPrefix, takenPrefix]))];
  if (refs.length === 0) return;
  const slots = new Set(namesIn(runsFolder(data)));
  const proposals = await allProposals(git);
  const standing = new Set([...slots, ...proposals.map(({ runId }) => runId)]);
  const below = (prefix: string): Array<[name: string, commit: string]> =>
    refs.flatMap(([ref, commit]) => (ref.startsWith(prefix) ? [[ref.slice(prefix.length), commit]] : []));
  const applied = new Set(below(appliedPrefix).map(([name]) => dirname(name)));

  const sessions = listSessions(data);
  const needed = new Set(sessions.flatMap(({ path }) => neededBy(path, (id) => standing.has(id) || applied.has(id))));
  // A session that is not stored here may be in another data folder, and can go on while it has a proposal.
  const spared = new Set(proposals.map(({ message }) => trailerOf(message, "Session")));
  const owners = new Set(below(checkpointRef("")).map(([name]) => dirname(name)));
  for (const { id, path } of sessions.filter(({ id }) => owners.has(id))) {
    if (await Lock.isHeld(path, git.env)) spared.add(id);
    else spared.delete(id);
  }
  const checkpoints = new Map(below(checkpointRef("")));
  const stays = (name: string): boolean =>
    spared.has(dirname(name)) || needed.has(checkpoints.get(name.replace(/\.raw$/, "")) ?? "");
  const kept = new Set([...checkpoints].flatMap(([name, commit]) => (stays(name) ? commit : [])));
  const unneeded = [
    ...below(pinRef("")).flatMap(([runId]) => (slots.has(runId) ? [] : pinRef(runId))),
    ...[...checkpoints.keys()].flatMap((name) => (stays(name) ? [] : checkpointRef(name))),
    ...[appliedPrefix, takenPrefix].flatMap((prefix) =>
      below(prefix).flatMap(([name]) => (standing.has(dirname(name)) || kept.has(basename(name)) ? [] : prefix + name)),
    ),
    ...(await undoRefsOf(git, (runId) => !standing.has(runId))),
  ];
  await updateRefs(git, new Map(unneeded.map((ref) => [ref, null])));
}
