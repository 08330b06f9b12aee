/** Providers that extensions register. Settings are read before any extension loads, so these come in a second step. */
import { extensionKeys, obtainedSecrets } from "../base/secrets.ts";
import type { Context } from "./context.ts";
import { findFolders } from "./folders.ts";
import { providerKeys } from "./gateways.ts";
import type { Provider } from "./kinds.ts";
import { providerNamed } from "./providers.ts";
import { loadSettings } from "./settings.ts";

/** Returns the context with the `added` providers. Throws if the chosen provider is still unknown. */
export function withProviders(context: Context, added: Record<string, Provider>): Context {
  const { settings, given, env, cwd } = context;
  const providers = { ...added, ...settings.providers };
  for (const key of providerKeys({ ...settings, providers: added, endpoint: undefined }, env)) {
    if (key) for (const known of [obtainedSecrets, extensionKeys]) known.add(key);
  }
  if (!settings.awaitsProvider) return { ...context, settings: { ...settings, providers } };
  providerNamed(providers, settings.provider ?? "");
  // A provider's own model and endpoint rank with the layer that names it, so the layers are merged again.
  const { endpoint, api, contextWindow, model } = loadSettings(given, env, findFolders(env), cwd, added);
  return {
    ...context,
    settings: { ...settings, providers, endpoint, api, contextWindow, model, awaitsProvider: undefined },
  };
}
