/**
 * Installers write the checkout's path into what they install. If the worktree has another path, tests would load the
 * user's code instead of the agent's, and pass whatever the agent broke. This module rewrites those paths.
 */
import { readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { bytesOf, entryAt, isWithin, namesIn } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { onDisk, toGitPath } from "../git/paths.ts";
import { type Listing, pathOf } from "./listing.ts";

/** A folder, and the one that takes its place in the run. */
export type Move = readonly [from: string, to: string];

/** Matches scripts, Python's editable installs, and the files where pnpm records its store and project paths. */
export const mayContainPaths =
  /\/(\.bin|bin)\/[^/]+$|\.(pth|egg-link)$|\/(__editable__|_editable_)[^/]*\.py$|\/(direct_url\.json|\.bundle\/config|pyvenv\.cfg|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$/;
export const yarnMap = /\/\.pnp\.(c?js|data\.json)$/;
const maxScriptBytes = 512 * 1024;

/** Replaces whole paths only: neither `/a/app2` nor `/b/a/app` is `/a/app`. */
export function replacer(moves: readonly Move[]): (text: string) => string {
  const targets = new Map(moves);
  const choices = [...targets.keys()]
    .sort((one, other) => other.length - one.length)
    .map((from) => from.replace(/[^\w/]/g, "\\$&"));
  const pattern = new RegExp(String.raw`(?<![\w.~-])(${choices.join("|")})(?=[/\s"':;,)\]]|$)`, "g");
  return (text) => text.replace(pattern, (from) => targets.get(from) ?? from);
}

/** Wraps a shebang that has a space, where the kernel would cut it. The wrapper is valid as both shell and Python. */
function withWorkingShebang(script: string, worktree: string): string {
  if (!/\s/.test(worktree) || !script.startsWith(`#!${worktree}/`)) return script;
  return script.replace(/^#!(.*\/(?:python|pypy)[\d.]*)$/m, `#!/bin/sh\n'''exec' "$1" "$0" "$@"\n' '''`);
}

/**
 * Yarn names each package by a relative path, which for its global cache leads out of the checkout. A package with peers
 * has a virtual path, in which a number says how many folders to go up from the one that holds `__virtual__`.
 */
function withYarnLocations(text: string, [from, to]: Move, checkout: string): string {
  return text.replace(/(?<="packageLocation": ")[^"]*/g, (location) => {
    const [, base = ".", name, up = "0", rest = location] =
      /^(.*?)\/__virtual__\/([^/]+)\/(\d+)\/(.*)/.exec(location) ?? [];
    const target = resolve(from, base, "../".repeat(Number(up)), rest);
    if (isWithin(target, checkout)) return location;
    const way = `${relative(resolve(to, base), target)}/`;
    if (!name) return way;
    const down = way.replace(/^(\.\.\/)*/, "");
    return `${base}/__virtual__/${name}/${(way.length - down.length) / 3}/${down}`;
  });
}

/** Rewrites the links and scripts among the lent files, which lie in `tree`. `moves` must not be empty. */
export function repoint(listing: Listing, tree: string, checkout: string, moves: readonly Move[]): void {
  const replace = replacer(moves.map(([from, to]) => [toGitPath(from), toGitPath(to)]));
  const [oldRoot, newRoot] = [toGitPath(checkout), replace(toGitPath(checkout))];
  const moved = oldRoot !== newRoot;
  for (const record of listing.toString("latin1").split("\0")) {
    const isLink = record.startsWith("l");
    if (!(isLink ? moved : record.startsWith("f") && (mayContainPaths.test(record) || yarnMap.test(record)))) continue;
    const path = pathOf(record);
    const file = onDisk(tree, path);
    const entry = entryAt(file);
    if (isLink && entry?.isSymbolicLink()) {
      const target = readlinkSync(file, "latin1");
      const meant = resolve(oldRoot, dirname(path), target);
      const inside = isWithin(meant, oldRoot);
      // A relative link that leaves the checkout, for example to a sibling project, must keep its target.
      const better = inside ? join(newRoot, relative(oldRoot, meant)) : meant;
      if (resolve(newRoot, dirname(path), target) === better) continue;
      rmSync(file);
      symlinkSync(Buffer.from(better, "latin1"), file);
    } else if (entry?.isFile() && (entry.size <= maxScriptBytes || yarnMap.test(record))) {
      const text = readFileSync(file, "latin1");
      const folders: Move = [join(oldRoot, dirname(path)), join(newRoot, dirname(path))];
      const rewritten = yarnMap.test(record) ? withYarnLocations(text, folders, oldRoot) : replace(text);
      const changed = text.includes("\0") ? text : withWorkingShebang(rewritten, newRoot);
      if (changed === text) continue;
      rmSync(file);
      writeFileSync(file, changed, { encoding: "latin1", mode: entry.mode });
    }
  }
}

/** Lists the checkout's folders that are editable installs in a Python environment outside the checkout. */
function editableSources(environment: string, checkout: string): string[] {
  const folders = namesIn(join(environment, "lib")).map((name) => join(environment, "lib", name, "site-packages"));
  return folders
    .flatMap((folder) =>
      namesIn(folder).flatMap((name) => {
        const text = (): string => bytesOf(join(folder, name)).toString();
        if (name.endsWith(".pth")) return text().split(/\r?\n/);
        if (!/^__editable__.*_finder\.py$/.test(name)) return [];
        const mapping = /^MAPPING\b.*/m.exec(text())?.[0] ?? "";
        return [...mapping.matchAll(/: '([^']+)'/g)].map(([, path = ""]) => dirname(path));
      }),
    )
    .filter((path) => isWithin(path, checkout));
}

/** Points environment variables at the worktree, such as an active virtualenv or `node_modules/.bin` on PATH. */
export function repointEnvironment(env: Env, checkout: string, worktree: string): Env {
  const active = env.VIRTUAL_ENV || env.CONDA_PREFIX;
  const sources = active && !isWithin(active, checkout) ? editableSources(active, checkout) : [];
  const withSources = sources.length > 0 ? { PYTHONPATH: [...sources, env.PYTHONPATH].filter(Boolean).join(":") } : {};
  const replace = replacer([[checkout, worktree]]);
  // In a repository of dotfiles, HOME is the checkout and has to stay what it is.
  const isHome = isWithin(env.HOME ?? "", checkout);
  const entries = Object.entries<string | undefined>({ ...env, ...withSources });
  return isHome ? env : Object.fromEntries(entries.map(([name, value]) => [name, value && replace(value)]));
}
