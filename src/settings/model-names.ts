/** Names for a model at any provider, as `/model` and the `models` setting take them. */
import { type Context, loadContext } from "./context.ts";
import { fallbackProvider } from "./gateways.ts";
import type { Settings } from "./settings.ts";

/** Without a provider, the model is one of the gateway that the settings name. */
export interface ModelName {
  provider?: string;
  model: string;
}

/** Reads `PROVIDER:MODEL`, a provider that has a model of its own, or else a model, by the rules of `fallback`. */
export function parseModelName(text: string, settings: Settings): ModelName {
  const [entry, named] = fallbackProvider(text, settings) ?? [];
  const model = named || entry?.model;
  return model ? { provider: text.split(":", 1)[0], model } : { model: text };
}

export const showModelName = ({ provider, model }: ModelName): string => (provider ? `${provider}:${model}` : model);

/** The provider that requests go to. There is none if an endpoint has been set in its place. */
export function providerInUse({ provider, providers, endpoint }: Settings): string | undefined {
  const entry = provider === undefined ? undefined : providers[provider];
  return endpoint === entry?.endpoint ? provider : undefined;
}

/** Returns the context for another provider, without the endpoint and wire format that were given for the first. */
export function atProvider(context: Context, provider: string | undefined): Context {
  if (provider === undefined || provider === providerInUse(context.settings)) return context;
  const { endpoint: _endpoint, api: _api, ...given } = context.given;
  const { settings } = loadContext({ ...given, provider }, context.cwd, context.env);
  return { ...context, settings, given: { ...given, provider } };
}
