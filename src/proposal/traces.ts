/** Tells an applied file that the user has edited further from one that they have put back and then edited. */
import { isBinary } from "../git/blobs.ts";
import { type Change, isRegular } from "../git/trees.ts";
import type { Obstacle } from "./apply-plan.ts";
import type { Contents } from "./contents.ts";

const linesIn = (text: Buffer): Set<string> => new Set(text.toString("latin1").split("\n"));

/** Answers for the changes where the lines of the file do not matter. */
function showsInEntry({ change: { before, after }, found }: Obstacle): boolean | undefined {
  if (!found) return undefined;
  if (!after) return false;
  if (!before) return true;
  if (before.mode !== after.mode && found.mode === before.mode) return false;
  return before.oid === after.oid ? true : undefined;
}

/**
 * Says whether each obstacle's file still shows its change. A text file does not if it has none of the lines that the
 * change adds, and all that it removes. A change is left out if that cannot be told, as for a binary file.
 */
export async function tracesOf(
  contents: Contents,
  root: string,
  obstacles: readonly Obstacle[],
): Promise<Map<Change, boolean>> {
  const traces = new Map<Change, boolean>();
  const comparable = obstacles.flatMap((obstacle) => {
    const { change, found } = obstacle;
    const { path, before, after } = change;
    const shows = showsInEntry(obstacle);
    if (shows !== undefined) traces.set(change, shows);
    if (shows !== undefined || !(isRegular(found) && isRegular(before) && isRegular(after))) return [];
    return contents.addFile(root, path, found) ? { change, versions: [found, before, after] } : [];
  });
  const texts = await contents.load(comparable.flatMap(({ versions }) => versions));
  for (const [at, { change }] of comparable.entries()) {
    const [now, before, after] = texts
      .slice(at * 3, at * 3 + 3)
      .map((text) => text && !isBinary(text) && linesIn(text));
    if (!now || !before || !after) continue;
    const telling = [...before, ...after].filter((line) => before.has(line) !== after.has(line));
    const shows = telling.some((line) => now.has(line) !== before.has(line));
    if (telling.length > 0) traces.set(change, shows);
  }
  return traces;
}
