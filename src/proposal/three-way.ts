import { mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeTree } from "../base/files.ts";
import { readBlobs } from "../git/blobs.ts";
import { type Git, gitFailure } from "../git/git.ts";
import { onDisk } from "../git/paths.ts";
import { type Change, type Entry, isRegular, sameEntry } from "../git/trees.ts";
import { type ApplyPlan, type Obstacle, planApply } from "./apply-plan.ts";
import { blobId, type Destination } from "./destination.ts";

const maxMergedBytes = 32 * 1024 * 1024;

/** Merges three versions of a file. Returns null for a conflict, and for files that are not text. */
async function mergeText(git: Git, ours: Buffer, base: Buffer, theirs: Buffer): Promise<Buffer | null> {
  const folder = mkdtempSync(join(tmpdir(), "proffer-merge-"));
  try {
    const files = [ours, base, theirs].map((content, at) => {
      writeFileSync(join(folder, String(at)), content);
      return join(folder, String(at));
    });
    const merged = await git.attempt(["merge-file", "--stdout", "--quiet", ...files]);
    // The status is the number of conflicts, up to 127, or 255 for a binary file.
    if (merged.status === 128 || merged.status === 129) throw gitFailure(["merge-file"], merged);
    return merged.status === 0 ? merged.stdout : null;
  } finally {
    removeTree(folder);
  }
}

function sidesOf({ change: { before, after }, found }: Obstacle): [ours: Entry, base: Entry, theirs: Entry] | null {
  return isRegular(found) && isRegular(before) && isRegular(after) ? [found, before, after] : null;
}

/** Like `planApply`, but merges a file that has changed since the baseline. It is an obstacle only on a conflict. */
export async function planThreeWay(destination: Destination, changes: readonly Change[]): Promise<ApplyPlan> {
  const { git, root } = destination;
  const { pending, obstacles: blocked } = planApply(destination, changes);
  const oids = blocked.flatMap((obstacle) => sidesOf(obstacle)?.slice(1) ?? []).map(({ oid }) => oid);
  const blobs = await readBlobs(git, oids);

  async function merge(obstacle: Obstacle): Promise<boolean> {
    const sides = sidesOf(obstacle);
    if (!sides) return false;
    const [ours, base, theirs] = sides;
    const { path } = obstacle.change;
    const mode = base.mode === theirs.mode ? ours.mode : theirs.mode;
    if (ours.oid === base.oid || ours.oid === theirs.oid) {
      if (mode !== ours.mode || ours.oid !== theirs.oid)
        pending.push({ path, before: ours, after: { ...theirs, mode } });
      return true;
    }
    const [baseText, theirText] = [blobs.get(base.oid), blobs.get(theirs.oid)];
    if (!baseText || !theirText || statSync(onDisk(root, path)).size > maxMergedBytes) return false;
    const ourText = readFileSync(onDisk(root, path));
    const merged = base.oid === theirs.oid ? ourText : await mergeText(git, ourText, baseText, theirText);
    if (!merged) return false;
    if (mode !== ours.mode || !merged.equals(ourText)) {
      pending.push({ path, before: ours, after: { mode, oid: blobId(merged, ours.oid) }, merged });
    }
    return true;
  }

  const obstacles: Obstacle[] = [];
  for (const obstacle of blocked) {
    if (await merge(obstacle)) continue;
    obstacles.push(obstacle.found ? { ...obstacle, reason: `${obstacle.reason} and conflicts` } : obstacle);
  }
  return { pending, obstacles };
}

/** Merges the change into `ours` and stores the result in the repository. Returns undefined for a conflict. */
export async function mergeEntry(
  git: Git,
  ours: Entry | null,
  { before, after }: Change,
): Promise<Entry | null | undefined> {
  if (sameEntry(ours, before) || sameEntry(ours, after)) return after;
  if (!isRegular(ours) || !isRegular(before) || !isRegular(after)) return undefined;
  const mode = before.mode === after.mode ? ours.mode : after.mode;
  if (before.oid === after.oid) return { mode, oid: ours.oid };
  if (before.oid === ours.oid) return { mode, oid: after.oid };
  const blobs = await readBlobs(git, [ours.oid, before.oid, after.oid]);
  const [own, base, theirs] = [ours, before, after].map(({ oid }) => blobs.get(oid));
  const text = own && base && theirs && (await mergeText(git, own, base, theirs));
  return text ? { mode, oid: await git.text(["hash-object", "-w", "--stdin"], text) } : undefined;
}
