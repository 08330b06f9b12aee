import { mkdirSync } from "node:fs";
import { ProfferError } from "../base/errors.ts";
import { removeTree } from "../base/files.ts";
import { hasFilter, withAttributes } from "../git/attributes.ts";
import { isOff } from "../git/config.ts";
import type { Git } from "../git/git.ts";
import { copyIndex, removeIndex, stageTree, updateIndex, writeTree } from "../git/index-file.ts";
import { type GitPath, isIgnoreFile, joinRecords } from "../git/paths.ts";
import { isPartialClone, type Repository } from "../git/repository.ts";
import { gitlinkMode, indexEntries, isRegular } from "../git/trees.ts";
import { withholdingIn } from "./hidden-files.ts";
import { normalGit, rawGit, stateOf } from "./private-git.ts";
import type { Slot } from "./slot.ts";
import type { Source } from "./source.ts";
import { otherFiles } from "./survey.ts";

async function refuseMissingBlobs({ git }: Repository, commit: string): Promise<void> {
  const objects = await git.text([
    "rev-list",
    "--objects",
    "--no-object-names",
    "--no-walk",
    "--missing=print",
    commit,
  ]);
  if (!/^\?/m.test(objects)) return;
  const hint = `Fetch them, for one with \`git archive ${commit} >/dev/null\`, then run proffer again.`;
  throw new ProfferError("usage", `This partial clone lacks files of the commit ${commit}.`, hint);
}

/** Lists the files that a checkout may convert: first those with a filter, then those that git converts itself. */
async function conversions(git: Git, { config }: Repository, files: GitPath[]): Promise<[GitPath[], GitPath[]]> {
  const autocrlf = config.get("core.autocrlf") ?? "false";
  const crlf = (!isOff(autocrlf) && autocrlf !== "input") || config.get("core.eol") === "crlf";
  const hasConversion = /^(eol=crlf$|ident=set$|working-tree-encoding=)/;
  const [filtered, attributed] = await withAttributes(git, files, [hasFilter, hasConversion], ["--cached"]);
  return [[...filtered], (crlf ? files : [...attributed]).filter((path) => !filtered.has(path))];
}

/** The files of `commit`, with the bytes that checking it out would give them. */
export async function fromCommit(repository: Repository, slot: Slot, at: GitPath, commit: string): Promise<Source> {
  if (isPartialClone(repository)) await refuseMissingBlobs(repository, commit);
  const [indexFile, folder] = [stateOf(slot, at, "baseline.index"), stateOf(slot, at, "converted")];
  removeIndex(indexFile);
  removeTree(folder);
  mkdirSync(folder);
  const git = normalGit(slot, at).over(folder, indexFile);
  await git.bytes(["read-tree", commit]);
  const hidden = withholdingIn(repository, slot, at);
  const all = [...(await indexEntries(git))];
  const entries = all.filter(([path]) => !hidden.has(path));
  const withheld = all.map(([path]) => path).filter(hidden.has);
  await updateIndex(git, ["--skip-worktree"], withheld);
  const links = entries.filter(([, { mode }]) => mode === gitlinkMode);
  const files = entries.filter(([, entry]) => isRegular(entry)).map(([path]) => path);
  const [filtered, converted] = await conversions(git, repository, files);
  const checkOut = ["checkout-index", `--prefix=${folder}/`, "-z", "--stdin"];
  if (converted.length > 0) await git.bytes(checkOut, joinRecords(converted));
  // Filters run in the user's checkout, so a filter script is the user's version and never the commit's.
  const asUser = repository.git.with({ GIT_INDEX_FILE: indexFile });
  if (filtered.length > 0) await asUser.bytes(checkOut, joinRecords(filtered));

  copyIndex(indexFile, stateOf(slot, at, "raw.index"));
  const rawTree = await stageTree(rawGit(slot).over(folder, stateOf(slot, at, "raw.index")), {
    add: [...filtered, ...converted],
    remove: [...links.map(([path]) => path), ...withheld],
  });
  removeTree(folder);
  mkdirSync(folder);
  const gitlinks = links.map(([path, { oid }]) => ({ path, commit: oid }));
  const { ignoredRules } = await otherFiles(repository.git, hidden);
  const leftOut = hidden.explain(withheld, true);
  const ignoreFiles = files.filter(isIgnoreFile);
  return { git, tree: await writeTree(git), rawTree, ignoreFiles, ignoredRules, gitlinks, leftOut };
}
