/** Decides which endpoint gets which key. */
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { extensionKeys } from "../base/secrets.ts";
import { cloudCredentials } from "../model/clouds.ts";
import { apiNamedBy, type Gateway, withoutQuery } from "../model/gateway.ts";
import { keyCommand } from "../model/key-command.ts";
import { type Api, isHosted, type ProfileName, profileNames, profiles } from "../model/profiles.ts";
import { holdsCredential } from "../sandbox/credentials.ts";
import type { Provider } from "./kinds.ts";
import { awsRegion, builtInNamed, endpointOf, providerNamed, vendorAt } from "./providers.ts";
import type { Settings } from "./settings.ts";
import { searchKeyVariable } from "./web-search.ts";

const localEndpoint = "http://127.0.0.1:8317";
const anthropicEndpoint = "https://api.anthropic.com";

type Access = Pick<Gateway, "apiKey" | "credentials" | "keySource">;

/** Reads the key from the first of these variables that is set. */
function keyIn(env: Env, variables: readonly string[]): Access | undefined {
  const keySource = variables.find((name) => env[name]?.trim());
  if (!keySource) return undefined;
  const apiKey = env[keySource]?.trim() ?? "";
  if (/^[ -~]+$/.test(apiKey)) return { apiKey, keySource };
  throw new ProfferError("usage", `${keySource} holds a line break or another stray character.`, "Set it again.");
}

function vendorVariables(endpoint: string): readonly string[] {
  const vendor = vendorAt(endpoint);
  return vendor ? profiles[vendor].keyVariables : [];
}

function unsetKey(variable: string, endpoint: string): never {
  throw new ProfferError(
    "usage",
    `${variable}, the key for ${withoutQuery(endpoint)}, is not set.`,
    `Set ${variable}.`,
  );
}

/** Finds a provider's key. The vendor's usual variable is used only if the endpoint belongs to that vendor. */
function keyAccessOf(provider: Provider, endpoint: string, env: Env): Access {
  const { apiKeyEnv, apiKey, apiKeyCommand, profile, headers = {} } = provider;
  if (provider.auth === "none") return {};
  const named = keyIn(env, apiKeyEnv ? [apiKeyEnv] : []);
  if (named) return named;
  if (apiKey) return { apiKey, keySource: "the provider's apiKey" };
  if (apiKeyCommand) {
    const credentials = keyCommand(apiKeyCommand, provider.checkout ?? env.HOME, env);
    return { credentials, keySource: "the provider's apiKeyCommand" };
  }
  if (apiKeyEnv) unsetKey(apiKeyEnv, endpoint);
  const variables = profile && !provider.endpoint ? profiles[profile].keyVariables : vendorVariables(endpoint);
  const usual = keyIn(env, variables);
  if (usual) return usual;
  if (!profile || Object.keys(headers).some((name) => /^(authorization|(x-)?api-key)$/i.test(name))) return {};
  return signedBy(profile, endpoint, env) ?? (variables[0] ? unsetKey(variables[0], endpoint) : {});
}

function signedBy(profile: ProfileName | undefined, endpoint: string, env: Env): Access | undefined {
  const cloud = profile && profiles[profile].cloud;
  if (!cloud) return undefined;
  const credentials = cloudCredentials(cloud, cloud === "bedrock" ? awsRegion(env, endpoint) : undefined);
  return { credentials, keySource: `your ${cloud} credentials` };
}

/** Version 0.1 spoke the Messages API to every endpoint, and some vendors serve it beside their own format. */
function usualApiAt(endpoint: string): Api {
  const vendor = vendorAt(endpoint);
  const servesMessages =
    vendor === "openrouter" || vendor === "xai" || /\/anthropic\b/.test(new URL(endpoint).pathname);
  return !vendor || servesMessages ? "anthropic" : profiles[vendor].api;
}

/** Chooses the wire format and the key's header, from the named profile or else from the endpoint's vendor. */
function rulesOf(endpoint: string, named?: ProfileName, chosen?: Api): Pick<Gateway, "api" | "auth" | "profile"> {
  const profile = named ?? vendorAt(endpoint);
  const api = chosen ?? apiNamedBy(endpoint) ?? (named ? profiles[named].api : usualApiAt(endpoint));
  if (!profile) return { api };
  const { auth, cloud, api: usual } = profiles[profile];
  // Version 0.1 sent both headers, and the key may be an Entra token. Only the paths with `api-version` need `api-key`.
  if (profile === "azure" && !named && !endpoint.includes("?")) return { api, profile, auth: "both" };
  // A vendor's other wire format may want the key in the other header.
  if (api === "anthropic" && !cloud && (!named || usual !== api)) return { api, profile, auth: "both" };
  return { api, profile, auth: api !== "anthropic" && auth === "x-api-key" ? "bearer" : auth };
}

function providerGateway(provider: Provider, model: string, env: Env): Gateway {
  const endpoint = endpointOf(provider, env);
  const { auth, headers, contextWindow } = provider;
  return {
    endpoint,
    model,
    contextWindow,
    headers,
    // Where a provider names a model, its prices are that model's.
    prices: (provider.model ?? model) === model ? provider.prices : undefined,
    ...rulesOf(endpoint, provider.profile, provider.api),
    ...(auth && { auth }),
    apiKey: undefined,
    ...keyAccessOf(provider, endpoint, env),
  };
}

/** A key in the environment never picks its provider: it may be there for another program. */
function suggestionIn(env: Env): string | undefined {
  const ways = profileNames.flatMap((name) => {
    const variable = profiles[name].keyVariables.find((one) => env[one]?.trim());
    return variable ? [`${variable} is set: to use it, pass --provider ${name}.`] : [];
  });
  return ways.join(" ") || undefined;
}

const providerOf = ({ provider, providers }: Settings): Provider | undefined =>
  provider === undefined ? undefined : providerNamed(providers, provider);

/** The endpoint that the settings name. Unlike `gatewayOf`, it works without a key. */
export function endpointIn(settings: Settings, env: Env): string {
  const provider = providerOf(settings);
  if (provider && settings.endpoint === provider.endpoint) return endpointOf(provider, env);
  return settings.endpoint ?? (env.ANTHROPIC_API_KEY?.trim() ? anthropicEndpoint : localEndpoint);
}

/** Describes the gateway as far as possible when `gatewayOf` throws because a key, a region or a project is missing. */
export function gatewayOutline(settings: Settings, env: Env): Gateway {
  const { model = "", api } = settings;
  const profile = providerOf(settings)?.profile;
  try {
    const endpoint = endpointIn(settings, env);
    return { endpoint, model, ...rulesOf(endpoint, profile, api) };
  } catch {
    return { endpoint: "unknown", model, profile, api: api ?? profiles[profile ?? "anthropic"].api };
  }
}

/** The gateway that the settings name. Its model is empty if they name none. */
export function gatewayOf(settings: Settings, env: Env): Gateway {
  const { model = "", api, contextWindow } = settings;
  const provider = providerOf(settings);
  const endpoint = endpointIn(settings, env);
  const ownKey = ["PROFFER_API_KEY"];
  if (provider && (settings.endpoint === provider.endpoint || endpoint === usualEndpoint(provider))) {
    const gateway = providerGateway({ ...provider, api, contextWindow }, model, env);
    // These two run on this machine, may ask for a key, and have no variable of their own.
    const takesOwnKey = !provider.endpoint && (provider.profile === "cliproxy" || provider.profile === "llamacpp");
    return takesOwnKey && !gateway.keySource ? { ...gateway, ...keyIn(env, ownKey) } : gateway;
  }
  const variables = settings.endpoint
    ? [...ownKey, ...vendorVariables(endpoint)]
    : [...vendorVariables(endpoint), ...ownKey];
  const rules = rulesOf(endpoint, vendorAt(endpoint) ? undefined : provider?.profile, api);
  return {
    endpoint: endpointOf({ endpoint, profile: rules.profile }, env),
    model,
    contextWindow,
    ...rules,
    apiKey: undefined,
    ...(keyIn(env, variables) ?? signedBy(vendorAt(endpoint), endpoint, env)),
    ...(!settings.endpoint && endpoint === localEndpoint && { suggestion: suggestionIn(env) }),
  };
}

const usualEndpoint = ({ endpoint, profile }: Provider): string | undefined =>
  endpoint ?? (profile && profiles[profile].endpoint);

/**
 * The provider and the model that a fallback names, unless it is a model of the first gateway. A model may have the
 * name of a built-in provider: `mistral` and `mistral:7b` are Ollama's, and a proxy may call one `gemini`.
 */
export function fallbackProvider(entry: string, settings: Settings): [Provider, string | undefined] | undefined {
  const [name = "", model] = entry.split(/:(.*)/);
  const isBuiltIn =
    builtInNamed(name) &&
    (model
      ? name !== "mistral" || !/^(latest|instruct|text|v?\d)/.test(model)
      : isHosted(providerOf(settings)?.profile));
  return isBuiltIn || Object.hasOwn(settings.providers, name)
    ? [providerNamed(settings.providers, name), model]
    : undefined;
}

/** The gateway and its fallbacks. A fallback is `PROVIDER`, `PROVIDER:MODEL`, or else a model of the first gateway. */
export function gatewaysOf(settings: Settings, env: Env): [Gateway, ...Gateway[]] {
  const first = gatewayOf(settings, env);
  if (!first.model) {
    const next = settings.provider
      ? `\`proffer models --provider ${settings.provider}\` lists them.`
      : "`proffer -p --help` explains how to set up a gateway.";
    const hint = ["Pass --model NAME or set PROFFER_MODEL.", first.suggestion, next].filter(Boolean).join(" ");
    throw new ProfferError("usage", "No model is set.", hint);
  }
  const fallbacks = settings.fallback.map((entry): Gateway => {
    const [provider, model] = fallbackProvider(entry, settings) ?? [];
    if (!provider) return gatewayOf({ ...settings, model: entry }, env);
    return providerGateway(provider, model || provider.model || first.model, env);
  });
  return [first, ...fallbacks];
}

/** The environment without the variables that providers and `webSearch` take keys from, even where `passEnv` names them. */
export function withoutKeys(env: Env, settings: Settings): Env {
  const first = settings.awaitsProvider ? undefined : providerOf(settings);
  const inUse = [first, ...settings.fallback.map((entry) => fallbackProvider(entry, settings)?.[0])];
  const names = [
    searchKeyVariable(settings),
    ...Object.values(settings.providers).map(({ apiKeyEnv }) => apiKeyEnv),
    ...inUse.flatMap((provider) => (provider?.profile ? profiles[provider.profile].keyVariables : [])),
    ...[settings, ...inUse].flatMap((one) => (one?.endpoint ? vendorVariables(one.endpoint) : [])),
  ];
  // The key of an extension's provider is known by its value. A short one is a placeholder such as "none".
  const isKey = (value = ""): boolean => value.length >= 8 && extensionKeys.has(value);
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !names.includes(name) && !isKey(value)));
}

/** Whether a header or a query parameter of this name holds a secret. */
export const isSecretName = (name: string): boolean =>
  holdsCredential(name.replaceAll("-", "_"), "") || /^(code|sig)$|signature/i.test(name);

/** The secrets of all providers, in use or not. */
export function providerKeys({ providers, endpoint }: Settings, env: Env): string[] {
  return [...Object.values(providers), { endpoint }].flatMap((provider: Provider) => {
    const query = (provider.endpoint?.split("?")[1] ?? "").split("&").map((pair) => pair.split(/=(.*)/));
    const secrets = [...Object.entries(provider.headers ?? {}), ...query].flatMap(([name = "", value = ""]) =>
      isSecretName(name) ? [value.replace(/^(Bearer|Basic) +/i, "")] : [],
    );
    return [provider.apiKey ?? "", env[provider.apiKeyEnv ?? ""] ?? "", ...secrets];
  });
}
