/** Recognises the virtualenvs and `node_modules` that no rule ignores. They are lent to a run, and not snapshotted. */
import { readdirSync } from "node:fs";
import { basename, dirname } from "node:path";
import { entryAt } from "../base/files.ts";
import type { Git } from "../git/git.ts";
import { indexPaths } from "../git/index-file.ts";
import { ancestorsOf, type GitPath, liesBelow, onDisk } from "../git/paths.ts";

export const virtualenvMarker = "pyvenv.cfg";
export const installedReason = "installed packages that no rule ignores; they are lent instead";

const installerFiles = ["../package.json", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".bin"];
const virtualenvEntry =
  /^(bin|lib(64)?|include|share|etc|man|pyvenv\.cfg|CACHEDIR\.TAG|\.(gitignore|lock|DS_Store|Python))$/;

/** A `node_modules` that was written by hand, as a fixture is, and a virtualenv with other files in it do not count. */
export function looksInstalled(root: string, folder: GitPath): boolean {
  try {
    if (basename(folder) !== "node_modules") {
      return readdirSync(onDisk(root, folder)).every((name) => virtualenvEntry.test(name));
    }
    return installerFiles.some((name) => entryAt(onDisk(root, `${folder}/${name}`)));
  } catch {
    return false;
  }
}

/** Returns the folders of installed packages that hold some of the `untracked` files, and nothing that is tracked. */
export async function installedAround(git: Git, untracked: readonly GitPath[]): Promise<GitPath[]> {
  const candidates = new Set<GitPath>();
  for (const path of untracked) {
    const modules = /^(.*?\/)??node_modules(?=\/)/s.exec(path)?.[0];
    if (modules) candidates.add(modules as GitPath);
    else if (path.endsWith(`/${virtualenvMarker}`)) candidates.add(dirname(path) as GitPath);
  }
  const found = new Set([...candidates].filter((folder) => looksInstalled(git.cwd, folder)));
  const tracked = found.size > 0 ? await indexPaths(git) : [];
  return [...found].filter(
    (folder) => !ancestorsOf(folder).some((one) => found.has(one)) && !tracked.some((path) => liesBelow(path, folder)),
  );
}
