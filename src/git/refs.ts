import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { entryAt } from "../base/files.ts";
import { type Git, GitInterrupted } from "./git.ts";

/** These flags make git's writes survive a power cut. */
export const durable = ["-c", "core.fsync=committed,reference", "-c", "core.fsyncMethod=batch"];

/** Null deletes the ref. */
export type RefUpdates = ReadonlyMap<string, string | null>;

/** A git that is alive holds a ref's lock for much less than this. */
const staleLockMs = 1000;

/**
 * Removes what a killed git or a power cut has left of proffer's own `refs`: locks, and refs that are empty files. It
 * returns whether there was any. `killedSince` is the start of our own git, if that was killed while deleting refs.
 */
async function removeLeftovers(git: Git, refs: readonly string[], killedSince?: number): Promise<boolean> {
  const folder = await git.text(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
  const own = refs.filter((ref) => ref.startsWith("refs/proffer/")).map((ref) => join(folder, ref));
  // Deleting a ref also locks the packed refs, which would block the user's git. File times lag a little.
  const isOurs = (file: string): boolean =>
    (entryAt(file)?.mtimeMs ?? 0) >= (killedSince ?? Number.POSITIVE_INFINITY) - 20;
  const shared = ["packed-refs.new", "packed-refs.lock"].map((name) => join(folder, name)).filter(isOurs);
  const stampOf = (file: string): number | undefined => entryAt(file)?.ctimeMs;
  const suspects = [
    ...own.filter((file) => entryAt(file)?.size === 0),
    ...own.map((file) => `${file}.lock`),
    ...shared,
  ];
  const stamps = new Map(suspects.filter(stampOf).map((file) => [file, stampOf(file)]));
  if (stamps.size > 0) await sleep(staleLockMs);
  for (const [file, stamp] of stamps) if (stampOf(file) === stamp) rmSync(file, { force: true });
  return stamps.size > 0;
}

/** Changes all the refs or none, and leaves no lock behind. */
export async function updateRefs(git: Git, updates: RefUpdates, flags: readonly string[] = durable): Promise<void> {
  if (updates.size === 0) return;
  const commands = [...updates].map(([ref, oid]) => (oid ? `update ${ref}\0${oid}\0\0` : `delete ${ref}\0\0`));
  for (let isFirst = true; ; isFirst = false) {
    const startedAt = Date.now();
    try {
      await git.bytes([...flags, "update-ref", "--no-deref", "-z", "--stdin"], commands.join(""));
      return;
    } catch (error) {
      const killedSince =
        error instanceof GitInterrupted && [...updates.values()].includes(null) ? startedAt : undefined;
      const wasBlocked = await removeLeftovers(git, [...updates.keys()], killedSince).catch(() => false);
      if (!wasBlocked || !isFirst) throw error;
    }
  }
}

/** Maps each ref that is one of `prefixes`, or is below one, to its object. */
export async function readRefs(git: Git, prefixes: readonly string[]): Promise<Map<string, string>> {
  const listing = await git.text(["for-each-ref", "--format=%(refname) %(objectname)", ...prefixes]);
  return new Map([...listing.matchAll(/^([^ \n]+) (\w+)$/gm)].map(([, ref = "", oid = ""]) => [ref, oid]));
}
