import type { Env } from "../base/programs.ts";
import type { Folders } from "./folders.ts";
import { fileLayer, variableLayer } from "./layers.ts";
import { projectLayer } from "./project.ts";
import { providerNamed } from "./providers.ts";
import type { Layer } from "./table.ts";
import { checkoutAround } from "./trust.ts";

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
  Required<Pick<Layer, keyof typeof defaults>> & {
    /** Remarks on the settings that do not stop a run. */
    notices: string[];
  };

/** Expands `provider` and `noSandbox` into the settings that they imply, which then have this layer's precedence. */
function expanded(layer: Layer, below: Settings): Layer {
  const sandbox = layer.noSandbox ? "off" : layer.noSandbox === false && below.sandbox === "off" ? "auto" : undefined;
  const own: Layer = { ...layer, ...(sandbox && { sandbox }) };
  if (layer.provider === undefined) return own;
  const provider = providerNamed(layer.providers ?? below.providers, layer.provider);
  // Another provider's window says nothing about this one.
  const isBorrowed = below.contextWindow === below.providers[below.provider ?? ""]?.contextWindow;
  const { endpoint, api, contextWindow = isBorrowed ? undefined : below.contextWindow, model = below.model } = provider;
  return { endpoint, api, contextWindow, model, ...own };
}

function merged(layers: readonly Layer[], notices: string[]): Settings {
  const settings: Settings = { ...defaults, notices };
  for (const layer of layers) Object.assign(settings, expanded(layer, settings));
  return settings;
}

/** In falling precedence: what the caller gives, variables, the project around `cwd`, the user's settings, defaults. */
export function loadSettings(given: Layer, env: Env, folders: Folders, cwd?: string): Settings {
  const notices: string[] = [];
  const user = fileLayer(folders.settingsFile, notices);
  const above = [variableLayer(env), given];
  const root = cwd === undefined ? undefined : checkoutAround(cwd);
  // A provider may be one that only the project names.
  const own = [user, ...above].map((layer) => ({ ...layer, provider: undefined }));
  const project = root ? projectLayer(root, merged(own, []), folders, notices) : {};
  for (const entry of Object.values(project.providers ?? {})) if (entry.apiKeyCommand) entry.checkout = root;
  if (project.providers) project.providers = { ...user.providers, ...project.providers };
  return merged([user, project, ...above], notices);
}
