/** Finds the gateways that an agent's settings files name. Nothing but a host and a port is taken from a file. */
import { isAbsolute, join, resolve } from "node:path";
import { existing, isWithin } from "../base/files.ts";
import type { Env } from "../base/programs.ts";
import { parseTarget, type Target } from "../network/hosts.ts";
import { textWithin } from "../settings/bounded-files.ts";
import { parseJsonFile } from "../settings/json-file.ts";
import { parseToml } from "../settings/toml-file.ts";
import type { KnownAgent } from "./catalogue.ts";

export interface NamedGateway {
  target: Target;
  file: string;
  /** False if a repository or a run may have written the file. The network is never widened for such a one. */
  isUsersOwn: boolean;
}

interface Places {
  home: string;
  env: Env;
  checkout: string;
  /** The real paths that a run can write to. */
  writable: readonly string[];
}

interface GatewaySettings {
  /** The user's folder that holds the files, if it is not the agent's store. */
  folder?(home: string, env: Env): string;
  names: readonly string[];
  /** The folder of a checkout in which the agent reads the same files. */
  inProject?: string;
  urlsIn(file: string, text: string): unknown[] | Promise<unknown[]>;
}

const valueAt = (table: unknown, ...names: string[]): unknown =>
  names.reduce((value, name) => (value as Record<string, unknown> | undefined)?.[name], table);

const jsonOf = (file: string, text: string): object => parseJsonFile(file, Buffer.from(text)).values;

const settingsOf: Record<string, GatewaySettings> = {
  claude: {
    names: ["settings.json"],
    inProject: ".claude",
    urlsIn: (file, text) => [valueAt(jsonOf(file, text), "env", "ANTHROPIC_BASE_URL")],
  },
  codex: {
    names: ["config.toml"],
    async urlsIn(file, text) {
      const config = await parseToml(file, text);
      const selected = valueAt(config, "model_providers", String(config.model_provider), "base_url");
      return [selected, config.openai_base_url, config.chatgpt_base_url];
    },
  },
  gemini: {
    names: [".env"],
    inProject: ".gemini",
    // This file is where a key is kept, and proffer never parses one, so only these two lines are picked out.
    urlsIn: (_, text) =>
      [...text.matchAll(/^[ \t]*(?:export +)?GOOGLE_(?:GEMINI|VERTEX)_BASE_URL *= *["']?([^"'\s]+)/gm)].map(
        ([, url]) => url,
      ),
  },
  opencode: {
    folder: (home, env) => join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode"),
    names: ["opencode.json", "opencode.jsonc"],
    inProject: ".",
    urlsIn: (file, text) =>
      Object.values(valueAt(jsonOf(file, text), "provider") ?? {}).map((one) => valueAt(one, "options", "baseURL")),
  },
};

async function targetsIn({ urlsIn }: GatewaySettings, file: string, boundary?: string): Promise<Target[]> {
  try {
    const urls = await urlsIn(file, textWithin(file, boundary) ?? "");
    return urls.flatMap((url) => (typeof url === "string" && /^https?:/.test(url) ? (parseTarget(url) ?? []) : []));
  } catch {
    // A file that cannot be read opens nothing. The agent itself says what is wrong with it.
    return [];
  }
}

export async function gatewaysInSettings({ name, store }: KnownAgent, places: Places): Promise<NamedGateway[]> {
  const settings = settingsOf[name];
  if (!settings) return [];
  const { home, env, checkout, writable } = places;
  const isForeign = (path: string): boolean => [checkout, ...writable].some((folder) => isWithin(path, folder));
  // A variable or a link can put the user's own settings into the checkout, and a link there can lead anywhere.
  const isUsersOwn = (file: string): boolean => isAbsolute(file) && !existing(stepsTo(file)).some(isForeign);
  const { folder = store.folder, names, inProject } = settings;
  const found: NamedGateway[] = [];
  const read = async (file: string, boundary?: string): Promise<void> => {
    for (const target of await targetsIn(settings, file, boundary))
      found.push({ target, file, isUsersOwn: isUsersOwn(file) });
  };
  for (const one of names) {
    await read(join(folder(home, env), one));
    if (inProject) await read(join(checkout, inProject, one), checkout);
  }
  return found;
}

/** The path, and each folder above it. */
function stepsTo(path: string): string[] {
  const above = resolve(path, "..");
  return above === path ? [path] : [path, ...stepsTo(above)];
}
