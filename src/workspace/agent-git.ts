import { appendFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { bytesOf, writeWithFolders } from "../base/files.ts";
import { formatConfig, pick } from "../git/config.ts";
import { copyIndex } from "../git/index-file.ts";
import { textOf, top } from "../git/paths.ts";
import { isPartialClone, type Repository } from "../git/repository.ts";
import { withoutDiffs } from "../permissions/paths.ts";
import { deniedIn } from "./denied-files.ts";
import { stateOf, writeGitDir } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import type { Part } from "./snapshot.ts";

/** The file that replaces the user's global git config inside the run. */
export const agentGitConfig = (slot: Slot): string => slot.path("gitconfig");

export function writeAgentConfig(slot: Slot, { config }: Repository): void {
  writeFileSync(
    agentGitConfig(slot),
    formatConfig({
      "user.name": "proffer",
      "user.email": "proffer@localhost",
      "gc.auto": "0",
      "maintenance.auto": "false",
      ...pick(config, ["init.defaultbranch", "http.sslcainfo", "http.sslcapath"]),
    }),
  );
}

/**
 * Creates a `.git` in the worktree, with the baseline as HEAD. The agent may break it, since the host never uses it.
 */
export async function writeAgentGit(slot: Slot, { at, repository, commit, tree, rawTree }: Part): Promise<void> {
  const gitDir = join(slot.tree, textOf(at), ".git");
  const write = (name: string, content: string | Buffer): void => writeWithFolders(join(gitDir, name), content);
  // Without the filters, every filtered file would show as modified. Here they run confined, and may fail.
  const filters = [...repository.config.keys()].filter((name) => /^filter\..*\.(clean|smudge|process)$/.test(name));
  writeGitDir(gitDir, repository, "normal", {
    ...pick(repository.config, filters),
    "submodule.active": ".",
    // Without a promisor, git refuses to commit while the blobs outside a sparse cone are missing.
    "remote.origin.promisor": isPartialClone(repository) ? "true" : undefined,
  });
  // A command such as `git log -p` must not show a denied file by accident.
  const masks = withoutDiffs(deniedIn(slot, "read").rules, repository.root);
  if (masks) appendFileSync(join(gitDir, "info", "attributes"), masks);
  const branch = `refs/heads/proffer-${basename(slot.folder)}`;
  write("HEAD", `ref: ${branch}\n`);
  write(branch, `${commit}\n`);
  // The first folder already refers to the others, but Git LFS looks only beside the folders that are listed here.
  write("objects/info/alternates", `${slot.path("objects")}\n${bytesOf(slot.path("objects", "info", "alternates"))}`);
  // The worktree's index has the files' stat data, so the first `git status` does not have to read them all.
  const index = at === top && tree === rawTree ? slot.path("tree.index") : stateOf(slot, at, "baseline.index");
  copyIndex(index, join(gitDir, "index"));
  // Branches and tags are copied for `git diff main` and for builds that take their version from `git describe`.
  const refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"];
  write("packed-refs", await repository.git.bytes(refs));
}
