/** Finds a provider by its name or its endpoint, and a built-in provider's endpoint. */
import { ProfferError } from "../base/errors.ts";
import type { Env } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { type ProfileName, profileNames, profiles } from "../model/profiles.ts";
import type { Provider } from "./kinds.ts";

export const builtInNamed = (name: string): ProfileName | undefined => profileNames.find((one) => one === name);

/** The user's own entry wins over a built-in provider of the same name. */
export function providerNamed(providers: Record<string, Provider>, name: string): Provider {
  const profile = builtInNamed(name);
  const provider = Object.hasOwn(providers, name) ? providers[name] : profile && { profile };
  if (provider) return provider;
  const names = new Set([...Object.keys(providers), ...profileNames]);
  const hint = `Use one of ${[...names].join(", ")}, or add it under "providers" in your settings.`;
  throw new ProfferError("usage", `There is no provider "${oneLine(name, 60)}".`, hint);
}

const cloudHosts: Partial<Record<ProfileName, RegExp>> = {
  azure: /^[\w-]+\.(openai|services\.ai|cognitiveservices)\.azure\.com$/,
  bedrock: /^bedrock-(mantle\.[\w-]+\.api\.aws|runtime\.[\w-]+\.amazonaws\.com)$/,
  vertex: /^(([\w-]+-)?aiplatform|aiplatform\.\w+\.rep)\.googleapis\.com$/,
};

/** Finds the hosted provider that owns this endpoint. A local port never matches, as anything may listen there. */
export function vendorAt(endpoint: string): ProfileName | undefined {
  const { protocol, host, origin } = new URL(endpoint);
  if (protocol !== "https:") return undefined;
  return profileNames.find(
    (name) => cloudHosts[name]?.test(host) || `${profiles[name].endpoint}/`.startsWith(`${origin}/`),
  );
}

/** The first of these variables that is set, which must match `form`. */
function variable(env: Env, names: readonly string[], form: RegExp): string | undefined {
  const name = names.find((one) => env[one]?.trim());
  const value = name && env[name]?.trim();
  if (!value || (form.test(value) && (!value.includes("://") || URL.canParse(value)))) return value;
  throw new ProfferError("usage", `${name} cannot be "${oneLine(value, 60)}".`, `Correct or unset ${name}.`);
}

function missing(profile: ProfileName, what: string, name: string): never {
  throw new ProfferError("usage", `The provider ${profile} needs ${what}.`, `Set ${name}.`);
}

const label = /^[\w-]+$/;

function azureEndpoint(env: Env): string {
  const url = variable(env, ["AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_BASE_URL"], /^https?:\/\/[^@#\s]+$/);
  if (url) return url;
  const resource = variable(env, ["AZURE_OPENAI_RESOURCE_NAME"], label);
  return `https://${resource ?? missing("azure", "your resource's URL", "AZURE_OPENAI_ENDPOINT")}.openai.azure.com`;
}

/** The region in the endpoint's name, or else that of the usual variables. */
export function awsRegion(env: Env, endpoint = ""): string {
  const named = /\bbedrock-(?:mantle|runtime)\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(endpoint)?.[1];
  return (
    named ?? variable(env, ["AWS_REGION", "AWS_DEFAULT_REGION"], label) ?? missing("bedrock", "a region", "AWS_REGION")
  );
}

/** The path of a Google Cloud project in its region, after `base` or else after the region's own host. */
function vertexEndpoint(env: Env, base?: string): string {
  const project =
    variable(env, ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"], /^[\w.:-]+$/) ??
    missing("vertex", "a project", "GOOGLE_CLOUD_PROJECT");
  const region = variable(env, ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"], label) ?? "global";
  const regional = /^(us|eu)$/.test(region) ? `aiplatform.${region}.rep` : `${region}-aiplatform`;
  const root = base ?? `https://${region === "global" ? "aiplatform" : regional}.googleapis.com`;
  return `${root.replace(/\/v1$/, "")}/v1/projects/${project}/locations/${region}`;
}

/** OLLAMA_HOST is also the address that the server listens on, so it may lack a scheme, a host or a port. */
function ollamaEndpoint(env: Env): string | undefined {
  const given = variable(env, ["OLLAMA_HOST"], /^(https?:\/\/[^@#\s]+|([\w.-]*|\[[\da-f:]+\])(:\d{1,5})?)$/);
  if (!given) return undefined;
  const url = given.includes("://") ? given : `http://${given}${/:\d+$/.test(given) ? "" : ":11434"}`;
  return url.replace(/\/\/(0\.0\.0\.0)?:/, "//127.0.0.1:");
}

export function endpointOf({ endpoint, profile }: Provider, env: Env): string {
  if (profile === "vertex" && !endpoint?.includes("/projects/")) return vertexEndpoint(env, endpoint);
  if (endpoint || !profile) return endpoint ?? "";
  if (profile === "azure") return azureEndpoint(env);
  if (profile === "bedrock") return `https://bedrock-mantle.${awsRegion(env)}.api.aws/anthropic`;
  return (profile === "ollama" && ollamaEndpoint(env)) || (profiles[profile].endpoint ?? "");
}
