/**
 * Gives a run a HOME that shows the user's files and takes any write, while the user's own stays as it is: their tools
 * must never execute what a run wrote. It is an overlay where the tier and the file system allow one, and else a mirror.
 */
import { existsSync, mkdirSync, renameSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { attempt, bytesOf, entriesIn, existing, ifPresent, isWithin, namesIn, removeTree } from "../../base/files.ts";
import type { Env } from "../../base/programs.ts";
import { pnpmStore, type ToolFolder, toolFolders, toolVariables } from "../../lending/caches.ts";
import type { Move } from "../../lending/repoint.ts";
import { type Mirror, mirrored } from "../../sandbox/home-mirror.ts";
import { canMount } from "../../sandbox/launcher.ts";
import type { Mount } from "../../sandbox/policy.ts";
import type { Tier } from "../../sandbox/tiers.ts";
import type { Context } from "../../settings/context.ts";
import { ensureDataFolder } from "../../settings/folders.ts";
import { runsFolder, type Slot } from "../../workspace/slot.ts";
import { writablePaths } from "./writable-paths.ts";

export interface PrivateHome {
  /** Points the variables of a run's commands at it. */
  environment(env: Env): Env;
  /** Proffer's own folders that the run may write to, and those of the `writable` setting. */
  writable: string[];
  /** The folders that its variables name. The tool process makes those that are missing. */
  named: string[];
  /** What stays read-only although it lies in HOME. */
  readOnly: string[];
  mounts: Mount[];
  mirror?: Omit<Mirror, "hidden">;
  /** The folders that have another path in the run, and whose path is built into lent files. */
  moves: Move[];
  /** Where the host finds what the run has written to a folder of the user's. */
  written(folder: string): string | undefined;
  /** Whether nothing is left of what the session's earlier runs wrote to it. */
  isNew: boolean;
  /** Hands it on to the session's next run. No tool may be running. */
  release(): void;
}

interface Owner {
  checkout: string;
  /** The project's key. */
  project: string;
  sessionId: string;
  /** A session that edits a folder in place has none, and always gets a mirror. */
  slot?: Slot;
}

/** The user's folders, as real paths. */
interface Layout {
  data: string;
  home: string;
  tools: ToolFolder[];
  /** HOME, and the tools' folders outside it, each with a name for its stand-in. */
  roots: Array<{ name: string; folder: string }>;
  readOnly: string[];
  writable: string[];
}

const sharedFolders = [".cache", ".config", ".local", ".local/share", ".local/state"];
const macFolders = ["Library", "Library/Caches", "Library/Application Support"];

/** The real path of a folder whose last parts may not exist yet. */
function realPath(path: string): string {
  return existing([path])[0] ?? join(realPath(dirname(path)), basename(path));
}

/** The folder that holds the user's other projects. A change to one of them must fail, and not be lost in silence. */
function projectsAround(checkout: string, home: string, tools: readonly ToolFolder[]): string[] {
  const parent = dirname(checkout);
  const isTools = relative(home, parent).startsWith(".") || tools.some(({ folder }) => isWithin(folder, parent));
  return isWithin(parent, home) && parent !== home && !isTools ? [parent] : [];
}

function layoutOf(context: Context, checkout: string): Layout {
  const data = ensureDataFolder(context.folders);
  const home = realPath(resolve(context.folders.home));
  // A folder that is linked to another disk, as ~/.cache often is, counts as lying there.
  const tools = toolFolders(home, context.env, checkout).map((tool) => ({ ...tool, folder: realPath(tool.folder) }));
  const outside = tools.filter(({ folder }) => ![home, checkout, "/tmp"].some((path) => isWithin(path, folder)));
  const readOnly = [data, ...(isWithin(home, checkout) ? [] : [checkout]), ...projectsAround(checkout, home, tools)];
  const roots = [{ name: "home", folder: home }];
  for (const { variable, folder } of outside.sort((one, other) => one.folder.length - other.folder.length)) {
    const holder = roots.findLast((root) => isWithin(folder, root.folder))?.folder;
    const isCovered = holder && !readOnly.some((path) => isWithin(folder, path) && isWithin(path, holder));
    if (!isCovered && !isWithin(folder, data)) roots.push({ name: variable.toLowerCase(), folder });
  }
  return { data, home, tools, roots, readOnly, writable: writablePaths(context, checkout) };
}

/** Java takes its home from the user database, and not from HOME. */
function javaHome(env: Env, home: string): Env {
  if (existing([attempt(() => userInfo().homedir)])[0] === home) return {};
  return { JAVA_TOOL_OPTIONS: `${env.JAVA_TOOL_OPTIONS ?? ""} "-Duser.home=${home}"`.trim() };
}

function markUsed(folder: string): void {
  // The quota evicts what was used longest ago.
  utimesSync(folder, new Date(), new Date());
}

/** Only the user's uid and gid exist in the namespace, and overlayfs cannot copy up another owner's files. */
function canOverlay(folder: string): boolean {
  const stats = attempt(() => statSync(folder));
  const mine = stats?.isDirectory() && stats.uid === process.geteuid?.() && stats.gid === process.getegid?.();
  return Boolean(mine) && !isWithin("/tmp", folder);
}

/**
 * Takes the session's layers for this run. Two overlays cannot share them, so the folder is named after the run that
 * has it, and a run that finds it taken, as a subagent's does, gets layers that end with it.
 */
function takeLayers(store: string, slot: Slot, data: string): { layers: string; isNew: boolean } {
  const layers = join(store, basename(slot.folder));
  const holders = namesIn(store);
  const take = (name: string): boolean | undefined => ifPresent(() => renameSync(join(store, name), layers) ?? true);
  const isTaken = holders.some((name) => !existsSync(join(runsFolder(data), name)) && take(name));
  if (holders.length > 0 && !isTaken) return { layers: slot.path("overlays"), isNew: true };
  mkdirSync(layers, { recursive: true, mode: 0o700 });
  // When the disk is full, this link is how the layers are found and emptied.
  symlinkSync(layers, slot.path("overlays"));
  return { layers, isNew: !isTaken };
}

async function overlaidHome(
  { settings }: Context,
  launcher: string,
  layout: Layout,
  { sessionId, project }: Owner,
  slot: Slot,
): Promise<PrivateHome | undefined> {
  const { data, home, tools, readOnly } = layout;
  if (!canOverlay(home)) return undefined;
  const store = sessionHomeFolder(data, sessionId);
  const { layers, isNew } = takeLayers(store, slot, data);
  const roots = layout.roots.filter(
    ({ folder }) => canOverlay(folder) && !readOnly.some((one) => isWithin(folder, one) && folder !== home),
  );
  const mounts = roots.map(
    ({ name, folder }): Mount => ({ kind: "overlay", source: join(layers, name), target: folder }),
  );
  for (const { source } of mounts) mkdirSync(source, { recursive: true });
  const release = (keeps = !settings.noSession): void => {
    for (const path of entriesIn(layers).flatMap(entriesIn)) if (basename(path) !== "upper") removeTree(path);
    removeTree(slot.path("overlays"));
    if (!isWithin(layers, store)) return;
    if (keeps) ifPresent(() => renameSync(layers, join(store, "idle")));
    else removeTree(store);
  };
  // Whether the overlays can be mounted is tested once a slot, since no slot outlasts a reboot or a remount.
  const proof = slot.path("overlays-tried");
  const tried = JSON.stringify(mounts.map(({ target }) => [target, statSync(target).dev]));
  if (bytesOf(proof).toString() !== tried) {
    if (!(await canMount(launcher, mounts))) return void release(!isNew);
    writeFileSync(proof, tried);
  }

  const notOverlaid = layout.roots.filter((root) => !roots.includes(root));
  const others = mirrorsOf(layout, project, notOverlaid, sessionId);
  const placeOf = (folder: string): string => mirrored({ roots: others.mirror?.roots ?? [] }, folder);
  return {
    environment: (env) => {
      const withTools = { ...env, ...toolVariables(tools, placeOf, { home, env }) };
      return { ...withTools, ...javaHome(withTools, home) };
    },
    ...{ writable: [...others.writable, ...layout.writable], mirror: others.mirror, moves: others.moves },
    ...{ named: tools.map(({ folder }) => placeOf(folder)), readOnly, mounts, isNew, release: () => release() },
    written(folder) {
      const mount = mounts.findLast(({ target }) => isWithin(folder, target));
      return mount && join(mount.source, "upper", relative(mount.target, folder));
    },
  };
}

/** Where the `namespace` tier keeps what a session wrote under HOME. */
const sessionHomeFolder = (data: string, sessionId: string): string => join(data, "caches", `session-${sessionId}`);

function mirrorsOf(
  { data, home, tools, readOnly, writable }: Layout,
  project: string,
  chosen: Layout["roots"],
  sessionId: string,
): Pick<PrivateHome, "writable" | "mirror" | "moves"> {
  if (chosen.length === 0) return { writable: [], moves: [] };
  const own = join(data, "caches", project);
  const roots = chosen.map(({ name, folder }) => ({ from: folder, to: join(own, name) }));
  // Each of these is writable but its parent is not, so a run cannot replace it with a link for the host to follow.
  const folders = [...roots.map(({ to }) => to), join(own, "mirrored")];
  for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });
  markUsed(own);
  const usual = ["", ...sharedFolders, ...(process.platform === "darwin" ? macFolders : [])];
  const named = tools.filter(({ variable }) => variable.startsWith("XDG_")).map(({ folder }) => folder);
  const mirror = {
    ...{ roots, home, sessionId, linked: [...readOnly, ...writable] },
    shared: [...new Set([...usual.map((name) => join(home, name)), ...named])],
    stores: tools.flatMap(({ folder, stores = [] }) => stores.map((name) => join(folder, name))),
    record: join(own, "mirrored", `${chosen[0]?.name}.json`),
  };
  const moves = tools
    .filter(({ variable, folder }) => variable === pnpmStore && mirrored(mirror, folder) !== folder)
    .map(({ folder }): Move => [folder, mirrored(mirror, folder)]);
  return { writable: folders, mirror, moves };
}

function mirroredHome({ folders }: Context, layout: Layout, { project, sessionId, slot }: Owner): PrivateHome {
  const { data, home, tools, readOnly } = layout;
  const { writable, mirror, moves } = mirrorsOf(layout, project, layout.roots, sessionId);
  const roots = mirror?.roots ?? [];
  const mark = join(data, "caches", project, "sessions", sessionId);
  const isNew = !existsSync(mark);
  if (isNew && slot) {
    mkdirSync(dirname(mark), { recursive: true });
    writeFileSync(mark, "");
  }

  const spelled = resolve(folders.home);
  const kept = [...readOnly.filter((path) => !isWithin(home, path)), ...layout.writable];
  const placeOf = (path: string): string => {
    const real = isWithin(path, spelled) ? home + path.slice(spelled.length) : path;
    const place = mirrored({ roots }, real);
    return place === real || kept.some((one) => isWithin(real, one)) ? path : place;
  };
  const environment = (env: Env): Env => {
    const entries = Object.entries(env).map(([name, value]) => {
      // The user's own folder stays on a search path, behind the one that has what the run installs.
      const places = (path: string): string[] =>
        /PATH$/.test(name) ? [...new Set([placeOf(path), path])] : [placeOf(path)];
      return [name, value?.split(":").flatMap(places).join(":")];
    });
    const place = mirrored({ roots }, home);
    const toolPlace = (folder: string): string =>
      layout.writable.some((one) => isWithin(folder, one)) ? folder : mirrored({ roots }, folder);
    const moved = { ...Object.fromEntries(entries), ...toolVariables(tools, toolPlace, { home, env }), HOME: place };
    return { ...moved, ...javaHome(moved, place) };
  };
  return {
    environment,
    writable: [...writable, ...layout.writable],
    named: tools.map(({ folder }) => mirrored({ roots }, folder)),
    readOnly,
    mounts: [],
    mirror,
    moves,
    written: (folder) => (placeOf(folder) === folder ? undefined : placeOf(folder)),
    isNew,
    release() {},
  };
}

export async function privateHomeFor(context: Context, tier: Tier, owner: Owner): Promise<PrivateHome> {
  const { slot, checkout } = owner;
  if (slot) removeTree(slot.path("overlays"));
  if (tier.name === "off") {
    return {
      environment: (env) => env,
      writable: [],
      named: [],
      readOnly: [],
      mounts: [],
      moves: [],
      written: () => undefined,
      isNew: false,
      release() {},
    };
  }
  const layout = layoutOf(context, checkout);
  const mayOverlay = slot && tier.name === "namespace" && context.settings.worktreeBackend !== "copy";
  return (
    (mayOverlay && (await overlaidHome(context, tier.launcher, layout, owner, slot))) ||
    mirroredHome(context, layout, owner)
  );
}
