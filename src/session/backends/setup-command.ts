import { ProfferError } from "../../base/errors.ts";
import { exactLine, oneLine, someOf } from "../../base/text.ts";
import { indexPaths } from "../../git/index-file.ts";
import { ancestorsOf, type GitPath, showPath } from "../../git/paths.ts";
import { dependencyFolderOf } from "../../lending/conventions.ts";
import { exclude } from "../../lending/placing.ts";
import type { ToolProcess } from "../../tools/tool-process.ts";
import { markFiles, restoreFiles } from "../../workspace/mark.ts";
import { worktreeGit } from "../../workspace/private-git.ts";
import type { Baseline } from "../../workspace/record.ts";
import type { Slot } from "../../workspace/slot.ts";

/**
 * Runs the `setup` command, confined. What it writes is not the agent's change: new files stay and are treated as
 * ignored, and the others are put back as they were, earlier work included. Returns the paths that it had to exclude.
 */
export async function runSetup(
  command: string,
  { tools, slot, baseline }: { tools: ToolProcess; slot: Slot; baseline: Baseline },
  {
    signal,
    notify,
    conflicts,
  }: { signal: AbortSignal; notify(message: string): void; conflicts?: { hasMarkers: boolean } },
): Promise<GitPath[]> {
  const mark = await markFiles(slot, baseline);
  const { exitCode, text } = await tools.shell(command, { number: 0, signal });
  await tools.stop();
  signal.throwIfAborted();
  if (exitCode !== 0 && conflicts?.hasMarkers) {
    notify(`The setup command failed, perhaps because of the conflict markers. The run goes on: ${oneLine(text, 300)}`);
  } else if (exitCode !== 0) {
    const hint = "Fix the command, or remove `setup` from the settings. It runs in the sandbox, at the root.";
    throw new ProfferError("failed", `The setup command failed: ${exactLine(command, 200)}\n${text.trimEnd()}`, hint);
  }
  const tracked = await indexPaths(worktreeGit(slot));
  const files = [...tracked, ...mark.changes.map(({ path }) => path)];
  const taken = new Set([...files, ...files.flatMap(ancestorsOf)]);
  const submodules = baseline.submodules.map(({ path }) => path);
  const made: GitPath[] = [];
  const altered = await restoreFiles(slot, baseline, mark, (added) => {
    const spared = added.filter((path) => !taken.has(path));
    // A dependency folder that is wholly new stands for its files, so that what tests add to it stays out too.
    const standIns = spared.map((path) => {
      const folder = dependencyFolderOf(slot.tree, path);
      return folder && !taken.has(folder) ? folder : path;
    });
    const paths = [...new Set(standIns)];
    exclude(slot, paths, submodules);
    for (const path of paths) made.push(path);
    return spared;
  });
  if (altered.length > 0) {
    notify(`The setup command changed files of yours, which were put back: ${someOf(altered.map(showPath))}`);
  }
  return made;
}
