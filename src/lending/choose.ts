import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { entryAt, ifPresent, isWithin } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { ignoredAmong } from "../git/index-file.ts";
import { ancestorsOf, type GitPath, joinPaths } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { gitlinkMode } from "../git/trees.ts";
import { installedAround, looksInstalled, virtualenvMarker } from "../workspace/installed.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { lentOf } from "./conventions.ts";
import { outermost } from "./outermost.ts";

const includeFile = ".worktreeinclude";
const maxIncludeBytes = 64 * 1024;

function badInclude(fault: string): ProfferError {
  const hint = "List ignored files of this repository in it, as patterns like those of .gitignore. Or pass --no-lend.";
  return new ProfferError("usage", `${includeFile} ${fault}.`, hint);
}

function includePatterns(root: string): string[] {
  if (!entryAt(join(root, includeFile))) return [];
  const file = ifPresent(() => realpathSync.native(join(root, includeFile)));
  if (!file || !isWithin(file, root)) throw badInclude("is a link to something outside the repository");
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > maxIncludeBytes) throw badInclude("is not a text file of at most 64 KB");
  const lines = readFileSync(file, "utf8")
    .split("\n")
    .map((line) => line.trim());
  const outside = lines.findIndex((line) => !line.startsWith("#") && /^!?(~|\.\.|.*\/\.\.)(\/|$)/.test(line));
  if (outside >= 0) {
    throw badInclude(`points outside the repository in line ${outside + 1}: ${oneLine(lines[outside] ?? "", 200)}`);
  }
  // A pattern that starts with "./" matches nothing in git, but people write it, so it is turned into "/".
  return lines.filter((line) => line && !line.startsWith("#")).map((line) => line.replace(/^(!?)\.\//, "$1/"));
}

/**
 * Lists the outermost untracked paths that the rules match. Git also lists a folder whose entries all match. Such a
 * folder is dropped, since new files may belong in it, unless it has its own `.gitignore` as a virtualenv does.
 */
async function matching(git: Git, rules: readonly string[]): Promise<GitPath[]> {
  const listed = await git.records(["ls-files", "-z", "--others", "--ignored", "--directory", ...rules]);
  const paths = new Set(listed.map((path) => path.replace(/\/$/, "") as GitPath));
  const parents = new Set([...paths].flatMap(ancestorsOf));
  return outermost([...paths].filter((path) => !parents.has(path) || paths.has(`${path}/.gitignore` as GitPath)));
}

function within(paths: readonly GitPath[], folders: readonly GitPath[]): GitPath[] {
  const all = new Set(folders);
  return paths.filter((path) => [...ancestorsOf(path), path].some((one) => all.has(one)));
}

/**
 * Lists the ignored paths, and the folders of installed packages that no rule ignores. To find both in one walk, git
 * is given two more rules, and whatever only those rules match is sorted out afterwards.
 */
export async function ignoredOrInstalled(git: Git): Promise<GitPath[]> {
  const listed = await matching(git, [
    "--exclude-standard",
    "--exclude=node_modules/",
    `--exclude=${virtualenvMarker}`,
  ]);
  const isDoubtful = (path: GitPath): boolean =>
    basename(path) === "node_modules"
      ? !looksInstalled(git.cwd, path)
      : basename(path) === virtualenvMarker || `/${path}`.includes("/node_modules/");
  const doubtful = new Set(listed.filter(isDoubtful));
  if (doubtful.size === 0) return listed;
  const ignored = await ignoredAmong(git, [...doubtful]);
  const installed = await installedAround(
    git,
    [...doubtful].filter((path) => !ignored.has(path)),
  );
  return outermost([...listed.filter((path) => !doubtful.has(path) || ignored.has(path)), ...installed]);
}

async function chooseOwn(git: Git): Promise<Omit<LentPaths, "submodules">> {
  const patterns = includePatterns(git.cwd);
  const rules = patterns.map((pattern) => `--exclude=${pattern}`);
  const [ignored, wanted] = await together([ignoredOrInstalled(git), rules.length > 0 ? matching(git, rules) : []]);
  const conventional = ignored.flatMap((path) => lentOf(git.cwd, path));
  const paths = outermost([...conventional, ...within(wanted, ignored), ...within(ignored, wanted)]).sort();
  const touched = new Set([...paths, ...paths.flatMap(ancestorsOf)]);
  return { paths, absent: ignored.filter((path) => !touched.has(path)) };
}

async function submodulePaths({ git, root }: Repository): Promise<GitPath[]> {
  if (!entryAt(join(root, ".gitmodules"))) return [];
  const entries = await git.records(["ls-files", "-z", "--stage"]);
  return entries.filter((line) => line.startsWith(gitlinkMode)).map((line) => line.replace(/^.*?\t/, "") as GitPath);
}

/** The paths that are lent to a run, relative to the top of the checkout. */
export interface LentPaths {
  paths: GitPath[];
  submodules: GitPath[];
  /** The ignored paths of which nothing is lent. */
  absent?: GitPath[];
}

/** Chooses the ignored paths of the checkout and its submodules that a run gets. */
export async function chooseLent(repository: Repository): Promise<LentPaths> {
  const [own, gitlinks] = await together([chooseOwn(repository.git), submodulePaths(repository)]);
  const chosen: LentPaths = { ...own, submodules: [] };
  for (const at of gitlinks) {
    const submodule = await openSubmodule(repository, at);
    if (!submodule) continue;
    const inner = await chooseLent(submodule);
    chosen.paths.push(...inner.paths.map((path) => joinPaths(at, path)));
    chosen.absent = chosen.absent?.concat(inner.absent?.map((path) => joinPaths(at, path)) ?? []);
    chosen.submodules.push(at, ...inner.submodules.map((path) => joinPaths(at, path)));
  }
  return chosen;
}
