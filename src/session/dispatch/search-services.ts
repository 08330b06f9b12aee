/** What each search service is sent, and how its answer is read. */
import * as z from "zod";
import type { SearchService } from "../../settings/web-search.ts";
import { wrongCall } from "../../tools/arguments.ts";

export interface Found {
  hits: Array<{ url: string; title?: string | null; excerpt?: string | null; date?: string | null }>;
  /** The engines of a SearXNG that did not answer, each with its reason. */
  silent?: string[];
}

interface Search {
  name: string;
  url: URL;
  headers: Record<string, string>;
  /** Returns undefined if the JSON is not this service's. */
  read(json: unknown): Promise<Found | undefined> | Found | undefined;
  /** What the user can do about an error reply, if the cause is in the set-up. */
  remedy(status: number, codes: readonly string[]): string | undefined;
}

export const maxHits = 10;

const text = z.string().nullish().catch(undefined);
/** A result without an address, such as an answer box, is left out. */
const listOf = <T>(item: z.ZodType<T>) =>
  z.array(z.unknown()).transform((list) => list.flatMap((one) => item.safeParse(one).data ?? []));

const searxngAnswer = z.object({
  results: listOf(z.object({ url: z.string(), title: text, content: text, publishedDate: text })),
  unresponsive_engines: z.array(z.array(z.string())).catch([]),
});
const braveAnswer = z.object({
  type: z.literal("search"),
  web: z
    .object({ results: listOf(z.object({ url: z.string(), title: text, description: text, page_age: text })) })
    .nullish(),
});

function withParameters(address: string, parameters: Record<string, string>): URL {
  const url = new URL(address);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url;
}

function searxng(address: string, query: string): Search {
  const url = withParameters(address, { q: query, format: "json" });
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  return {
    name: "SearXNG",
    url,
    headers: {},
    read(json) {
      const { data } = searxngAnswer.safeParse(json);
      return (
        data && {
          hits: data.results.map(({ content, publishedDate, ...hit }) => ({
            ...hit,
            excerpt: content,
            date: publishedDate,
          })),
          silent: data.unresponsive_engines.map((engine) => engine.join(": ")),
        }
      );
    },
    remedy: (status) =>
      ({
        403: "Add json to search.formats in that SearXNG's settings.yml.",
        429: "Its limiter takes proffer for a bot: turn off server.limiter, or add your address to its pass_ip list.",
      })[status],
  };
}

function brave(address: string, key: string, query: string): Search {
  if ([...query].length > 400 || query.split(" ").length > 50) {
    throw wrongCall("A QUERY can have at most 400 characters and 50 words.");
  }
  return {
    name: "Brave",
    url: withParameters(address, { q: query, count: String(maxHits), text_decorations: "false" }),
    headers: { "x-subscription-token": key },
    async read(json) {
      const { data } = braveAnswer.safeParse(json);
      if (!data) return undefined;
      // Even without decorations, an excerpt is HTML.
      const { convert } = await import("html-to-text");
      const hits = (data.web?.results ?? []).slice(0, maxHits).map(({ description, page_age, ...hit }) => ({
        ...hit,
        excerpt: convert((description ?? "").slice(0, 4000), { wordwrap: false, limits: { maxDepth: 20 } }),
        date: page_age,
      }));
      return { hits };
    },
    remedy(status, codes) {
      if (status === 401 || codes.includes("SUBSCRIPTION_TOKEN_INVALID"))
        return "Check the key that `webSearch` names.";
      return status === 429 || status === 402 ? "Check the limits of your Brave plan." : undefined;
    },
  };
}

export function searchOf(service: SearchService, query: string): Search {
  return service.provider === "brave" ? brave(service.url, service.key, query) : searxng(service.url, query);
}
