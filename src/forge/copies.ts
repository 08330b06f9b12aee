/** Finds uncommitted work that the agent has copied or moved, and that would be published with its change. */
import { bytesOf } from "../base/files.ts";
import { readBlobs, sizesOf, withBlobs } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import type { GitPath } from "../git/paths.ts";
import { type Change, type Entry, gitlinkMode } from "../git/trees.ts";
import type { LentFile } from "./lent.ts";

/** A match of fewer characters than this can happen by chance. */
const minMatchLength = 12;
/** A lent folder may hold gigabytes of build output, so a larger file is only looked for as a whole. */
const maxLentBytes = 1024 * 1024;

type Written = Change & { after: Entry };
const isWritten = (change: Change): change is Written => change.after !== null && change.after.mode !== gitlinkMode;
const linesOf = (blob?: Buffer | null): string[] =>
  (blob?.toString("latin1").split("\n") ?? []).map((line) => line.trim());
const lengthOf = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + line.length, 0);

/** Yields the lines that each change adds to its file. */
async function* newLines(git: Git, changes: readonly Written[]): AsyncGenerator<[Written, string[]]> {
  const oids = changes.flatMap(({ before }) => (before && before.mode !== gitlinkMode ? before.oid : []));
  const earlier = await readBlobs(git, oids);
  for await (const [change, blob] of withBlobs(git, changes, ({ after }) => after.oid)) {
    const known = new Set(linesOf(earlier.get(change.before?.oid ?? "")));
    yield [change, [...new Set(linesOf(blob))].filter((line) => line && !known.has(line))];
  }
}

/** Whether each line occurs in `commit`, as an import that both the user and the agent have added is likely to. */
async function allCommitted(git: Git, commit: string, lines: readonly string[]): Promise<boolean> {
  for (const line of lines) {
    const input = Buffer.from(line, "latin1");
    if (lines.length > 20 || (await git.lookUp(["grep", "-qF", "-f", "-", commit], input)) === null) return false;
  }
  return true;
}

/**
 * Pairs each uncommitted or lent file with an outgoing file that has the same content, or most of the lines that the
 * user has added to it. Both lists of changes are relative to `commit`.
 */
export async function findCopies(
  git: Git,
  commit: string,
  uncommitted: readonly Change[],
  lent: readonly LentFile[],
  outgoing: readonly Change[],
): Promise<Array<[from: GitPath, to: GitPath]>> {
  const [own, theirs] = [uncommitted.filter(isWritten), outgoing.filter(isWritten)];
  if (own.length + lent.length === 0 || theirs.length === 0) return [];
  const byLine = new Map<string, GitPath>();
  for await (const [{ path }, lines] of newLines(git, theirs)) for (const line of lines) byLine.set(line, path);
  const byBlob = new Map(theirs.map(({ path, after }) => [after.oid, path]));
  byBlob.delete(await git.text(["hash-object", "--stdin"], ""));

  const copies: Array<[GitPath, GitPath]> = [];
  const lookFor = async (path: GitPath, oid: string, lines: readonly string[]): Promise<void> => {
    const taken = lines.filter((line) => byLine.has(line));
    const most = lengthOf(taken) >= Math.max(minMatchLength, lengthOf(lines) / 2);
    const to = byBlob.get(oid) ?? (most && !(await allCommitted(git, commit, taken)) && byLine.get(taken[0] ?? ""));
    if (to) copies.push([path, to]);
  };
  for await (const [{ path, before, after }, lines] of newLines(git, own))
    await lookFor(path, after.oid === before?.oid ? "" : after.oid, lines);
  const sizes = new Set((await sizesOf(git, [...byBlob.keys()])).values());
  for (const { path, file, size } of lent) {
    // There is no -w, because an ignored file must not go into the repository.
    const oid = sizes.has(size) ? await git.text(["hash-object", "--stdin"], bytesOf(file)) : "";
    await lookFor(path, oid, size <= maxLentBytes ? [...new Set(linesOf(bytesOf(file)))].filter(Boolean) : []);
  }
  return copies;
}
