import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

/** Runs a bundle in dist/ with the V8 code cache beside it, and returns its exports. The build wraps it in a function. */
export function loadCachedBundle<Exports>(name: string): Exports {
  const filename = join(import.meta.dirname, name);
  // The bundle is ASCII, which is read fastest as Latin-1. V8 ignores a cache that another version of it made.
  const script = new Script(readFileSync(filename, "latin1"), {
    filename,
    cachedData: readFileSync(`${filename}.cache`),
  });
  const bundle = { exports: {} as Exports };
  script.runInThisContext()(bundle, bundle.exports, require, import.meta.dirname, filename);
  return bundle.exports;
}
