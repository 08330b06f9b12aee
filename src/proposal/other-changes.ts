import { join } from "node:path";
import { exitCodes, messageOf, ProfferError } from "../base/errors.ts";
import { inTemporaryFolder } from "../base/temporary-folder.ts";
import { indexPaths, updateIndex } from "../git/index-file.ts";
import { type GitPath, joinPaths, liesBelow, showPath, textOf, top } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { surveyCheckout, throughIndexCopy } from "../workspace/survey.ts";
import { temporaryName } from "./apply-plan.ts";
import type { StoredProposal } from "./stored.ts";

/** Refuses to write into a submodule that is not checked out, where the files would belong to no repository. */
function refuseWritesBelow(submodule: GitPath, { changes }: StoredProposal): void {
  if (!changes.some(({ path, after }) => after && liesBelow(path, submodule))) return;
  const message = `Nothing was applied: the submodule ${showPath(submodule)} is not checked out.`;
  throw new ProfferError("refused", message, "Run `git submodule update --init --recursive`, then try again.");
}

/** Lists the files that the proposal does not touch and that differ from its baseline, in submodules too. */
export async function otherChanges(checkout: Repository, proposal: StoredProposal): Promise<GitPath[]> {
  const touched = new Set(proposal.changes.map(({ path }) => path));

  async function compare(folder: string, repository: Repository, at: GitPath, baseline: string): Promise<GitPath[]> {
    const isOther = (path: GitPath): boolean => !touched.has(joinPaths(at, path)) && !temporaryName.test(path);
    const git = throughIndexCopy(repository, join(folder, "index")).setting("lfs.storage", join(folder, "lfs"));
    const { staging, submodules } = await surveyCheckout(repository, git, indexPaths(git));
    await updateIndex(git, ["--force-remove"], staging.remove);
    await updateIndex(git, ["--add", "--remove", "--replace", "--info-only"], staging.add.filter(isOther));
    const paths = await git.records([
      "diff-index",
      "--cached",
      "--name-only",
      "-z",
      "--ignore-submodules=all",
      baseline,
    ]);
    let others = paths.filter(isOther).map((path) => joinPaths(at, path));
    for (const path of submodules) {
      const submodule = await openSubmodule(repository, path);
      const inner = joinPaths(at, path);
      if (!submodule) {
        refuseWritesBelow(inner, proposal);
        continue;
      }
      const commit = await git.lookUp(["rev-parse", "-q", "--verify", `${baseline}:${textOf(path)}`]);
      const known = commit !== null && (await submodule.git.lookUp(["cat-file", "-e", commit])) !== null;
      others = others.concat(known ? await compare(folder, submodule, inner, commit) : [inner]);
    }
    return others;
  }

  try {
    return await inTemporaryFolder("apply", (folder) => compare(folder, checkout, top, proposal.baseline));
  } catch (cause) {
    if (cause instanceof ProfferError && cause.exitCode === exitCodes.refused) throw cause;
    const hint = "Check that `git status` works here, then try again.";
    throw new ProfferError("refused", `Nothing was applied: ${messageOf(cause)}`, hint, { cause });
  }
}
