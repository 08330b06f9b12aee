import { join, resolve } from "node:path";
import { attempt, withHome } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { Model } from "../model/model.ts";
import type { Gate } from "../network/gate.ts";
import { chooseTier, type Tier } from "../sandbox/tiers.ts";
import type { Access } from "../tools/verb-table.ts";
import { ensureDataFolder, type Folders, findFolders } from "./folders.ts";
import { gatewaysOf } from "./gateways.ts";
import { type FoundRules, haveSameRules } from "./permission-rules.ts";
import { loadSettings, type Settings } from "./settings.ts";
import type { Layer } from "./table.ts";

/** The folder, variables and settings that a front end passes to the layers below it. */
export interface Context {
  cwd: string;
  env: Env;
  folders: Folders;
  settings: Settings;
  /** The settings that the caller gave itself, as flags or options. */
  given: Layer;
  /** The issue or pull request that the task came from, as the trailer `Proffer-Source` names it. */
  source?: string;
  /** The MCP servers of an editor, as entries of `mcpServers`. */
  hostServers?: Record<string, unknown>;
  /** Set with `allowHosts`. It decides which hosts all the runs of a session may reach. */
  gate?: Gate;
  /** Asks the process that has a session open to close it. It may throw to say why that process does not. */
  askToHandOver?(data: string, id: string, signal?: AbortSignal): Promise<void>;
}

/** Reads the settings that apply in `cwd`. Those that are `given` take precedence. */
export function loadContext(given: Layer, cwd: string, env: Env): Context {
  const usual = findFolders(env);
  const settings = loadSettings(given, env, usual, cwd);
  const data = settings.dataFolder && withHome(settings.dataFolder, usual.home);
  return {
    cwd,
    env,
    settings,
    given,
    folders: data ? { ...usual, data: resolve(data), unwritable: undefined } : usual,
  };
}

/** Reads the permission rules again, and returns them if they differ from those in `context`. */
export function changedRules({ given, cwd, env, settings }: Context): FoundRules | undefined {
  const now = attempt(() => loadContext(given, cwd, env).settings);
  if (!now || haveSameRules(now, settings)) return undefined;
  return { rules: now.rules, listedRules: now.listedRules, unreadRules: now.unreadRules };
}

export function accessOf({ readOnly, noRun }: Settings): Access {
  return readOnly ? "read-only" : noRun ? "no-run" : "full";
}

export function modelFor({ settings, env }: Context): Model {
  return new Model({ ...settings, gateways: gatewaysOf(settings, env) });
}

export async function tierFor({ env, folders, settings }: Context): Promise<Tier> {
  return chooseTier(settings.sandbox, join(ensureDataFolder(folders), "bin"), env);
}
