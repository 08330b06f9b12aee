import { readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { together } from "../base/concurrency.ts";
import { ProfferError } from "../base/errors.ts";
import { entryAt, ifPresent, isWithin } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { ancestorsOf, type GitPath, joinPaths } from "../git/paths.ts";
import type { Repository } from "../git/repository.ts";
import { gitlinkMode } from "../git/trees.ts";
import { openSubmodule } from "../workspace/submodules.ts";
import { outermost } from "./outermost.ts";

const includeFile = ".worktreeinclude";
const maxIncludeBytes = 64 * 1024;
const python =
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock|[^/]*requirements[^/]*(\/[^/]+)?\.(txt|in))$/;
/** Maps each dependency folder to the manifests and lock files that determine its content. */
const dependencyFolders = new Map([
  [
    "node_modules",
    /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|(yarn|bun)\.lockb?)$/,
  ],
  [".venv", python],
  ["venv", python],
  ["vendor", /(^|\/)(go\.(mod|sum)|composer\.(json|lock)|Gemfile(\.lock)?|Cargo\.(toml|lock))$/],
]);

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
async function matching(git: Git, rules: string): Promise<GitPath[]> {
  const listed = await git.records(["ls-files", "-z", "--others", "--ignored", "--directory", rules]);
  const paths = new Set(listed.map((path) => path.replace(/\/$/, "") as GitPath));
  const parents = new Set([...paths].flatMap(ancestorsOf));
  return outermost([...paths].filter((path) => !parents.has(path) || paths.has(`${path}/.gitignore` as GitPath)));
}

function within(paths: readonly GitPath[], folders: readonly GitPath[]): GitPath[] {
  const all = new Set(folders);
  return paths.filter((path) => [...ancestorsOf(path), path].some((one) => all.has(one)));
}

/** Returns the outermost dependency folder, such as `node_modules`, that contains `path`. */
export function dependencyFolderOf(path: GitPath): GitPath | undefined {
  return ancestorsOf(path).find((folder) => dependencyFolders.has(basename(folder)));
}

/** Drops the paths in dependency folders whose manifest or lock file is among the `changed` files. */
export function withoutReinstalled(paths: readonly GitPath[], changed: readonly GitPath[]): GitPath[] {
  const stale = [...dependencyFolders].filter(([, manifest]) => changed.some((path) => manifest.test(path)));
  const names = new Set(stale.map(([name]) => name));
  return paths.filter((path) => !names.has(basename(dependencyFolderOf(path) ?? "")));
}

/** Whether `path` is a dependency folder, or is directly inside a partly tracked one, as `vendor/bundle` is. */
function isDependency(path: GitPath): boolean {
  const name = basename(path);
  return dependencyFolders.has(name) || (dependencyFolders.has(basename(dirname(path))) && !name.startsWith(".env"));
}

async function chooseOwn(git: Git, rulesFile: string): Promise<GitPath[]> {
  const patterns = includePatterns(git.cwd);
  if (patterns.length > 0) writeFileSync(rulesFile, `${patterns.join("\n")}\n`);
  const [ignored, wanted] = await together([
    matching(git, "--exclude-standard"),
    patterns.length > 0 ? matching(git, `--exclude-from=${rulesFile}`) : [],
  ]);
  return outermost([...ignored.filter(isDependency), ...within(wanted, ignored), ...within(ignored, wanted)]).sort();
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
}

/** Chooses the ignored paths of the checkout and its submodules that a run gets. `rulesFile` is a scratch file. */
export async function chooseLent(repository: Repository, rulesFile: string): Promise<LentPaths> {
  const [paths, gitlinks] = await together([chooseOwn(repository.git, rulesFile), submodulePaths(repository)]);
  const chosen: LentPaths = { paths, submodules: [] };
  for (const at of gitlinks) {
    const submodule = await openSubmodule(repository, at);
    if (!submodule) continue;
    const inner = await chooseLent(submodule, rulesFile);
    chosen.paths.push(...inner.paths.map((path) => joinPaths(at, path)));
    chosen.submodules.push(at, ...inner.submodules.map((path) => joinPaths(at, path)));
  }
  return chosen;
}
