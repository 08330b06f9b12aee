/** Pairs each removed line with the added line that took its place. */
import { type FileDiff, isHunkHeader } from "./file-diffs.ts";

/** How many lines of the longer side are searched for a better partner. */
const reach = 20;
const known = new WeakMap<FileDiff, Map<number, number>>();

/** How many characters two lines share at their start and their end, beyond the indentation. */
function likeness(one: string, other: string): number {
  const [a, b] = [one.trim(), other.trim()];
  const most = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < most && a[start] === b[start]) start++;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  return start + end;
}

/** Every line of the shorter side gets a partner, and the pairs keep their order. */
function pairRun({ lines }: FileDiff, sides: number[][], pairs: Map<number, number>): void {
  const [few = [], many = []] = sides.toSorted((one, other) => one.length - other.length);
  const textAt = (at: number): string => lines[at]?.text ?? "";
  let next = 0;
  few.forEach((at, index) => {
    const spare = Math.min(reach, many.length - next - (few.length - index));
    const scores = many.slice(next, next + spare + 1).map((other) => likeness(textAt(at), textAt(other)));
    next += scores.indexOf(Math.max(...scores));
    const partner = many[next++] as number;
    pairs.set(at, partner).set(partner, at);
  });
}

/** The map is of indexes in the file's lines, and leads both ways. */
export function partnersIn(file: FileDiff): Map<number, number> {
  const pairs = known.get(file) ?? new Map<number, number>();
  if (known.has(file)) return pairs;
  const [removed, added] = [[] as number[], [] as number[]];
  const endRun = (): void => pairRun(file, [removed.splice(0), added.splice(0)], pairs);
  file.lines.forEach((line, at) => {
    if (line.sign === "-") removed.push(at);
    else if (line.sign === "+") added.push(at);
    else if (line.sign === " " || isHunkHeader(line)) endRun();
  });
  endRun();
  known.set(file, pairs);
  return pairs;
}
