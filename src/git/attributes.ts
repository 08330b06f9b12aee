import type { Git } from "./git.ts";
import { type GitPath, joinRecords } from "./paths.ts";

/** Returns, for each of `patterns`, the files that have an attribute whose `name=value` matches it. */
export async function withAttributes<const T extends readonly RegExp[]>(
  git: Git,
  files: readonly GitPath[],
  patterns: T,
  flags: readonly string[] = [],
): Promise<{ [K in keyof T]: Set<GitPath> }> {
  // "./" keeps a name that starts with a colon from being read as pathspec magic.
  const input = joinRecords(files.map((path) => `./${path}`));
  const answers = files.length > 0 ? await git.records(["check-attr", ...flags, "--all", "-z", "--stdin"], input) : [];
  return patterns.map((pattern) => {
    const matches = answers.filter((_, at) => at % 3 === 0 && pattern.test(`${answers[at + 1]}=${answers[at + 2]}`));
    return new Set(matches.map((path) => path.slice(2)));
  }) as { [K in keyof T]: Set<GitPath> };
}

export const hasFilter = /^filter=(?!unset$)/;
