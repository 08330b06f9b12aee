/** The setting `webSearch`. */
import type { Env } from "../base/programs.ts";
import type { Layer } from "./table.ts";

export type SearchService = { provider: "searxng"; url: string } | { provider: "brave"; url: string; key: string };

const braveUrl = "https://api.search.brave.com/res/v1/web/search";

export function searchKeyVariable({ webSearch }: Layer): string | undefined {
  return webSearch?.provider === "brave" ? (webSearch.apiKeyEnv ?? "BRAVE_API_KEY") : undefined;
}

export function searchKey(settings: Layer, env: Env): string | undefined {
  const { webSearch } = settings;
  if (webSearch?.provider !== "brave") return undefined;
  return webSearch.apiKey ?? (env[searchKeyVariable(settings) ?? ""]?.trim() || undefined);
}

/** Returns undefined unless a search can be made. */
export function searchServiceOf(settings: Layer, env: Env): SearchService | undefined {
  const { webSearch, noNetwork } = settings;
  if (!webSearch || noNetwork) return undefined;
  if (webSearch.provider === "searxng") return webSearch;
  const key = searchKey(settings, env);
  return key ? { provider: "brave", url: webSearch.url ?? braveUrl, key } : undefined;
}

export function searchNotices(settings: Layer, env: Env): string[] {
  if (!settings.webSearch || settings.noNetwork || searchServiceOf(settings, env)) return [];
  return [`web-search is off, since Brave needs a key. Set ${searchKeyVariable(settings)}.`];
}
