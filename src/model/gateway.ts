import type { Api, AuthStyle, ProfileName } from "./profiles.ts";

export const thinkingLevels = ["off", "low", "medium", "high", "xhigh", "max"] as const;

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** Credentials that have to be obtained, and that can expire. */
export interface Credentials {
  /** A key to send in the gateway's `auth` style, or finished headers. */
  obtain(request: Outgoing): Promise<string | Record<string, string>>;
  /** Discards the credentials after a 401, so that the next request obtains new ones. */
  forget(refused: string | Record<string, string>): void;
}

/** One model behind one endpoint. */
export interface Gateway {
  endpoint: string;
  api: Api;
  /** The built-in provider whose rules it follows. */
  profile?: ProfileName;
  model: string;
  apiKey?: string;
  /** Used when there is no `apiKey`. */
  credentials?: Credentials;
  /** How the key is sent. The default is `both`. */
  auth?: AuthStyle;
  /** Headers from the user's settings. They replace proffer's own headers of the same name. */
  headers?: Record<string, string>;
  /** Where the key comes from, for messages: a variable's name, or words such as "the apiKeyCommand". */
  keySource?: string;
  /** For when no gateway was chosen: a sentence that names the providers whose keys are in the environment. */
  suggestion?: string;
  contextWindow?: number;
  prices?: Prices;
}

/** What a gateway says of the model in use. */
export interface ModelFacts {
  /** In tokens. */
  window?: number;
  /** A sentence on how to get a larger window, where the user runs the server. */
  howToRaiseWindow?: string;
  /** The `capabilities` of the Messages API's model list, as they came. */
  capabilities?: unknown;
}

const operation = /\/(messages|chat\/completions|responses)$/;
const version = /\/v\d\w*(\/|$)/;

/** The base URL for `/messages`, `/chat/completions` and `/models`. The transport adds the endpoint's query. */
export function apiRoot({ endpoint, api, profile }: Gateway): string {
  const { origin, pathname, search } = new URL(endpoint);
  const path = pathname.replace(/\/+$/, "");
  if (operation.test(path)) return origin + path.replace(operation, "");
  if (profile === "azure" && /^(\/openai)?$/.test(path))
    return `${origin}/openai${search.includes("api-version=2") ? "" : "/v1"}`;
  if (profile === "bedrock" && api === "anthropic" && !path) return `${origin}/anthropic/v1`;
  // Cloudflare's /v1/ACCOUNT/GATEWAY/anthropic stands for Anthropic's origin, so the API's own version follows it.
  const isWhole = (version.test(path) || (search && path)) && !path.endsWith("/anthropic");
  return origin + path + (isWhole ? "" : "/v1");
}

/** The root with `/v1` appended, unless it ends in a version. Some endpoints need that although they hold one already. */
export function versionedRoot(root: string): string {
  return /\/v\d\w*(\/openai)?$/.test(root) ? root : `${root}/v1`;
}

/** The wire format that a full URL names. */
export function apiNamedBy(endpoint: string): Api | undefined {
  const name = operation.exec(new URL(endpoint).pathname)?.[1];
  return name ? (name === "messages" ? "anthropic" : name === "responses" ? name : "openai") : undefined;
}

/** For messages, since an endpoint's query may hold a key. */
export const withoutQuery = (endpoint: string): string => endpoint.replace(/\?.*/, "");
