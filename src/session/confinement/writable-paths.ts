import { ProfferError } from "../../base/errors.ts";
import { existing, isWithin, withHome } from "../../base/files.ts";
import { packageFile } from "../../base/installation.ts";
import { hiddenPaths } from "../../sandbox/hidden.ts";
import type { Context } from "../../settings/context.ts";

/** Returns the real paths of the `writable` setting. None may undo what the sandbox is for. */
export function writablePaths({ settings, folders, env }: Context, checkout: string): string[] {
  if (settings.writable.length === 0 || settings.readOnly) return [];
  const hidden = hiddenPaths(folders, env);
  const guarded: Array<[what: string, paths: string[]]> = [
    ["the checkout", [checkout]],
    ["proffer's own files", existing([folders.data, folders.config, packageFile()])],
    ["a place for credentials", hidden],
  ];
  return settings.writable.map((given) => {
    const refusal = (why: string, hint: string): ProfferError =>
      new ProfferError("usage", `The setting \`writable\` names ${given}, which ${why}.`, hint);
    const [path] = existing([withHome(given, folders.home)]);
    if (!path) throw refusal("does not exist", "Create it, or take it out of the setting.");
    for (const [what, paths] of guarded) {
      const shared = paths.find((one) => isWithin(one, path) || isWithin(path, one));
      if (shared) throw refusal(`overlaps with ${what} (${shared})`, "Name only the folder that the tool writes to.");
    }
    return path;
  });
}
