/** The paths that a run may not read, whether or not they exist yet. */
import { type Dirent, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { credentialStores } from "./credentials.ts";

interface UserFolders {
  home: string;
  data: string;
  settingsFile: string;
  unwritable?: string;
}

/** The most links that Linux follows in one path. */
const maxLinks = 40;

/** Where other agents have their copies of a log-in, and their conversations. */
export const agentStoresFolder = (data: string): string => join(data, "agent-stores");

/** Where the dashboard keeps who may use it. */
export const dashboardFolder = (data: string): string => join(data, "dashboard");

/** The folders that hold what proffer knows of other sessions. */
export const privateFolders = (data: string): string[] => [
  ...["agent-sessions", "logs", "memory", "sockets"].map((name) => join(data, name)),
  agentStoresFolder(data),
  dashboardFolder(data),
];

/** What cannot be looked at by the user cannot be read by a run either, so errors count as absence. */
function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

function entriesOf(path: string): Dirent[] {
  try {
    const isFolder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
    return isFolder ? readdirSync(path, { withFileTypes: true }) : [];
  } catch {
    return [];
  }
}

/**
 * Lists credential stores and proffer's own data. No path has a link among its parents. Where a path is itself a link,
 * its target is listed too, since a program that rewrites the store may replace either.
 */
export function hiddenPaths({ home, data, settingsFile, unwritable }: UserFolders, env: Env): string[] {
  const realFolders = new Map([["/", "/"]]);
  function real(folder: string, followed = 0): string {
    const found = realFolders.get(folder) ?? (withTargets(folder, followed).at(-1) as string);
    realFolders.set(folder, found);
    return found;
  }
  function withTargets(path: string, followed = 0): string[] {
    const parent = real(dirname(path), followed);
    const own = join(parent, basename(path));
    const target = followed < maxLinks ? linkTarget(own) : undefined;
    return target === undefined ? [own] : [own, ...withTargets(resolve(parent, target), followed + 1)];
  }
  const resolveAll = (paths: string[]): string[] => paths.flatMap((path) => withTargets(resolve(path)));

  const stores = resolveAll(credentialStores(home, env));
  // Dotfile managers link single files into a store. Targets outside the home folder are packages, as in /nix/store.
  const links = stores.flatMap((store) =>
    entriesOf(store).flatMap((entry) => (entry.isSymbolicLink() ? [join(store, entry.name)] : [])),
  );
  const realHome = real(resolve(home));
  const own = [settingsFile, ...privateFolders(data), ...(unwritable ? privateFolders(unwritable) : [])];
  if (env.XDG_RUNTIME_DIR) own.push(join(env.XDG_RUNTIME_DIR, "proffer"));
  const all = [
    ...stores,
    ...resolveAll(links).filter((path) => isWithin(path, realHome)),
    ...resolveAll(own),
    // This holds only sockets. To hide it in advance, Landlock would have to deny every new entry of /tmp.
    ...existing([`/tmp/proffer-${process.getuid?.()}`]),
  ];
  // A store is often turned off by pointing it at /dev/null.
  const isDevice = (path: string): boolean => path.startsWith("/dev/") && !path.startsWith("/dev/shm/");
  return [...new Set(all)].filter((path) => !isDevice(path) && !isWithin(realHome, path));
}
