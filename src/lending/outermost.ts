import { ancestorsOf, type GitPath } from "../git/paths.ts";

/** Removes duplicates, and paths that lie inside another of the paths. */
export function outermost(paths: readonly GitPath[]): GitPath[] {
  const all = new Set(paths);
  return [...all].filter((path) => !ancestorsOf(path).some((folder) => all.has(folder)));
}
