import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../base/programs.ts";
import { networkSettings } from "./allowed-hosts.ts";
import type { Folders } from "./folders.ts";
import type { Provider } from "./kinds.ts";
import { fileLayer, variableLayer } from "./layers.ts";
import { approvalOf, type FoundRules, findRules } from "./permission-rules.ts";
import { projectLayer } from "./project.ts";
import { builtInNamed, providerNamed } from "./providers.ts";
import type { Layer } from "./table.ts";
import { checkoutAround, projectFolder } from "./trust.ts";
import { searchNotices } from "./web-search.ts";

const defaults = {
  fallback: [],
  providers: {},
  maxOutputTokens: 32_000,
  maxRetries: 6,
  stallTimeoutSecs: 300,
  apply: false,
  diff: false,
  json: false,
  keepWorktree: false,
  sandbox: "auto",
  noNetwork: false,
  noRun: false,
  readOnly: false,
  noLend: false,
  skipSelfcheck: false,
  passEnv: [],
  writable: [],
  noSession: false,
  log: "silent",
} satisfies Layer;

export type Settings = Layer &
  FoundRules &
  Required<Pick<Layer, keyof typeof defaults>> & {
    /** Remarks on the settings that do not stop a run. */
    notices: string[];
    /** Set while `provider` is a name that only an extension can supply. */
    awaitsProvider?: true;
  };

/** Expands `provider` and `noSandbox` into the settings that they imply, which then have this layer's precedence. */
function expanded(layer: Layer, below: Settings, find: typeof providerNamed): Layer {
  const sandbox = layer.noSandbox ? "off" : layer.noSandbox === false && below.sandbox === "off" ? "auto" : undefined;
  const own: Layer = { ...layer, ...(sandbox && { sandbox }) };
  if (layer.provider === undefined) return own;
  const provider = find(layer.providers ?? below.providers, layer.provider);
  // Another provider's window says nothing about this one.
  const isBorrowed = below.contextWindow === below.providers[below.provider ?? ""]?.contextWindow;
  const { endpoint, api, contextWindow = isBorrowed ? undefined : below.contextWindow, model = below.model } = provider;
  return { endpoint, api, contextWindow, model, ...own };
}

function merged(layers: readonly Layer[], notices: string[], find = providerNamed): Settings {
  const settings: Settings = { ...defaults, notices, rules: [], listedRules: [], unreadRules: [] };
  for (const layer of layers) Object.assign(settings, expanded(layer, settings, find));
  return settings;
}

function mayHaveExtensions(given: Layer, user: Layer, { config, data }: Folders, root: string | undefined): boolean {
  const folders = [join(config, "extensions"), join(data, "packages"), root && join(root, projectFolder, "extensions")];
  return !!(given.extension ?? user.dataFolder) || folders.some((folder) => folder && existsSync(folder));
}

/**
 * In falling precedence: what the caller gives, variables, the project around `cwd`, the user's settings, defaults.
 * `added` has the providers of extensions, once those have loaded.
 */
export function loadSettings(
  given: Layer,
  env: Env,
  folders: Folders,
  cwd?: string,
  added: Record<string, Provider> = {},
): Settings {
  const notices: string[] = [];
  const user = fileLayer(folders.settingsFile, notices);
  const above = [variableLayer(env), given];
  const root = cwd === undefined ? undefined : checkoutAround(cwd);
  // A provider may be one that only the project names.
  const own = [user, ...above].map((layer) => ({ ...layer, provider: undefined }));
  const project = root
    ? projectLayer(root, { ...merged(own, []), ...networkSettings(user, given) }, folders, notices)
    : {};
  for (const entry of Object.values(project.providers ?? {})) if (entry.apiKeyCommand) entry.checkout = root;
  if (project.providers) project.providers = { ...user.providers, ...project.providers };
  if (project.approve) project.approve = approvalOf(user, project);
  const isKnown = (providers: object, name: string): boolean =>
    !!builtInNamed(name) || Object.hasOwn({ ...added, ...providers }, name);
  const settings = merged([user, project, ...above], notices, (providers, name) =>
    isKnown(providers, name) || !mayHaveExtensions(given, user, folders, root)
      ? providerNamed({ ...added, ...providers }, name)
      : {},
  );
  Object.assign(settings, networkSettings({ ...user, ...project }, given));
  if (settings.provider && !isKnown(settings.providers, settings.provider)) settings.awaitsProvider = true;
  notices.push(...searchNotices(settings, env));
  return Object.assign(settings, findRules({ user, project, given }, { env, folders, cwd, root }, notices));
}
