import { sizesOf } from "../git/blobs.ts";
import { asLines, type Git, unlessInterrupted } from "../git/git.ts";
import { type Change, changesOfEach, gitlinkMode, sideOf } from "../git/trees.ts";
import { rawCommitOf } from "./message.ts";

const plain = [
  "-c",
  "core.quotePath=false",
  "diff-tree",
  "-r",
  "-M",
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
  "--ignore-submodules=none",
];

export interface Size {
  files: number;
  added: number;
  removed: number;
}

/** Picks the `raw` commit if the proposal's own moves a gitlink or was emptied by git's conversions. */
export function commitToShow(commit: string, stored: readonly Change[], raw: string | null | undefined): string {
  const showsAll = stored.length > 0 && !stored.some(({ before }) => before?.mode === gitlinkMode);
  return showsAll ? commit : (raw ?? commit);
}

/** Reads the last line of a stat, which git never translates. */
function sizeIn(total: string): Size {
  const amount = (unit: string): number => Number(new RegExp(`(\\d+) ${unit}`).exec(total)?.[1] ?? 0);
  return { files: amount("file"), added: amount("insertion"), removed: amount("deletion") };
}

/**
 * Reads `commit`, or its exact bytes if that fails. A partial clone lacks the old content of a path outside its sparse
 * checkout, so git cannot compare a file that the agent created there. The exact bytes show it as a new file.
 */
function orExactBytes<T>(git: Git, commit: string, read: (commit: string) => Promise<T>): Promise<T> {
  return read(commit).catch(async (error) => {
    const raw = unlessInterrupted(error) ?? rawCommitOf(await git.text(["cat-file", "commit", commit]));
    return raw ? read(raw) : Promise.reject(error);
  });
}

export async function statOf(git: Git, commit: string): Promise<{ stat: string; size: Size }> {
  const stat = await orExactBytes(git, commit, (one) => git.text([...plain, "--no-commit-id", "--stat=100,,200", one]));
  return { stat, size: sizeIn(stat.slice(stat.lastIndexOf("\n") + 1)) };
}

export async function sizeOfEach(git: Git, commits: readonly string[]): Promise<Map<string, Size>> {
  const stats = await git.text([...plain, "--shortstat", "--stdin"], asLines(commits));
  return new Map([...stats.matchAll(/^(\w+)\n( .*)/gm)].map(([, commit = "", total = ""]) => [commit, sizeIn(total)]));
}

export async function sizeBetween(git: Git, from: string, to: string): Promise<Size> {
  return sizeIn(await git.text([...plain, "--shortstat", from, to]));
}

async function patchWithin(git: Git, args: readonly string[], limit: number): Promise<Buffer | null> {
  const { status, stdout, stderr } = await git.attempt([...plain, "-p", ...args], { outputLimit: limit });
  if (stdout.length > limit) return null;
  if (status !== 0) throw new Error(`git diff-tree failed: ${stderr}`);
  return stdout;
}

/** Returns a patch of two trees for a person to read, or null if it is over `limit` bytes. */
export function patchBetween(git: Git, from: string, to: string, limit: number): Promise<Buffer | null> {
  return patchWithin(git, [from, to], limit);
}

async function largestFileIn(git: Git, commit: string): Promise<number> {
  const changes = (await changesOfEach(git, [commit])).values().next().value ?? [];
  const oids = [...sideOf(changes, "before"), ...sideOf(changes, "after")].map(([, { oid }]) => oid);
  return [...(await sizesOf(git, oids)).values()].reduce((most, size) => Math.max(most, size), 0);
}

/**
 * Returns the proposal as a patch for `git apply`, or null if the patch or a binary file is over `limit` bytes. If the
 * commit would show only a gitlink or nothing at all, it returns the patch of the exact bytes.
 */
export function patchOf(git: Git, commit: string, limit = Number.POSITIVE_INFINITY): Promise<Buffer | null> {
  return orExactBytes(git, commit, (one) => readPatch(git, one, limit));
}

async function readPatch(git: Git, commit: string, limit: number): Promise<Buffer | null> {
  const diff = (...flags: string[]) => patchWithin(git, ["--no-commit-id", ...flags, commit], limit);
  let patch = await diff();
  // Git compresses a binary file whole before it prints a byte of it, so the limit would come minutes too late.
  if (patch?.includes("\nBinary files ")) {
    patch = (await largestFileIn(git, commit)) > limit ? null : await diff("--binary");
  }
  if (!patch) return null;
  if (patch.length > 0 && !patch.includes("\n-Subproject commit ")) return patch;
  const raw = rawCommitOf(await git.text(["cat-file", "commit", commit]));
  return raw ? readPatch(git, raw, limit) : patch;
}
