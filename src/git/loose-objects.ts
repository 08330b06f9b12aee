/** A power cut can leave a loose object as an empty file. Git then never writes that object again, and cannot read it. */
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { entryAt, namesIn } from "../base/files.ts";

/** Lists the ids of the loose objects in an object folder, without following a symlink below it. */
function looseObjectsIn(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => /^[0-9a-f]{2}$/.test(name) && entryAt(join(folder, name))?.isDirectory())
    .flatMap((prefix) => namesIn(join(folder, prefix)).map((rest) => prefix + rest))
    .filter((oid) => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(oid));
}

const looseFile = (folder: string, oid: string): string => join(folder, oid.slice(0, 2), oid.slice(2));

/** Removes those of the objects that are empty files, and returns whether there were any. */
export function removeEmptyObjects(folder: string, oids: readonly string[] = looseObjectsIn(folder)): boolean {
  const empty = oids.map((oid) => looseFile(folder, oid)).filter((file) => entryAt(file)?.size === 0);
  for (const file of empty) rmSync(file, { force: true });
  return empty.length > 0;
}

/** Reads the ids from a pack index of version 2, as gitformat-pack(5) describes it. */
export function objectsInPack(indexFile: string, idBytes: number): string[] {
  const index = readFileSync(indexFile);
  const start = 8 + 256 * 4;
  return Array.from({ length: index.readUInt32BE(start - 4) }, (_, at) =>
    index.toString("hex", start + at * idBytes, start + (at + 1) * idBytes),
  );
}
