import { oneLine, someOf } from "../base/text.ts";
import { type GitPath, showPath } from "../git/paths.ts";

const maxNames = 20;
const maxNameLength = 80;
/** What editors, agents and test runners leave behind, and no build needs. */
const litter =
  /(^|\/)(__pycache__|\.(\w+_cache|cache|DS_Store|idea|vscode|claude|proffer|coverage|nyc_output|eslintcache)|coverage|htmlcov)$|\.(log|py[co]|o|class|sw[op]|orig|bak|tsbuildinfo)$|~$/;

/** Tells the model which of the user's ignored paths it does not have. Those nearest to the root are named. */
export function absentNote(paths: readonly GitPath[]): string | undefined {
  const names = paths
    .filter((path) => !litter.test(path))
    .map((path) => ({ path, depth: path.split("/").length }))
    .sort((one, other) => one.depth - other.depth)
    .map(({ path }) => oneLine(showPath(path), maxNameLength));
  if (names.length === 0) return undefined;
  const advice = "If you need one and cannot build it, tell the user to list it in .worktreeinclude.";
  return `Ignored files of the user's that your copy lacks: ${someOf(names, maxNames)}. ${advice}`;
}
