import { join } from "node:path";
import { messageOf, ProfferError } from "../base/errors.ts";
import { entryAt } from "../base/files.ts";
import { type GitPath, liesBelow, onDisk, showPath, textOf, top } from "../git/paths.ts";
import { openRepository, type Repository } from "../git/repository.ts";
import { isRealFolder } from "./folders.ts";
import type { Baseline } from "./record.ts";

/** Opens the submodule at `path`. Returns null if the user has not checked it out. */
export async function openSubmodule(parent: Repository, path: GitPath): Promise<Repository | null> {
  if (!isRealFolder(parent.root, path) || !entryAt(onDisk(parent.root, `${path}/.git`))) return null;
  const root = join(parent.root, textOf(path));
  try {
    const submodule = await openRepository(root, parent.git.env);
    if (submodule.root !== root) throw new Error("its .git is not a repository");
    if (submodule.objectFormat !== parent.objectFormat) throw new Error("it has another object format");
    return submodule.head ? submodule : null;
  } catch (cause) {
    const hint = "Check that `git status` works in it, or remove it with `git submodule deinit`.";
    throw new ProfferError("usage", `Cannot use the submodule ${showPath(path)}: ${messageOf(cause)}`, hint, { cause });
  }
}

/** The innermost submodule that `path` lies in, or else `top`. */
export function ownerOf({ submodules }: Baseline, path: GitPath): GitPath {
  return submodules.reduce(
    (owner, { path: at }) => (at.length > owner.length && liesBelow(path, at) ? at : owner),
    top,
  );
}
