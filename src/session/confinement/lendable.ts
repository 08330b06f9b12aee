import { readdirSync } from "node:fs";
import { entryAt } from "../../base/files.ts";
import { type GitPath, joinPaths, liesBelow, onDisk } from "../../git/paths.ts";
import { isAmong } from "../../workspace/hidden-files.ts";

/** Takes the hidden paths out of those to be lent. A folder that holds one is lent entry by entry. */
export function withoutHidden(
  checkout: string,
  paths: readonly GitPath[],
  hidden: readonly GitPath[],
): { lent: GitPath[]; withheld: GitPath[] } {
  const withheld: GitPath[] = [];
  const lendable = (path: GitPath): GitPath[] => {
    if (isAmong(hidden, path)) {
      withheld.push(path);
      return [];
    }
    const place = onDisk(checkout, path);
    if (!hidden.some((one) => liesBelow(one, path)) || !entryAt(place)?.isDirectory()) return [path];
    return readdirSync(place, "latin1").flatMap((name) => lendable(joinPaths(path, name)));
  };
  return { lent: paths.flatMap(lendable), withheld };
}
