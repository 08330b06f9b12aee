import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { entryAt } from "../base/files.ts";
import { type GitPath, joinPaths, onDisk } from "../git/paths.ts";
import { hasRealParents } from "../workspace/folders.ts";

/** Bundler stores a login under the name of its host, with `__` for each dot. A URL may also have one in it. */
const login = /^BUNDLE_(?!(BUILD|LOCAL|PATH|MIRROR)__)[^\s]*(__|:\/\/)|:\/\/[^/\s]*@/;

/** Bundler's settings say where the gems are, so they are lent. This takes the logins out of the copies in `files`. */
export function removeBundlerLogins(files: string, lent: readonly GitPath[]): void {
  for (const path of lent) {
    const config = /(^|\/)\.bundle$/.test(path) ? joinPaths(path, "config") : path;
    if (!/(^|\/)\.bundle\/config$/.test(config) || !hasRealParents(files, config)) continue;
    const file = onDisk(files, config);
    if (!entryAt(file)?.isFile()) continue;
    // A long value goes on in indented lines.
    const entries = readFileSync(file, "latin1").split(/^(?=\S)/m);
    const kept = entries.filter((entry) => !login.test(entry));
    if (kept.length === entries.length) continue;
    rmSync(file);
    writeFileSync(file, kept.join(""), "latin1");
  }
}
