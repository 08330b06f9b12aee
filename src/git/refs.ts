import type { Git } from "./git.ts";

/** These flags make git's writes survive a power cut. */
export const durable = ["-c", "core.fsync=committed,reference", "-c", "core.fsyncMethod=batch"];

/** Null deletes the ref. */
export type RefUpdates = ReadonlyMap<string, string | null>;

/** Changes all the refs or none. */
export async function updateRefs(git: Git, updates: RefUpdates): Promise<void> {
  if (updates.size === 0) return;
  const commands = [...updates].map(([ref, oid]) => (oid ? `update ${ref}\0${oid}\0\0` : `delete ${ref}\0\0`));
  await git.bytes([...durable, "update-ref", "--no-deref", "-z", "--stdin"], commands.join(""));
}

/** Maps each ref that is one of `prefixes`, or is below one, to its object. */
export async function readRefs(git: Git, prefixes: readonly string[]): Promise<Map<string, string>> {
  const listing = await git.text(["for-each-ref", "--format=%(refname) %(objectname)", ...prefixes]);
  return new Map([...listing.matchAll(/^([^ \n]+) (\w+)$/gm)].map(([, ref = "", oid = ""]) => [ref, oid]));
}
