/**
 * Lists the variables that may put a tool's folder outside HOME, and the package stores that are too deep to mirror. A
 * tool that only writes under HOME needs no entry here.
 */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { bytesOf } from "../base/files.ts";
import type { Env } from "../base/programs.ts";

export interface ToolFolder {
  /** The environment variable that tells the tool where its folder is. */
  variable: string;
  /** The user's folder, which may not exist. */
  folder: string;
  /** Folders in it where the tool writes at any depth, and which it can fill again. */
  stores?: readonly string[];
}

export const pnpmStore = "npm_config_store_dir";

/** These are only looked at when the user has set them. */
const otherVariables = [
  ...["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "NUGET_PACKAGES", "DOTNET_CLI_HOME", "GEM_HOME"],
  ...["MISE_DATA_DIR", "MISE_STATE_DIR", "MISE_CACHE_DIR", "COMPOSER_HOME", "PUB_CACHE", "DENO_DIR", "CCACHE_DIR"],
];

/** Without this variable, pnpm creates a store in the worktree. It is set only in pnpm projects, since npm warns. */
function pnpmCache(home: string, env: Env, checkout: string): ToolFolder[] {
  if (!existsSync(join(checkout, "pnpm-lock.yaml"))) return [];
  const notes = bytesOf(join(checkout, "node_modules", ".modules.yaml")).toString();
  const used = /^\s*"?storeDir"?: ['"]?(\/.*?)\/v\d+['"]?,?\s*$/m.exec(notes)?.[1];
  const usual = join(env.PNPM_HOME || join(env.XDG_DATA_HOME || join(home, ".local", "share"), "pnpm"), "store");
  return [{ variable: pnpmStore, folder: used ?? env[pnpmStore] ?? usual, stores: ["."] }];
}

/** Lists the folders of the user's tools. */
export function toolFolders(home: string, env: Env, checkout: string): ToolFolder[] {
  const named = (variable: string): string | undefined => {
    const first = env[variable]?.split(":")[0];
    return first?.startsWith("/") ? resolve(first) : undefined;
  };
  const at = (variable: string, usual: string, ...stores: string[]): ToolFolder => {
    return { variable, folder: named(variable) ?? usual, stores };
  };
  const general = at("XDG_CACHE_HOME", join(home, ".cache"));
  const caches = process.platform === "darwin" ? join(home, "Library", "Caches") : general.folder;
  const go = at("GOPATH", join(home, "go"), "pkg/sumdb");
  return [
    general,
    at("npm_config_cache", named("NPM_CONFIG_CACHE") ?? join(home, ".npm"), "_cacache", "_npx", "_logs"),
    ...pnpmCache(home, env, checkout),
    at("YARN_GLOBAL_FOLDER", join(home, ".yarn", "berry"), "index", "metadata"),
    at("BUN_INSTALL_CACHE_DIR", join(home, ".bun", "install", "cache"), "."),
    at("PIP_CACHE_DIR", join(caches, "pip"), "."),
    at("UV_CACHE_DIR", join(general.folder, "uv"), "."),
    at("CARGO_HOME", join(home, ".cargo"), "registry", "git"),
    go,
    at("GOMODCACHE", join(go.folder, "pkg", "mod"), "."),
    at("GOCACHE", join(caches, "go-build"), "."),
    at("MAVEN_USER_HOME", join(home, ".m2"), "repository"),
    at("GRADLE_USER_HOME", join(home, ".gradle"), "caches", "daemon", "native"),
    ...otherVariables.flatMap((variable) => (named(variable) ? [at(variable, home)] : [])),
  ];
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

/** Points each tool at the place that its folder has in the run, and at the user's downloads where it can read both. */
export function toolVariables(
  folders: readonly ToolFolder[],
  placeOf: (folder: string) => string,
  { home, env }: { home: string; env: Env },
): Env {
  const variables: Record<string, string | undefined> = { NPM_CONFIG_CACHE: undefined };
  for (const { variable, folder } of folders) {
    const place = placeOf(folder);
    variables[variable] = place;
    if (variable === "MAVEN_USER_HOME") Object.assign(variables, mavenOptions(place, folder, env));
    if (variable === pnpmStore) variables.pnpm_config_store_dir = place;
    if (variable === "GOMODCACHE" && place !== folder) Object.assign(variables, goProxy(folder, home, env));
  }
  return variables;
}
