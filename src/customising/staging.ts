import { existsSync, mkdirSync, mkdtempSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "../base/errors.ts";
import { namesIn, removeTree } from "../base/files.ts";
import { sha256 } from "../base/hash.ts";
import { mountIdOf } from "../base/mount.ts";
import { parseJsonFile } from "../settings/json-file.ts";
import { type Content, digestOf } from "../settings/trust.ts";

/** A folder with `extensions/` in it, as it was read. */
export interface ExtensionBundle {
  folder: string;
  content: Content;
  /** The `node_modules` folders that its imports may use, by their paths from the copy. */
  modules: Record<string, string>;
  /** The files to load, where they are not those in `extensions/`. */
  entries?: string[];
}

const entryPattern = /^extensions\/(?!node_modules\/)[^./][^/]*(\/index)?(?<!\.d)\.(m?[jt]s|cjs)$/;
/** A helper file for `import()`, which does not work in proffer's own bundle because that runs as a `vm.Script`. */
const importer = "import.cjs";

export function entriesOf(content: Content): string[] {
  return [...content.keys()].filter((path) => entryPattern.test(path));
}

async function withoutTypes(bytes: Buffer): Promise<string> {
  const { transform } = await import("sucrase");
  try {
    return transform(new TextDecoder().decode(bytes), { transforms: ["typescript"], disableESTransforms: true }).code;
  } catch (error) {
    // The error is thrown on import, so that only extensions that use this file fail.
    const line = Number(/\((\d+):\d+\)$/.exec(messageOf(error))?.[1] ?? 1);
    return `${"\n".repeat(line - 1)}throw new SyntaxError(${JSON.stringify(messageOf(error))});`;
  }
}

async function writeCopy({ folder, content, modules }: ExtensionBundle, to: string): Promise<void> {
  const write = (path: string, bytes: Buffer | string): void => {
    mkdirSync(dirname(join(to, path)), { recursive: true });
    writeFileSync(join(to, path), bytes, { mode: 0o700 });
  };
  for (const [path, bytes] of content) {
    if (!/(?<!\.d)\.m?ts$/.test(path) || path.includes("node_modules/")) {
      write(path, bytes);
      continue;
    }
    // Node uses the extension of the real path, so with these links both `./a.ts` and `./a.js` import the file.
    write(`${path}.mjs`, await withoutTypes(bytes));
    const names = [path, path.replace(/ts$/, "js")].filter((name) => name === path || !content.has(name));
    for (const name of names) symlinkSync(`${basename(path)}.mjs`, join(to, name));
  }
  const manifest = parseJsonFile(join(folder, "package.json"), content.get("package.json") ?? Buffer.alloc(0));
  write("package.json", JSON.stringify({ type: "module", ...manifest.values }));
  for (const [path, target] of Object.entries(modules)) symlinkSync(target, join(to, path));
  write(`../${importer}`, "module.exports = (url) => import(url);\n");
}

/** Copies the bundle if needed and returns the copy's folder. Earlier copies of the same bundle are removed. */
export async function stage(bundle: ExtensionBundle, data: string): Promise<string> {
  const short = (text: string): string => sha256(text).slice(0, 24);
  const copies = join(data, "extension-copies", short([bundle.folder, ...(bundle.entries ?? [])].join("\0")));
  mkdirSync(copies, { recursive: true, mode: 0o700 });
  // A copy is not synced, so one from before a reboot is not used.
  const name = short(JSON.stringify([1, digestOf(bundle.content), bundle.modules, mountIdOf(copies)]));
  const copy = join(copies, name, "copy");
  if (existsSync(copy)) return copy;
  const draft = mkdtempSync(join(copies, "."));
  try {
    await writeCopy(bundle, join(draft, "copy"));
    renameSync(draft, dirname(copy));
  } catch (error) {
    removeTree(draft);
    // Another run may have made the same copy meanwhile.
    if (!existsSync(copy)) throw error;
  }
  for (const other of namesIn(copies)) if (other !== name && !other.startsWith(".")) removeTree(join(copies, other));
  return copy;
}

export function importFrom(copy: string, path: string): Promise<{ default?: unknown }> {
  const file = join(copy, "..", importer);
  return createRequire(file)(file)(pathToFileURL(join(copy, path)).href);
}
