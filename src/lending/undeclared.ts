/**
 * Finds the packages that a run has and the user will not get: those that the user lacks, that no manifest or lock file
 * names, and that no other package needs. Only JavaScript and Python let a project load such a package.
 */
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { attempt, entryAt, namesIn } from "../base/files.ts";
import { parseJson } from "../base/text.ts";
import { type GitPath, textOf, toGitPath } from "../git/paths.ts";
import { hasRealParents } from "../workspace/folders.ts";
import { worktreeGit } from "../workspace/private-git.ts";
import type { Slot } from "../workspace/slot.ts";
import { ignoredOrInstalled } from "./choose.ts";
import { javascript, python } from "./conventions.ts";

/** A `node_modules`, or a Python prefix such as a virtualenv. */
export interface Environment {
  /** How its path is shown. */
  label: string;
  /** Where the run's copy lies on the host. */
  own: string;
  users: string;
}

interface Package {
  name: string;
  /** Its path in the environment. */
  path: string;
}

interface Ecosystem {
  declaredIn: RegExp;
  /** The part of a manifest or lock file that names packages, with the names spelled as `packagesIn` spells them. */
  namesIn(text: string, path: string): string;
  packagesIn(folder: string): Package[];
  /** The names that the package at `folder` depends on, given the normalised text of the project's manifests. */
  needs(folder: string, declared: string): string[];
}

const maxFileBytes = 64 * 1024 * 1024;

/** The run may have put a link, a FIFO or a closed folder anywhere. */
const textAt = (file: string): string =>
  attempt(() => {
    const stats = entryAt(file);
    return stats?.isFile() && stats.size <= maxFileBytes ? readFileSync(file, "utf8") : "";
  }) ?? "";
const namesAt = (...path: string[]): string[] => attempt(() => namesIn(join(...path))) ?? [];

const nodePackages: Ecosystem = {
  declaredIn: javascript.declaredIn,
  namesIn(text, path) {
    if (basename(path) !== "package.json") return text;
    const fields = Object.entries(Object(parseJson(text.trim())));
    return fields
      .flatMap(([name, value]) =>
        name === "name" ? value : /dependencies$/i.test(name) ? Object.keys(Object(value)) : [],
      )
      .join(" ");
  },
  packagesIn: (folder) =>
    namesAt(folder)
      .filter((name) => !name.startsWith("."))
      .flatMap((name) => (name.startsWith("@") ? namesAt(folder, name).map((one) => `${name}/${one}`) : name))
      .map((name) => ({ name, path: name })),
  needs(folder) {
    const nested = nodePackages.packagesIn(join(folder, "node_modules")).map(({ path }) => join("node_modules", path));
    return ["", ...nested].flatMap((path) => {
      const manifest = Object(parseJson(textAt(join(folder, path, "package.json"))));
      return Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies, ...manifest.peerDependencies });
    });
  },
};

const pythonName = (text: string): string => text.toLowerCase().replace(/(?<=\w)[-_.]+(?=\w)/g, "_");
/** Every new virtualenv has these packages. */
const seeded = ["pip", "setuptools", "wheel"];

const pythonPackages: Ecosystem = {
  declaredIn: python.declaredIn,
  // A tool's own table, such as [tool.pytest], does not install it.
  namesIn: (text) => pythonName(text.replace(/^\s*(#.*|\[+tool\..*)/gm, "")),
  packagesIn: (folder) =>
    namesAt(folder, "lib")
      .map((version) => join("lib", version, "site-packages"))
      .flatMap((site) => namesAt(folder, site).map((entry) => join(site, entry)))
      .filter((path) => path.endsWith(".dist-info"))
      .map((path) => ({ name: pythonName(basename(path).split("-")[0] ?? ""), path }))
      .filter(({ name }) => !seeded.includes(name)),
  needs(folder, declared) {
    const asked = [...declared.matchAll(/\w\[([^\]]*)\]/g)].flatMap(([, list = ""]) => list.match(/\w+/g) ?? []);
    return [...pythonName(textAt(join(folder, "METADATA"))).matchAll(/^requires_dist: *(\w+)(.*)/gm)].flatMap(
      ([, name = "", rest = ""]) => {
        const extra = /extra *== *["'](\w+)/.exec(rest)?.[1];
        return !extra || asked.includes(extra) ? name : [];
      },
    );
  },
};

const ecosystemOf = ({ label }: Environment): Ecosystem =>
  basename(label) === "node_modules" ? nodePackages : pythonPackages;

/** Lists the packages that the run has and the user lacks. `beyond` are the environments outside the worktree. */
export async function addedPackages(slot: Slot, checkout: string, beyond: readonly Environment[]) {
  const inTree = (await ignoredOrInstalled(worktreeGit(slot)))
    .filter((path) => hasRealParents(slot.tree, path))
    .map(textOf)
    .map((label): Environment => ({ label, own: join(slot.tree, label), users: join(checkout, label) }));
  return [...inTree, ...beyond].flatMap((environment) => {
    const { packagesIn } = ecosystemOf(environment);
    const own = packagesIn(environment.own);
    const users = new Set(own.length > 0 ? packagesIn(environment.users).map(({ name }) => name) : []);
    return own
      .filter(({ name }) => !users.has(name))
      .map(({ name, path }) => ({ environment, name, shown: toGitPath(join(environment.label, path)) }));
  });
}

export type AddedPackage = Awaited<ReturnType<typeof addedPackages>>[number];

/** Returns the paths of the added packages that nothing among the deliverable files accounts for. */
export async function undeclaredAmong(
  added: readonly AddedPackage[],
  slot: Slot,
  delivered: readonly GitPath[],
): Promise<GitPath[]> {
  if (added.length === 0) return [];
  const files = [...new Set([...(await worktreeGit(slot).records(["ls-files", "-z"])), ...delivered])];
  return [...new Set(added.map(({ environment }) => environment))].flatMap((environment) => {
    const { declaredIn, packagesIn, needs, ...ecosystem } = ecosystemOf(environment);
    const manifests = files.filter((path) => declaredIn.test(path) && hasRealParents(slot.tree, path));
    const declared = manifests.map((path) => ecosystem.namesIn(textAt(join(slot.tree, textOf(path))), path)).join("\n");
    const named = new Set(declared.match(/(@[\w.-]+\/)?[\w.-]+/g));
    const unnamed = added.filter((one) => one.environment === environment && !named.has(one.name));
    if (unnamed.length === 0) return [];
    const { own } = environment;
    const needed = new Set(packagesIn(own).flatMap(({ path }) => needs(join(own, path), declared)));
    return unnamed.filter(({ name }) => !needed.has(name)).map(({ shown }) => shown);
  });
}
