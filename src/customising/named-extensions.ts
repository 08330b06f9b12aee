/** The extensions that `-e FILE` names. Each runs from a copy of itself and of the files that it imports by a path. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { ProfferError } from "../base/errors.ts";
import { ifPresent, isWithin } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { badFile, bytesWithin } from "../settings/bounded-files.ts";
import type { ExtensionBundle } from "./staging.ts";

const script = /\.(m?[jt]s|cjs)$/;
const relativeImport = /\b(?:from|import|require|URL)\s*\(?\s*["'`](\.\.?\/[^"'`\n]+)["'`]/g;
const maxFiles = 2000;
const maxFileBytes = 32 * 1024 * 1024;

const isFile = (path: string): boolean => ifPresent(() => statSync(path))?.isFile() ?? false;

function entryFileOf(typed: string, cwd: string): string {
  const path = resolve(cwd, typed);
  const indexes = ["ts", "js", "mts", "mjs", "cjs"].map((ending) => join(path, `index.${ending}`));
  const entry = [path, ...indexes].find(isFile);
  if (entry && script.test(entry)) return realpathSync.native(entry);
  const problem = existsSync(path) ? "is not JavaScript or TypeScript" : "does not exist";
  const hint = "Give -e a .js or .ts file, or a folder with an index.js or index.ts.";
  throw new ProfferError("usage", `The extension ${oneLine(path, 300)} ${problem}.`, hint);
}

function bundleAround(entry: string): ExtensionBundle {
  const files = new Map<string, Buffer>();
  const paths = new Set([entry]);
  for (const path of paths) {
    if (paths.size > maxFiles) throw badFile(entry, `it imports over ${maxFiles} files`);
    const bytes = bytesWithin(path, undefined, maxFileBytes) ?? Buffer.alloc(0);
    files.set(path, bytes);
    for (const [, name = ""] of script.test(path) ? bytes.toString().matchAll(relativeImport) : []) {
      const named = resolve(dirname(path), name);
      const found = [named, named.replace(/js$/, "ts"), `${named}.js`].find(isFile);
      if (found) paths.add(found);
    }
  }
  let folder = dirname(entry);
  while (folder !== "/" && ![...paths].every((path) => isWithin(path, folder))) folder = dirname(folder);
  const modules: ExtensionBundle["modules"] = {};
  for (let above = dirname(entry); above !== "/"; above = dirname(above)) {
    const target = join(above, "node_modules");
    // The nearest one above the copied files is linked beside the copy.
    if (existsSync(target)) modules[isWithin(above, folder) ? relative(folder, target) : "../node_modules"] ??= target;
  }
  const content = new Map([...files].map(([path, bytes]) => [relative(folder, path), bytes]));
  return { folder, content, modules, entries: [relative(folder, entry)] };
}

/** Throws if a file is missing, since the user may rely on that extension to veto calls. */
export function namedBundles(files: readonly string[], cwd: string): ExtensionBundle[] {
  return [...new Set(files.map((file) => entryFileOf(file, cwd)))].map(bundleAround);
}
