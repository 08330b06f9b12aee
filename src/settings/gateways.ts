/** Decides which endpoint gets which key. */
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import type { Gateway } from "../model/gateway.ts";
import type { Settings } from "./settings.ts";
import type { Provider } from "./table.ts";

const localEndpoint = "http://127.0.0.1:8317";
const anthropicEndpoint = "https://api.anthropic.com";

function keyIn(env: Env, variable: string): string | undefined {
  const key = env[variable]?.trim();
  if (!key || /^[ -~]+$/.test(key)) return key || undefined;
  throw new ProfferError("usage", `${variable} holds a line break or another stray character.`, "Set it again.");
}

export function providerNamed(providers: Settings["providers"], name: string): Provider {
  const provider = Object.hasOwn(providers, name) && providers[name];
  if (provider) return provider;
  const hint = `Add it under "providers" in your settings. It has: ${Object.keys(providers).join(", ") || "none"}.`;
  throw new ProfferError("usage", `There is no provider "${oneLine(name, 60)}".`, hint);
}

function keyOf({ apiKeyEnv, apiKey, endpoint }: Provider, env: Env): string | undefined {
  const key = (apiKeyEnv && keyIn(env, apiKeyEnv)) || apiKey;
  if (key || !apiKeyEnv) return key;
  throw new ProfferError("usage", `${apiKeyEnv}, the key for ${endpoint}, is not set.`, `Set ${apiKeyEnv}.`);
}

/** Where a provider names a model, its prices are that model's. */
function pricesOf(provider: Provider | undefined, model: string): Gateway["prices"] {
  return (provider?.model ?? model) === model ? provider?.prices : undefined;
}

/** The gateway that the settings name. Its model is empty if they name none. */
export function gatewayOf(settings: Settings, env: Env): Gateway {
  const { model = "", api = "anthropic", contextWindow } = settings;
  const endpoint = settings.endpoint ?? (env.ANTHROPIC_API_KEY?.trim() ? anthropicEndpoint : localEndpoint);
  const provider = settings.provider === undefined ? undefined : providerNamed(settings.providers, settings.provider);
  if (provider?.endpoint === endpoint) {
    return { endpoint, api, model, contextWindow, apiKey: keyOf(provider, env), prices: pricesOf(provider, model) };
  }
  const anthropicKey = new URL(endpoint).origin === anthropicEndpoint ? keyIn(env, "ANTHROPIC_API_KEY") : undefined;
  const ownKey = keyIn(env, "PROFFER_API_KEY");
  return {
    endpoint,
    api,
    model,
    contextWindow,
    apiKey: settings.endpoint ? (ownKey ?? anthropicKey) : (anthropicKey ?? ownKey),
  };
}

/** The gateway and its fallbacks. A fallback is `PROVIDER`, `PROVIDER:MODEL`, or else a model of the first gateway. */
export function gatewaysOf(settings: Settings, env: Env): [Gateway, ...Gateway[]] {
  const first = gatewayOf(settings, env);
  if (!first.model) {
    const hint = "Pass --model NAME or set PROFFER_MODEL. `proffer -p --help` explains how to set up a gateway.";
    throw new ProfferError("usage", "No model is set.", hint);
  }
  const fallbacks = settings.fallback.map((entry): Gateway => {
    const [name = "", named] = entry.split(/:(.*)/);
    if (!Object.hasOwn(settings.providers, name)) return gatewayOf({ ...settings, model: entry }, env);
    const provider = providerNamed(settings.providers, name);
    const { endpoint, api = "anthropic", contextWindow } = provider;
    const model = named || provider.model || first.model;
    return { endpoint, api, model, contextWindow, prices: pricesOf(provider, model), apiKey: keyOf(provider, env) };
  });
  return [first, ...fallbacks];
}

/** The environment without the variables that providers take keys from, whatever those are called. */
export function withoutKeys(env: Env, { providers }: Settings): Env {
  const names = Object.values(providers).map(({ apiKeyEnv }) => apiKeyEnv);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

/** The keys of all providers, in use or not. */
export function providerKeys({ providers }: Settings, env: Env): string[] {
  return Object.values(providers).flatMap(({ apiKey, apiKeyEnv }) => [apiKey ?? "", env[apiKeyEnv ?? ""] ?? ""]);
}
