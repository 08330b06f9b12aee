/** Finds skills, templates, agents, extensions and themes. The project overrides the user, who overrides packages. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn } from "../base/files.ts";
import { type Boundary, orNotice, realPathWithin } from "../settings/bounded-files.ts";
import type { Folders } from "../settings/folders.ts";
import { hasProjectFolder, projectFolder } from "../settings/trust.ts";
import { installedPackages } from "./installed.ts";

/** A folder, and the one that its links must stay in. */
export interface Place {
  folder: string;
  boundary: Boundary;
}

/** A folder that may hold `skills/`, `prompts/`, `agents/`, `extensions/` and `themes/`. */
export interface CustomisationSource extends Place {
  kind: "project" | "user" | "package";
}

export function ownSources(folders: Folders): CustomisationSource[] {
  const packages = installedPackages(folders).map(({ folder }): CustomisationSource => {
    return { kind: "package", folder, boundary: folder };
  });
  return [{ kind: "user", folder: folders.config, boundary: undefined }, ...packages];
}

/** `root` is the user's checkout, never a worktree: what an agent writes must not reach the host. */
export function projectSource(root: string, folders: Folders): CustomisationSource[] {
  return hasProjectFolder(root, folders)
    ? [{ kind: "project", folder: join(root, projectFolder), boundary: root }]
    : [];
}

/** The paths in a folder, without hidden ones. */
export function pathsIn(folder: string, boundary: Boundary, notices: string[]): string[] {
  if (!existsSync(folder)) return [];
  const names =
    orNotice(notices, () => (boundary === undefined || realPathWithin(folder, boundary) ? namesIn(folder) : [])) ?? [];
  return names.filter((name) => !name.startsWith(".")).map((name) => join(folder, name));
}

/** Keeps the first item with each name, and sorts the result by name. */
export function byName<T extends { name: string }>(items: readonly T[]): Map<string, T> {
  const firsts = new Map(items.toReversed().map((item) => [item.name, item]));
  return new Map([...firsts].sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** The path of each `themes/NAME.json` of the settings folder and the packages, by its name. */
export function themeFiles(folders: Folders): Map<string, string> {
  const paths = ownSources(folders).flatMap(({ folder, boundary }) => pathsIn(join(folder, "themes"), boundary, []));
  const themes = paths.filter((path) => path.endsWith(".json"));
  return new Map(themes.toReversed().map((path) => [basename(path, ".json"), path]));
}
