import { lstatSync, readdirSync } from "node:fs";
import { type Env, runProgram } from "../base/programs.ts";
import { type GitPath, joinRecords, onDisk } from "../git/paths.ts";

/**
 * NUL-terminated records of `STAMP ./PATH`, with each folder before its content. A folder's stamp is `d` and its mode.
 * Other stamps are the type (`f`, `l`), the inode and the ctime, which every change updates and no command can set.
 */
export type Listing = Buffer;

const findAll = String.raw`find "$@" -type d -printf 'd%m %p\0' -o -printf '%y%i:%C@ %p\0'`;

/** Produces the same records where GNU find is missing. This is several times slower. */
function walk(folder: string, path: string): string[] {
  const file = onDisk(folder, path);
  const records: string[] = [];
  try {
    const stats = lstatSync(file);
    const type = stats.isFile() ? "f" : stats.isSymbolicLink() ? "l" : "p";
    if (!stats.isDirectory()) return [`${type}${stats.ino}:${stats.ctimeMs} ./${path}`];
    records.push(`d${(stats.mode & 0o7777).toString(8)} ./${path}`);
    return records.concat(readdirSync(file, "latin1").flatMap((name) => walk(folder, `${path}/${name}`)));
  } catch {
    return records;
  }
}

/** Lists `paths` and all below them. What is missing or cannot be read is left out. */
export async function list(folder: string, paths: readonly GitPath[], env: Env): Promise<Listing> {
  if (process.platform !== "linux") return joinRecords(paths.flatMap((path) => walk(folder, path)));
  const { stdout, stderr } = await runProgram("xargs", ["-0", "sh", "-c", findAll, "sh"], {
    env: { PATH: env.PATH, LC_ALL: "C" },
    cwd: folder,
    input: joinRecords(paths.map((path) => `./${path}`)),
  });
  // BusyBox's find lacks -printf.
  return stderr.includes("-printf") ? joinRecords(paths.flatMap((path) => walk(folder, path))) : stdout;
}

export const pathOf = (record: string): GitPath => record.slice(record.indexOf(" ") + 3) as GitPath;

const blockBytes = 2048;

/** The record that starts at `from`, with its NUL; empty at the end. */
function recordAt(listing: Listing, from: number): string {
  return listing.toString("latin1", from, listing.indexOf(0, from) + 1);
}

/**
 * Returns the records that only `before` has and those that only `now` has. Listings are mostly equal and in the same
 * order, so it walks both together and skips equal blocks. Decoding every record would take as long as listing them.
 */
export function differences(before: Listing, now: Listing): { lost: string[]; gained: string[] } {
  const [lost, gained] = [new Set<string>(), new Set<string>()];
  for (let [b, n] = [0, 0]; b < before.length || n < now.length; ) {
    const block = before.subarray(b, before.lastIndexOf(0, b + blockBytes) + 1);
    const alike = block.length > 0 && block.equals(now.subarray(n, n + block.length));
    const [old, fresh] = alike ? ["", ""] : [recordAt(before, b), recordAt(now, n)];
    if (alike) [b, n] = [b + block.length, n + block.length];
    else if (gained.delete(old)) b += old.length;
    else if (lost.delete(fresh)) n += fresh.length;
    else {
      if (old && old !== fresh) lost.add(old);
      if (fresh && old !== fresh) gained.add(fresh);
      [b, n] = [b + old.length, n + fresh.length];
    }
  }
  const records = (set: Set<string>): string[] => [...set].map((record) => record.slice(0, -1));
  return { lost: records(lost), gained: records(gained) };
}
