import { isBinary } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import { type Change, type Entry, isRegular, sameEntry } from "../git/trees.ts";
import { type ApplyPlan, type Obstacle, planApply } from "./apply-plan.ts";
import { Contents } from "./contents.ts";
import type { Destination, Found } from "./destination.ts";
import { type MergeStyle, mergeText } from "./merge-text.ts";

export interface Merging {
  contents?: Contents;
  styleOf?(path: GitPath): MergeStyle;
  /** As for `planApply`. `contents` must have, or be able to load, an entry in it that is not on disk. */
  seen?: Map<GitPath, Found>;
}

/** Merges the change into `ours`, and adds the result to `contents`. Returns undefined for a conflict. */
export async function mergeInto(
  contents: Contents,
  ours: Entry | null,
  { before, after }: Pick<Change, "before" | "after">,
  style?: MergeStyle,
): Promise<Entry | null | undefined> {
  if (sameEntry(ours, before) || sameEntry(ours, after)) return after;
  if (!isRegular(ours) || !isRegular(before) || !isRegular(after)) return undefined;
  const mode = before.mode === after.mode ? ours.mode : after.mode;
  if (before.oid === after.oid) return { mode, oid: ours.oid };
  if (before.oid === ours.oid || after.oid === ours.oid) return { mode, oid: after.oid };
  const [own, base, theirs] = await contents.load([ours, before, after]);
  const text = own && base && theirs && (await mergeText(contents.git, [own, base, theirs], style));
  return text ? { mode, oid: contents.add(text, ours.oid) } : undefined;
}

/** Whether a commit, which leaves the `files` that it touches as given, has all that merging `changes` would bring. */
export async function holdsChanges(
  contents: Contents,
  files: ReadonlyMap<GitPath, Entry | null>,
  changes: readonly Change[],
  style?: MergeStyle,
): Promise<boolean> {
  for (const change of changes) {
    const file = files.get(change.path);
    if (file === undefined) return false;
    const merged = await mergeInto(contents, file, change, style);
    if (merged === undefined || !sameEntry(merged, file)) return false;
  }
  return true;
}

/** Returns the change's two versions, if the obstacle is a file that might merge. */
function sidesOf({ change: { before, after }, found }: Obstacle): Entry[] {
  return isRegular(found) && isRegular(before) && isRegular(after) ? [before, after] : [];
}

/** Like `planApply`, but merges a file that has changed since the baseline. It is an obstacle only on a conflict. */
export async function planThreeWay(
  destination: Destination,
  changes: readonly Change[],
  { contents = new Contents(destination.git), styleOf, seen }: Merging = {},
): Promise<ApplyPlan> {
  const { pending, obstacles: blocked } = planApply(destination, changes, seen);
  await contents.load(blocked.flatMap(sidesOf));

  const obstacles: Obstacle[] = [];
  for (const obstacle of blocked) {
    const { change, found, reason } = obstacle;
    const { path } = change;
    const sides = sidesOf(obstacle);
    const isKnown = sides.some(({ oid }) => oid === found?.oid);
    const isReadable = found && sides.length > 0 && (isKnown || contents.addFile(destination.root, path, found));
    const after = isReadable ? await mergeInto(contents, found, change, styleOf?.(path)) : undefined;
    if (found && after) {
      if (!sameEntry(found, after)) pending.push(contents.writeOf({ path, before: found, after }));
      continue;
    }
    const texts = isReadable ? await contents.load([found, ...sides]) : [];
    const why = texts.some((text) => text && isBinary(text)) ? ", since a binary file cannot be merged" : "";
    obstacles.push(found ? { ...obstacle, reason: `${reason} and conflicts${why}` } : obstacle);
  }
  return { pending, obstacles };
}

/** Merges the change into `ours` and stores the result in the repository. Returns undefined for a conflict. */
export async function mergeEntry(git: Git, ours: Entry | null, change: Change): Promise<Entry | null | undefined> {
  const contents = new Contents(git);
  const entry = await mergeInto(contents, ours, change);
  const text = contents.unstored(entry ?? null);
  if (text) await git.bytes(["hash-object", "-w", "--stdin"], text);
  return entry;
}
