/** Merges a proposal into a worktree as git merges a branch: what conflicts gets markers, and renames are followed. */

import { isBinary, readBlobs } from "../git/blobs.ts";
import { type Git, gitFailure } from "../git/git.ts";
import { type GitPath, showPath, textOf } from "../git/paths.ts";
import { type Change, type Entry, isRegular, renamesBetween } from "../git/trees.ts";
import { rawGit } from "../workspace/private-git.ts";
import type { Baseline } from "../workspace/record.ts";
import type { Slot } from "../workspace/slot.ts";
import { carryChanges } from "./carry.ts";
import { type Found, inspectPath, parentsOf } from "./destination.ts";
import { markerLabels, readMergeable } from "./markers.ts";
import { mergeFile } from "./merge-text.ts";
import type { StoredProposal } from "./stored.ts";

/** Only a conflict of the kind `text` has markers. */
export interface Conflict {
  path: string;
  kind: "text" | "binary" | "deleted" | "renamed" | "other";
  /** What happened, and what the file holds now. It follows the path in a message. */
  detail: string;
}

const foundAt = ({ tree }: Slot, path: GitPath, like: string): Found =>
  inspectPath(tree, path, parentsOf(tree, path), like);

/** Points each change at the path that its file has now. A file that the proposal renames is moved first. */
async function followRenames(
  slot: Slot,
  baseline: Baseline,
  proposal: StoredProposal,
  given: readonly Change[],
): Promise<{ changes: Change[]; conflicts: Conflict[] }> {
  const git = rawGit(slot);
  const ours = await renamesBetween(git, proposal.baseline, baseline.commit);
  const theirs = await renamesBetween(git, proposal.baseline, proposal.commit);
  const changes = new Map(given.map((change) => [change.path, change]));
  const conflicts: Conflict[] = [];
  const moves: Change[] = [];
  for (const change of given) {
    const { path, before, after } = change;
    const [ourName, theirName] = [ours.get(path), theirs.get(path)];
    const added = theirName && changes.get(theirName);
    if (!before) continue;
    if (ourName && after && !changes.has(ourName)) {
      changes.delete(path);
      changes.set(ourName, { ...change, path: ourName });
    } else if (ourName && added && ourName === theirName) {
      changes.set(theirName, { ...added, before });
    } else if (ourName && !after) {
      const other = theirName
        ? `to ${showPath(theirName)} by the proposal; both are there`
        : "deleted by the proposal; it stays";
      conflicts.push({
        path: textOf(path),
        kind: "renamed",
        detail: `was renamed to ${showPath(ourName)} since, and ${other}`,
      });
    } else if (added && !after) {
      const [old, taken] = [path, theirName].map((one) => foundAt(slot, one, before.oid));
      if (!isRegular(old?.entry) || taken?.entry || taken?.isFolder || taken?.blocker) continue;
      moves.push({ path, before: old.entry, after: null }, { path: theirName, before: null, after: old.entry });
      changes.set(theirName, { ...added, before }).delete(path);
    }
  }
  await carryChanges(slot, moves);
  return { changes: [...changes.values()], conflicts };
}

async function mergeWithMarkers(git: Git, sides: readonly Buffer[]): Promise<Buffer> {
  const merged = await mergeFile(git, sides, ["--diff3", ...markerLabels.flatMap((label) => ["-L", label])]);
  if ((merged.status ?? 128) > 127) throw gitFailure(["merge-file"], merged);
  return merged.stdout;
}

/** Works out what kept a change from merging. For text, it also gives the change that writes the markers. */
async function examine(slot: Slot, { path, before, after }: Change): Promise<[Omit<Conflict, "path">, Change?]> {
  const git = rawGit(slot);
  const { entry: ours, isFolder, blocker } = foundAt(slot, path, (before ?? after)?.oid ?? "");
  const theirs = after ? `The proposal's version is \`git show ${after.oid}\`` : "The proposal deletes it";
  if (isFolder || blocker)
    return [{ kind: "other", detail: `is a file on one side and a folder on the other; today's stays. ${theirs}` }];
  if (!ours)
    return [{ kind: "deleted", detail: `was deleted since, and changed by the proposal; it stays deleted. ${theirs}` }];
  if (!after) return [{ kind: "deleted", detail: "was changed since, and deleted by the proposal; it stays" }];
  if (!isRegular(ours) || !isRegular(after))
    return [{ kind: "other", detail: `is a symlink on one side or both; today's stays. ${theirs}` }];
  const base: Entry | null = isRegular(before) ? before : null;
  const blobs = await readBlobs(git, [after.oid, ...(base ? [base.oid] : [])]);
  const sides = [readMergeable(slot.tree, path), base ? blobs.get(base.oid) : Buffer.alloc(0), blobs.get(after.oid)];
  const texts = sides.flatMap((side) => (side && !isBinary(side) ? [side] : []));
  if (texts.length < sides.length) {
    return [
      {
        kind: "binary",
        detail: `is binary or too large to merge, and both sides changed it; today's version stays. ${theirs}`,
      },
    ];
  }
  const oid = await git.text(["hash-object", "-w", "--stdin"], await mergeWithMarkers(git, texts));
  const mode = base?.mode === after.mode ? ours.mode : after.mode;
  return [
    { kind: "text", detail: "has conflict markers" },
    { path, before: ours, after: { mode, oid } },
  ];
}

/** `changes` are those of the proposal that are not applied yet. Nothing may be running in the worktree. */
export async function carryWithMarkers(
  slot: Slot,
  baseline: Baseline,
  proposal: StoredProposal,
  unapplied: readonly Change[],
): Promise<{ conflicts: Conflict[]; paths: GitPath[] }> {
  const { changes, conflicts } = await followRenames(slot, baseline, proposal, unapplied);
  const refused = new Set(await carryChanges(slot, changes));
  const marked: Change[] = [];
  for (const change of changes.filter(({ path }) => refused.has(path))) {
    const [conflict, marking] = await examine(slot, change);
    conflicts.push({ path: textOf(change.path), ...conflict });
    if (marking) marked.push(marking);
  }
  await carryChanges(slot, marked);
  return { conflicts, paths: changes.map(({ path }) => path) };
}
