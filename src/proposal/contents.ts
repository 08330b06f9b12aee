import { readFileSync, statSync } from "node:fs";
import { readBlobs } from "../git/blobs.ts";
import type { Git } from "../git/git.ts";
import { type GitPath, onDisk } from "../git/paths.ts";
import type { Change, Entry } from "../git/trees.ts";
import type { Write } from "./apply-plan.ts";
import { blobId } from "./destination.ts";

const maxMergedBytes = 32 * 1024 * 1024;

/** The contents of files by their blob ids: those that were read from git, and those that git may not have yet. */
export class Contents {
  readonly #known = new Map<string, Buffer>();
  readonly #unstored = new Set<string>();

  constructor(readonly git: Git) {}

  /** Reads those that it does not have yet, all at once. One that is too large to hold comes as undefined. */
  async load(entries: readonly Entry[]): Promise<Array<Buffer | undefined>> {
    const missing = entries.flatMap(({ oid }) => (this.#known.has(oid) ? [] : oid));
    for (const [oid, blob] of await readBlobs(this.git, missing)) this.#known.set(oid, blob);
    return entries.map(({ oid }) => this.#known.get(oid));
  }

  /** Returns the id of the content, in the object format that `likeOid` has. */
  add(content: Buffer, likeOid: string): string {
    const oid = blobId(content, likeOid);
    if (!this.#known.has(oid)) this.#unstored.add(oid);
    this.#known.set(oid, content);
    return oid;
  }

  /** Takes in a file that was found to be `entry`. Returns false if it is too large, or has changed since. */
  addFile(root: string, path: GitPath, { oid }: Entry): boolean {
    if (this.#known.has(oid)) return true;
    const file = onDisk(root, path);
    return statSync(file).size <= maxMergedBytes && this.add(readFileSync(file), oid) === oid;
  }

  /** Returns the content of the entry if git may lack it. */
  unstored(entry: Entry | null): Buffer | undefined {
    return entry && this.#unstored.has(entry.oid) ? this.#known.get(entry.oid) : undefined;
  }

  /** Gives the change the content to write, if git may lack it. */
  writeOf({ path, before, after }: Change): Write {
    const merged = this.unstored(after);
    return { path, before, after, ...(merged && { merged }) };
  }
}
