/**
 * Sets up toolchain caches. The user's own tools must never execute what a run wrote, so a run gets either a temporary
 * overlay on the user's cache, or a cache that only proffer's runs of this project use.
 */
import { existsSync, mkdirSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { bytesOf, entryAt, existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import type { Move } from "./repoint.ts";

export interface Cache {
  /** The environment variable that tells the tool where its cache is. */
  variable: string;
  /** The user's cache folder, which may not exist. */
  folder: string;
  /** Settings and downloads in it that proffer's own cache links to. */
  linked?: readonly string[];
}

export interface CacheSetup {
  env: Env;
  /** Proffer's own folders that the run may write to. */
  writable: string[];
  moves: Move[];
}

const pnpmStore = "npm_config_store_dir";
const browsers = ["ms-playwright", "Cypress", "puppeteer"];

/** Without this variable, pnpm creates a store in the worktree. It is set only in pnpm projects, since npm warns. */
function pnpmCache(home: string, env: Env, checkout: string): Cache[] {
  if (!existsSync(join(checkout, "pnpm-lock.yaml"))) return [];
  const notes = bytesOf(join(checkout, "node_modules", ".modules.yaml")).toString();
  const used = /^\s*"?storeDir"?: ['"]?(\/.*?)\/v\d+['"]?,?\s*$/m.exec(notes)?.[1];
  const usual = join(env.PNPM_HOME || join(env.XDG_DATA_HOME || join(home, ".local", "share"), "pnpm"), "store");
  return [{ variable: pnpmStore, folder: used ?? env[pnpmStore] ?? usual }];
}

/** Lists the caches of the user's tools. A cache that lies inside another comes after it. */
export function userCaches(home: string, env: Env, checkout: string): Cache[] {
  const cache = (variable: string, usual: string, linked?: readonly string[]): Cache => {
    const named = env[variable]?.split(":")[0];
    return { variable, folder: named?.startsWith("/") ? named : usual, linked };
  };
  const general = cache("XDG_CACHE_HOME", join(home, ".cache"), browsers);
  const go = cache("GOPATH", join(home, "go"));
  return [
    general,
    cache("npm_config_cache", env.NPM_CONFIG_CACHE || join(home, ".npm")),
    ...pnpmCache(home, env, checkout),
    cache("YARN_GLOBAL_FOLDER", join(home, ".yarn", "berry")),
    cache("BUN_INSTALL_CACHE_DIR", join(home, ".bun", "install", "cache")),
    cache("PIP_CACHE_DIR", join(general.folder, "pip")),
    cache("UV_CACHE_DIR", join(general.folder, "uv")),
    cache("CARGO_HOME", join(home, ".cargo"), ["config.toml", "config"]),
    go,
    cache("GOMODCACHE", join(go.folder, "pkg", "mod")),
    cache("GOCACHE", join(general.folder, "go-build")),
    cache("MAVEN_USER_HOME", join(home, ".m2")),
    cache("GRADLE_USER_HOME", join(home, ".gradle"), ["gradle.properties", "init.gradle", "init.d"]),
  ];
}

/** Returns the real paths of caches that can be overlaid. None may contain a path in `apart` or be in the checkout. */
export function overlayable(caches: readonly Cache[], checkout: string, apart: readonly string[]): string[] {
  const fit = existing(caches.map(({ folder }) => folder)).filter((folder) => {
    const stats = statSync(folder);
    // Only the user's uid and gid exist in the namespace, and overlayfs cannot copy up another owner's files.
    const mine = stats.isDirectory() && stats.uid === process.geteuid?.() && stats.gid === process.getegid?.();
    return mine && !isWithin(folder, checkout) && ![checkout, ...apart].some((path) => isWithin(path, folder));
  });
  return fit.filter((folder) => !fit.some((other) => other !== folder && isWithin(folder, other)));
}

/** The real path of a folder whose last parts may not exist yet. */
function realPath(path: string): string {
  return existing([path])[0] ?? join(realPath(dirname(path)), path.slice(dirname(path).length));
}

/** Makes Go use the user's downloaded modules as a proxy, ahead of the user's own proxies. */
function goProxy(modules: string, home: string, env: Env): Env {
  const downloads = join(modules, "cache", "download");
  if (!existsSync(downloads)) return {};
  const configFolder = process.platform === "darwin" ? "Library/Application Support" : ".config";
  const saved = bytesOf(env.GOENV || join(env.XDG_CONFIG_HOME || join(home, configFolder), "go", "env")).toString();
  const proxies = env.GOPROXY || /^GOPROXY=(.+)$/m.exec(saved)?.[1] || "https://proxy.golang.org,direct";
  return { GOPROXY: `${pathToFileURL(downloads).href},${proxies}` };
}

/** Maven takes its repository from a property. From 3.9 on, it can also read the user's as a second repository. */
function mavenOptions(folder: string, users: string, env: Env): Env {
  const properties = [`-Dmaven.repo.local=${folder}/repository`];
  if (folder !== users && existsSync(users)) properties.push(`-Dmaven.repo.local.tail=${users}/repository`);
  // MAVEN_OPTS cannot quote a space. JAVA_TOOL_OPTIONS can, but every Java program then prints it.
  const [name, quote] = /\s/.test(properties.join("")) ? ["JAVA_TOOL_OPTIONS", '"'] : ["MAVEN_OPTS", ""];
  return { [name]: [env[name], ...properties.map((text) => quote + text + quote)].filter(Boolean).join(" ") };
}

/** Points each tool at the user's cache where that is `overlaid`, and else at a folder in `own`. */
export function arrangeCaches(
  caches: readonly Cache[],
  overlaid: readonly string[],
  { own, home, env }: { own: string; home: string; env: Env },
): CacheSetup {
  const variables: Record<string, string | undefined> = { NPM_CONFIG_CACHE: undefined };
  const arranged: CacheSetup = { env: variables, writable: [], moves: [] };
  for (const { variable, folder, linked = [] } of caches) {
    const isOverlaid = overlaid.length > 0 && overlaid.some((overlay) => isWithin(realPath(folder), overlay));
    const place = isOverlaid ? folder : join(own, variable.toLowerCase());
    variables[variable] = place;
    if (variable === "MAVEN_USER_HOME") Object.assign(variables, mavenOptions(place, folder, env));
    if (variable === pnpmStore) variables.pnpm_config_store_dir = place;
    if (isOverlaid) continue;

    if (variable === "GOMODCACHE") Object.assign(variables, goProxy(folder, home, env));
    if (variable === pnpmStore) arranged.moves.push([folder, place]);
    // Each cache is writable but its parent is not, so a run cannot replace it with a link for the host to follow.
    mkdirSync(place, { recursive: true });
    arranged.writable.push(place);
    for (const name of linked) linkOnce(join(folder, name), join(place, name));
  }
  // The quota evicts the caches that were used longest ago.
  if (arranged.writable.length > 0) utimesSync(own, new Date(), new Date());
  return arranged;
}

function linkOnce(target: string, link: string): void {
  try {
    if (existsSync(target) && !entryAt(link)) symlinkSync(target, link);
  } catch {
    // Another run created the link first.
  }
}
