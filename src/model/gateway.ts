import type { Api, ProfileName } from "./profiles.ts";

export const thinkingLevels = ["off", "low", "medium", "high", "xhigh", "max"] as const;

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** One model behind one endpoint. */
export interface Gateway {
  endpoint: string;
  api: Api;
  /** The built-in provider whose rules it follows. */
  profile?: ProfileName;
  model: string;
  apiKey?: string;
  contextWindow?: number;
  prices?: Prices;
}

/** The URL that `/messages`, `/chat/completions` and `/models` hang on, whether or not the endpoint names a version. */
export function apiRoot({ endpoint }: Gateway): string {
  const root = endpoint.replace(/\/+$/, "").replace(/\/(messages|chat\/completions)$/, "");
  return /\/v\d\w*(\/openai)?$/.test(root) ? root : `${root}/v1`;
}
