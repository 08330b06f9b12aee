import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Finished } from "../base/programs.ts";
import { inTemporaryFolder } from "../base/temporary-folder.ts";
import { type Git, gitFailure } from "../git/git.ts";

/**
 * What to do where both sides changed the same place. `text` gives up. `union` keeps the lines of both, as git's driver
 * of that name does. `additions` keeps both only if their side did nothing there but add lines.
 */
export type MergeStyle = "text" | "union" | "additions";

/** No line of a real file is mistaken for a marker of this length. */
const markerSize = 61;
const marker = (sign: string): string => `^\\${sign}{${markerSize}}[^\\n]*\\n`;
const conflict = new RegExp(`${marker("<")}(.*?)${marker("|")}(.*?)${marker("=")}(.*?)${marker(">")}`, "gms");

export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

const isBlank = (line: string | undefined): boolean => line?.trim() === "";
/** Knows the headings of Markdown, reStructuredText and AsciiDoc. */
const hasHeading = (lines: readonly string[]): boolean => lines.some((line) => /^(#+ |=+ |[-=~^]{3,}\s*$)/.test(line));

function indexOfRun(lines: readonly string[], run: readonly string[]): number {
  return lines.findIndex((_, start) => run.every((line, at) => line === lines[start + at]));
}

/** Joins what two sides added at one place. A heading that both begin with is kept once. */
function joinAdditions(ours: string[], theirs: string[]): string[] {
  let shared = 0;
  while (shared < ours.length && ours[shared] === theirs[shared]) shared++;
  const [head, own, other] = [ours.slice(0, shared), ours.slice(shared), theirs.slice(shared)];
  const entries = other.slice(0, other.findLastIndex((line) => !isBlank(line)) + 1);
  if (indexOfRun(own, entries) >= 0 || entries.length === 0) return ours;
  // Entries stay below the heading that they were written for, even if the other side has begun a section there.
  if (hasHeading(own) && !hasHeading(other)) return [...head, ...other, ...own];
  const continuesList = hasHeading(head) && !hasHeading(other) && isBlank(other.at(-1));
  while (continuesList && isBlank(own.at(-1))) own.pop();
  return [...head, ...own, ...other];
}

/** Settles one conflict, or returns null if their side did more there than add lines. */
function keepAdditions(ourText: string, baseText: string, theirText: string): string | null {
  const [ours, base, theirs] = [linesOf(ourText), linesOf(baseText), linesOf(theirText)];
  if (base.length === 0) return joinAdditions(ours, theirs).join("");
  const at = indexOfRun(theirs, base);
  // If a heading was changed or removed, nothing says where the new lines belong.
  if (at < 0 || hasHeading(base)) return null;
  const unlessPresent = (added: string[]): string[] => (indexOfRun(ours, added) >= 0 ? [] : added);
  return [...unlessPresent(theirs.slice(0, at)), ...ours, ...unlessPresent(theirs.slice(at + base.length))].join("");
}

/** Runs `git merge-file`, which reads only files. Its status is the number of conflicts up to 127, or 255 for binary. */
export function mergeFile(git: Git, sides: readonly Buffer[], flags: readonly string[]): Promise<Finished> {
  return inTemporaryFolder("merge", (folder) => {
    const files = sides.map((_, at) => join(folder, String(at)));
    for (const [at, file] of files.entries()) writeFileSync(file, sides[at] ?? "");
    return git.attempt(["merge-file", "--stdout", ...flags, ...files]);
  });
}

/** Merges three versions of a file. Returns null for a conflict, and for files that are not text. */
export async function mergeText(
  git: Git,
  sides: readonly [ours: Buffer, base: Buffer, theirs: Buffer],
  style: MergeStyle = "text",
): Promise<Buffer | null> {
  const flags = { text: [], union: ["--union"], additions: ["--diff3", `--marker-size=${markerSize}`] }[style];
  const merged = await mergeFile(git, sides, ["--quiet", ...flags]);
  if (merged.status === 128 || merged.status === 129) throw gitFailure(["merge-file"], merged);
  if (merged.status === 0) return merged.stdout;
  if (style !== "additions" || merged.status === 255) return null;
  let settled = 0;
  const text = merged.stdout.toString("latin1").replace(conflict, (whole, ours, base, theirs) => {
    const kept = keepAdditions(ours, base, theirs);
    if (kept !== null) settled++;
    return kept ?? whole;
  });
  return settled === merged.status && settled < 127 ? Buffer.from(text, "latin1") : null;
}
