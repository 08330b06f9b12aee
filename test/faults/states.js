// Describes what is on a disk, so that a sweep does not do the same thing twice.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";

const digest = (lines) => createHash("sha1").update(lines.sort().join("\n")).digest("hex");

function entriesBelow(folder, below = "") {
  try {
    return fs.readdirSync(join(folder, below)).flatMap((last) => {
      const name = join(below, last);
      const stats = fs.lstatSync(join(folder, name), { throwIfNoEntry: false });
      return stats ? [{ name, stats }, ...(stats.isDirectory() ? entriesBelow(folder, name) : [])] : [];
    });
  } catch (error) {
    // A program that is still running has removed the folder.
    if (error.code === "ENOENT") return [];
    throw error;
  }
}

/** It changes with any write below `folder`, even that of a file which was removed again. */
export const stampOf = (folder) =>
  digest([
    String(fs.statSync(folder).ctimeMs),
    ...entriesBelow(folder).map(({ name, stats }) => `${name} ${stats.size} ${stats.ctimeMs}`),
  ]);

/** Ids, hashes and times differ from one run to the next. */
const withoutIds = (text) => text.replace(/\b[0-9a-z]{12,}\b|\b\d{4}-\d\d-\d\dT[\d:.]+Z|\d{4,}(\.\d+)?/g, "#");

/**
 * It is the same for two folders with the same names, modes and text, apart from ids and times. Of a binary file only
 * the size counts, and of a git object or pack only whether it is empty.
 */
export function shapeOf(folder) {
  const describe = ({ name, stats }) => {
    const isObject = /objects\/([0-9a-f]{2}(\/|$)|pack\/pack-)/.test(name);
    if (isObject) return stats.isFile() ? `${withoutIds(name.replace(/\/[0-9a-f]{2}\//, "/"))} ${stats.size > 0}` : [];
    const text = stats.isFile() ? fs.readFileSync(join(folder, name), "latin1") : "";
    return `${withoutIds(name)} ${stats.mode} ${text.includes("\0") ? stats.size : withoutIds(text)}`;
  };
  return digest(entriesBelow(folder).flatMap(describe));
}
