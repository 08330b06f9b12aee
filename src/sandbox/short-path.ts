import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { entriesIn } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";

/** A socket's path has 103 bytes on macOS, and Python's multiprocessing adds 32 to TMPDIR. */
const maxBytes = 103 - 32;

/**
 * Returns a name for a run's temporary folder that has no space and leaves room for a socket: its own, or else a link in
 * the private folder that `prepareLinks` gives. Links whose runs are over are removed on the way.
 */
export function shortPathTo(scratch: string, prepareLinks: () => string): string {
  if (Buffer.byteLength(scratch) <= maxBytes && !/\s/.test(scratch)) return scratch;
  try {
    const links = prepareLinks();
    const link = join(links, sha256(scratch).slice(0, 12));
    for (const old of entriesIn(links)) if (!existsSync(old)) rmSync(old, { force: true });
    if (!existsSync(link)) symlinkSync(scratch, link);
    return link;
  } catch {
    // Most commands work with the long name too.
    return scratch;
  }
}
