/** Tells an applied file that the user has edited further from one that they have put back and then edited. */
import { type Change, isRegular } from "../git/trees.ts";
import type { Obstacle } from "./apply-plan.ts";
import type { Contents } from "./contents.ts";

const linesIn = (text: Buffer): Set<string> => new Set(text.toString("latin1").split("\n"));

/**
 * Returns the changes of those `obstacles` whose file shows no trace of them: it has none of the lines that the change
 * adds, and all that it removes. A file that cannot be compared in this way is not among them.
 */
export async function withoutTrace(
  contents: Contents,
  root: string,
  obstacles: readonly Obstacle[],
): Promise<Change[]> {
  const comparable = obstacles.flatMap(({ change, found }) => {
    const { path, before, after } = change;
    const isText = isRegular(found) && isRegular(before) && isRegular(after) && contents.addFile(root, path, found);
    return isText ? { change, versions: [found, before, after] } : [];
  });
  const texts = await contents.load(comparable.flatMap(({ versions }) => versions));
  return comparable.flatMap(({ change }, at) => {
    const [now, before, after] = texts.slice(at * 3, at * 3 + 3).map((text) => text && linesIn(text));
    if (!now || !before || !after) return [];
    const telling = [...before, ...after].filter((line) => before.has(line) !== after.has(line));
    return telling.length > 0 && telling.every((line) => now.has(line) === before.has(line)) ? change : [];
  });
}
