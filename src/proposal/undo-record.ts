/**
 * What `undo` needs of an apply. A record is a commit with the touched files as apply left them, on a parent that has
 * them as it found them. Its ref is `refs/proffer/undo/<checkout>/<apply>-<batch>`, and its message is JSON.
 */

import { basename, dirname } from "node:path";
import { sha256 } from "../base/hash.ts";
import { parseJson } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import type { Repository } from "../git/repository.ts";
import { type Change, sideOf } from "../git/trees.ts";
import type { NewCommit } from "../git/write-commits.ts";
import type { Version } from "./ledger.ts";
import { commitsBelow } from "./refs.ts";

export interface UndoFacts {
  version: number;
  proposals: Version[];
  /** HEAD before the apply. */
  head: string | null;
  /** The values that the refs which record the apply had before it. */
  refs: Record<string, string | null>;
  /** The permissions of the files that it deleted, since git records only the exec bit. */
  permissions: Array<[path: string, mode: number]>;
}

export interface UndoRecord {
  ref: string;
  commit: string;
  /** The number of the apply in its checkout. A queue has a record for each batch, all with the same number. */
  number: number;
  /** Undefined if the record cannot be read. */
  facts?: UndoFacts;
}

const undoPrefix = "refs/proffer/undo/";
const appliesKept = 20;

/** The name depends on where the checkout is, so that a record which was fetched from elsewhere is never used. */
export const undoFolder = ({ gitDir }: Repository): string => `${undoPrefix}${sha256(gitDir).slice(0, 12)}/`;

const numberOf = (ref: string): number => Number.parseInt(basename(ref), 10);

/** Returns the name for each batch of the next apply. `refs` include those of the checkout's records. */
export function nextUndoRefs(repository: Repository, refs: Iterable<string>): (batch: number) => string {
  const folder = undoFolder(repository);
  const last = [...refs].reduce((most, ref) => (ref.startsWith(folder) ? Math.max(most, numberOf(ref)) : most), 0);
  return (batch) => `${folder}${last + 1}-${batch}`;
}

/** The two commits that hold the sides of `changes`. The second one also keeps `otherParents` from being pruned. */
export function commitsOfSides(changes: readonly Change[], message: string, otherParents?: string[]): NewCommit[] {
  return [
    { parent: null, edits: sideOf(changes, "before"), message: "The exact bytes before an apply\n" },
    { parent: "previous", otherParents, edits: changes.map(({ path, after }) => [path, after]), message },
  ];
}

/** Lists the records below `folder`, the oldest first. */
export async function undoRecords(git: Git, folder = undoPrefix): Promise<UndoRecord[]> {
  const records = (await commitsBelow(git, folder)).map(({ ref, commit, message }) => ({
    ...{ ref, commit, number: numberOf(ref) },
    facts: parseJson(message) as UndoFacts | undefined,
  }));
  return records.sort((one, other) => one.ref.localeCompare(other.ref, "en", { numeric: true }));
}

/**
 * Returns the records to delete with the runs that are gone. Earlier records of the same checkout are included, or
 * `undo` would skip an apply and take back one that the user does not expect. A checkout keeps at most 20 applies.
 */
export async function undoRefsOf(git: Git, isGone: (runId: string) => boolean): Promise<string[]> {
  const records = await undoRecords(git);
  const gone = records.filter(({ facts }) => facts?.proposals?.some(({ runId }) => isGone(runId)));
  const newest = new Map(records.map(({ ref, number }) => [dirname(ref), number]));
  const newestGone = new Map(gone.map(({ ref, number }) => [dirname(ref), number]));
  const limit = (folder: string): number =>
    Math.max(newestGone.get(folder) ?? 0, (newest.get(folder) ?? 0) - appliesKept);
  return records.flatMap(({ ref, number }) => (number <= limit(dirname(ref)) ? ref : []));
}
