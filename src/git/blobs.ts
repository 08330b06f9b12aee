import type { Git } from "./git.ts";
import { asLines } from "./git.ts";

/** One batch holds at most this many bytes in memory. */
const batchBytes = 32 * 1024 * 1024;

/** Tells binary content from text in the way that git does. */
export const isBinary = (content: Buffer): boolean => content.subarray(0, 8000).includes(0);

/** Returns the size of each object that the repository has. */
export async function sizesOf(git: Git, oids: readonly string[]): Promise<Map<string, number>> {
  if (oids.length === 0) return new Map();
  const answers = await git.text(["cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"], asLines(oids));
  return new Map([...answers.matchAll(/^(\w+) (\d+)$/gm)].map(([, oid = "", size]) => [oid, Number(size)]));
}

/**
 * Pairs each item with its blob, in order, using one git process for many. A blob that is too large to hold comes as
 * null: stream it with `cat-file blob`.
 */
export async function* withBlobs<T>(
  git: Git,
  items: readonly T[],
  oidOf: (item: T) => string,
): AsyncGenerator<[T, Buffer | null]> {
  const sizes = await sizesOf(git, items.map(oidOf));
  const sizeOf = (item: T): number => {
    const size = sizes.get(oidOf(item));
    if (size === undefined) throw new Error(`the repository lacks the object ${oidOf(item)}`);
    return size;
  };
  for (let start = 0, end = 0; start < items.length; start = end) {
    for (let total = 0; end < items.length; end++) {
      total += sizeOf(items[end] as T);
      if (total > batchBytes) break;
    }
    if (end === start) {
      yield [items[end++] as T, null];
      continue;
    }
    const batch = items.slice(start, end);
    const output = await git.bytes(["cat-file", "--buffer", "--batch=%(objecttype)"], asLines(batch.map(oidOf)));
    let at = 0;
    for (const item of batch) {
      if (output.toString("latin1", at, at + 5) !== "blob\n") throw new Error(`${oidOf(item)} is not a blob`);
      yield [item, output.subarray(at + 5, at + 5 + sizeOf(item))];
      at += sizeOf(item) + 6;
    }
  }
}

/** Reads blobs by id. Those that are too large to hold are left out. */
export async function readBlobs(git: Git, oids: readonly string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  for await (const [oid, blob] of withBlobs(git, [...new Set(oids)], (one) => one)) if (blob) blobs.set(oid, blob);
  return blobs;
}
