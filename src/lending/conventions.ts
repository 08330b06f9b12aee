/** What each ecosystem installs into a project, and the files that declare it. */

import { basename, dirname } from "node:path";
import { attempt, entryAt } from "../base/files.ts";
import { ancestorsOf, type GitPath, joinPaths, onDisk } from "../git/paths.ts";
import { virtualenvMarker } from "../workspace/installed.ts";

interface Convention {
  /** Folders of installed packages, at any depth. */
  folders: string[];
  /** If the folders' names are common ones, this file must be beside them. */
  beside?: string;
  /** Matches the manifests and lock files that determine what is installed. */
  declaredIn: RegExp;
  /** Matches the other files that the installer writes and that a build needs. */
  files?: RegExp;
  /** The command that installs what they declare, if the ecosystem has just one and a build does not run it. */
  install?: string;
}

/** Matches a path that ends with one of the names, which are regular expressions in which a dot stands for itself. */
const named = (...names: string[]): RegExp => new RegExp(`(^|/)(${names.join("|").replaceAll(".", "\\.")})$`);

export const javascript: Convention = {
  folders: ["node_modules", ".yarn"],
  declaredIn: named("package(-lock)?.json", "npm-shrinkwrap.json", "pnpm-(lock|workspace).yaml", "(yarn|bun).lockb?"),
  files: named(".pnp.(c?js|loader.mjs|data.json)", "package-lock.json", "pnpm-lock.yaml", "(yarn|bun).lockb?"),
};

export const python: Convention = {
  folders: [".venv", "venv", "__pypackages__"],
  declaredIn: named(
    ...["pyproject.toml", "setup.(py|cfg)", "Pipfile(.lock)?", "(uv|poetry|pdm).lock"],
    "[^/]*requirements[^/]*(/[^/]+)?.(txt|in)",
  ),
  files: named("[^/]+.egg-info", "(uv|poetry|pdm|Pipfile).lock"),
};

export const conventions: readonly Convention[] = [
  javascript,
  python,
  {
    folders: ["vendor", ".bundle"],
    declaredIn: named("Gemfile(.lock)?", "[^/]+.gemspec"),
    files: named("Gemfile.lock"),
    install: "bundle install",
  },
  {
    folders: ["vendor"],
    declaredIn: named("composer.(json|lock)"),
    files: named("composer.lock"),
    install: "composer install",
  },
  { folders: ["vendor"], declaredIn: named("go.(mod|sum)"), files: named("go.work(.sum)?") },
  { folders: ["vendor"], declaredIn: named("Cargo.(toml|lock)"), files: named("Cargo.lock") },
  { folders: ["Pods"], declaredIn: named("Podfile(.lock)?"), files: named("Podfile.lock"), install: "pod install" },
  { folders: ["Carthage"], declaredIn: named("Cartfile(.resolved)?") },
  // The rest of `.terraform` is the backend's state, which holds its credentials.
  {
    folders: [".terraform/providers", ".terraform/modules"],
    declaredIn: named("[^/]+.tf", ".terraform.lock.hcl"),
    files: named(".terraform.lock.hcl"),
  },
  { folders: ["deps"], beside: "mix.exs", declaredIn: named("mix.(exs|lock)"), install: "mix deps.get" },
  {
    folders: [],
    declaredIn: named("pubspec.(yaml|lock)"),
    files: named(".dart_tool/package_(config|graph).json", "pubspec.lock"),
    install: "dart pub get",
  },
  { folders: ["bower_components"], declaredIn: named("bower.json") },
  { folders: ["renv/library"], declaredIn: named("renv.lock") },
  { folders: ["lua_modules"], declaredIn: named("[^/]+.rockspec") },
  { folders: ["local"], beside: "cpanfile", declaredIn: named("cpanfile(.snapshot)?") },
  { folders: ["charts"], beside: "Chart.yaml", declaredIn: named("Chart.(yaml|lock)") },
];

/** Files that choose or start a toolchain. */
const toolchainFiles = named(
  ...[".(python|ruby|node|java)-version", ".tool-versions", ".nvmrc"],
  ...["gradle/wrapper/gradle-wrapper.jar", ".mvn/wrapper/maven-wrapper.jar"],
);

/** The parts that are lent of a folder that is ignored as a whole. */
const lentParts = new Map([
  [".terraform", ["providers", "modules"]],
  [".dart_tool", ["package_config.json", "package_graph.json"]],
]);

const has = (root: string, path: string): boolean => attempt(() => entryAt(onDisk(root, path))) !== undefined;

/** The conventions under which `folder` holds installed packages. A virtualenv may have any name. */
function conventionsOfFolder(root: string, folder: GitPath): Convention[] {
  const fitting = conventions.filter(
    ({ folders, beside }) =>
      folders.some((name) => folder === name || folder.endsWith(`/${name}`)) &&
      (!beside || has(root, `${dirname(folder)}/${beside}`)),
  );
  return fitting.length === 0 && has(root, `${folder}/${virtualenvMarker}`) ? [python] : fitting;
}

/** Returns the outermost folder of installed packages, such as `node_modules`, that contains `path`. */
export function dependencyFolderOf(root: string, path: GitPath): GitPath | undefined {
  return ancestorsOf(path).find((folder) => conventionsOfFolder(root, folder).length > 0);
}

/** Whether a convention names `path` itself: a folder of packages, an installer's file or a toolchain's. */
export function isConventional(root: string, path: GitPath): boolean {
  const isFile = toolchainFiles.test(path) || conventions.some(({ files }) => files?.test(path));
  return isFile || conventionsOfFolder(root, path).length > 0;
}

/** Returns what to lend of an ignored path. A child of a partly tracked package folder, like `vendor/bundle`, is lent. */
export function lentOf(root: string, path: GitPath): GitPath[] {
  const name = basename(path);
  const parts = lentParts.get(name);
  if (parts) {
    const isFolder = entryAt(onDisk(root, path))?.isDirectory();
    return isFolder ? parts.map((part) => joinPaths(path, part)).filter((part) => has(root, part)) : [];
  }
  if (name === "__pycache__") return [];
  const parent = dirname(path) as GitPath;
  const isInside = (): boolean =>
    parent !== "." && !name.startsWith(".env") && conventionsOfFolder(root, parent).length > 0;
  return isConventional(root, path) || isInside() ? [path] : [];
}

/** Whether `path` is a manifest or a lock file. */
export const declaresPackages = (path: GitPath): boolean => conventions.some(({ declaredIn }) => declaredIn.test(path));

/** Drops the installed paths for which a manifest or lock file is among the `changed` files. */
export function withoutReinstalled(root: string, paths: readonly GitPath[], changed: readonly GitPath[]): GitPath[] {
  const stale = conventions.filter(({ declaredIn }) => changed.some((path) => declaredIn.test(path)));
  if (stale.length === 0) return [...paths];
  return paths.filter((path) => {
    const folder = dependencyFolderOf(root, path);
    if (folder) return !conventionsOfFolder(root, folder).some((one) => stale.includes(one));
    return !stale.some(({ files }) => [...ancestorsOf(path), path].some((one) => files?.test(one)));
  });
}
