/** Calls a forge's JSON API. The token goes to the API's origin and nowhere else. */

import type { IncomingHttpHeaders } from "node:http";
import { text } from "node:stream/consumers";
import type * as z from "zod";
import { withTimeout } from "../base/concurrency.ts";
import { messageOf, ProfferError } from "../base/errors.ts";
import { oneLine, parseJson } from "../base/text.ts";
import { exchange } from "../model/http.ts";

export interface Service {
  name: "GitHub" | "GitLab";
  /** The API's URL, without a trailing slash. */
  root: string;
  token: string;
  /** The variable that the token came from. */
  variable: string;
  signal?: AbortSignal;
}

interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  json: unknown;
}

const timeoutMs = 60_000;
const maxPages = 100;
const maxTailBytes = 512 * 1024;
const rights = { GitHub: "write access to contents and pull requests", GitLab: "the api scope and the Developer role" };

/** GitHub has `message` and `errors`; GitLab has `error`, or a `message` that may be a list or a map of lists. */
function wordsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  const { message, errors, error, error_description } = value as Record<string, unknown>;
  const named = [message, errors, error, error_description].flatMap(wordsIn);
  if (named.length > 0) return named;
  if (Array.isArray(value)) return value.flatMap(wordsIn);
  return [
    Object.entries(value)
      .map(([name, part]) => `${name}: ${wordsIn(part).join(", ")}`)
      .join(", "),
  ];
}

function hintFor({ name, variable }: Service, { status, headers }: Reply, words: string): string {
  const reset = Number(headers["x-ratelimit-reset"] ?? headers["ratelimit-reset"]) - Date.now() / 1000;
  const wait = Math.ceil(Number(headers["retry-after"] ?? reset));
  if (status === 429 || (status === 403 && (headers["x-ratelimit-remaining"] === "0" || /rate limit/i.test(words)))) {
    return `That is its rate limit. Wait ${wait > 0 ? `${wait} s` : "a minute"}.`;
  }
  if (status === 401) return `Set ${variable} to a token that is valid.`;
  if (/Actions is not permitted/.test(words)) {
    return "Let workflows create pull requests, in the repository's Settings, Actions, General.";
  }
  if (status === 403 || status === 404) return `Check the repository's name, and that ${variable} has ${rights[name]}.`;
  return status >= 500 ? `Wait until ${name} works again.` : `Fix what ${name} names, or use --push-only.`;
}

export class Api {
  constructor(
    readonly service: Service,
    private readonly headers: Record<string, string> = {},
  ) {}

  /** `url` is absolute. */
  async call<T>(method: string, url: string, schema: z.ZodType<T>, body?: object): Promise<T> {
    return this.#parse(schema, await this.#send(method, new URL(url), body && JSON.stringify(body)));
  }

  /** Reads the end of a log. The forge may send us on to its storage, which is asked without the token. */
  async tail(url: string): Promise<string> {
    const { name, token, signal = new AbortController().signal } = this.service;
    const limited = withTimeout(signal, timeoutMs);
    for (let [next, hops] = [new URL(url), 0]; ; hops++) {
      const isOwn = next.origin === new URL(url).origin;
      const headers = { "user-agent": "proffer", ...(isOwn && { authorization: `Bearer ${token}`, ...this.headers }) };
      const response = await exchange(next, { method: "GET", headers, signal: limited });
      let end = Buffer.alloc(0);
      for await (const chunk of response) end = Buffer.concat([end, chunk]).subarray(-maxTailBytes);
      const { statusCode: status = 0, headers: given } = response;
      if (status < 300) return end.toString();
      if (status >= 400 || !given.location || hops === 3) throw new Error(`${name} answered ${status}.`);
      next = new URL(given.location, next);
    }
  }

  /** Returns the items of every page. With `field`, a page is an object that has them under that name. */
  async list<T>(url: string, schema: z.ZodType<T>, field?: string): Promise<T[]> {
    const items: T[] = [];
    const next = new URL(url);
    for (let page = 1; page <= maxPages; page++) {
      const reply = await this.#send("GET", next);
      const json = field ? (Object(reply.json)[field] ?? []) : reply.json;
      const found = this.#parse(schema.array(), { ...reply, json });
      items.push(...found);
      const link = /<([^>]+)>\s*;\s*rel="next"/.exec(String(reply.headers.link))?.[1];
      // Only the link's query is used, because a forge behind a proxy may link to itself by another name.
      if (link) next.search = new URL(link, next).search;
      // Gitea gives a total and no link.
      else if (found.length > 0 && items.length < Number(reply.headers["x-total-count"]))
        next.searchParams.set("page", String(page + 1));
      else return items;
    }
    const message = `${this.service.name} lists more than ${maxPages} pages.`;
    throw new ProfferError("refused", message, "Use --push-only, and open the pull request by hand.");
  }

  #parse<T>(schema: z.ZodType<T>, { json }: Reply): T {
    const parsed = schema.safeParse(json);
    if (parsed.success) return parsed.data;
    const { name, root } = this.service;
    const hint = `Check that this is the API's address, such as https://HOST/api/${name === "GitHub" ? "v3" : "v4"}.`;
    throw new ProfferError("refused", `${root} does not answer as ${name} does.`, hint);
  }

  async #exchange(method: string, url: URL, body?: string): Promise<Reply> {
    const { token, signal = new AbortController().signal } = this.service;
    const headers = {
      "user-agent": "proffer",
      authorization: `Bearer ${token}`,
      ...(body && { "content-type": "application/json" }),
      ...this.headers,
    };
    const response = await exchange(url, { method, headers, body, signal: withTimeout(signal, timeoutMs) });
    return { status: response.statusCode ?? 0, headers: response.headers, json: parseJson(await text(response)) };
  }

  async #send(method: string, url: URL, body?: string, hops = 0): Promise<Reply> {
    const { name, root } = this.service;
    const reply = await this.#exchange(method, url, body).catch((cause) => {
      const message = `Cannot reach ${name} at ${root}: ${messageOf(cause) || "the connection failed"}`;
      throw new ProfferError("refused", message, "Check the address, the network and HTTPS_PROXY.", { cause });
    });
    const { status, headers, json } = reply;
    if (status < 300) return reply;
    if (status < 400 && headers.location) {
      // A repository that was renamed answers with a redirect.
      const next = new URL(headers.location, url);
      if (next.origin === url.origin && hops < 3) return this.#send(method, next, body, hops + 1);
      const message = `${root} redirects to ${next.origin}, and the token does not follow.`;
      throw new ProfferError("refused", message, "Give the API's own address.");
    }
    const words = oneLine(wordsIn(json).join("; "), 600);
    const message = `${name} answered ${status} to ${method} ${url.pathname}${words ? `: ${words}` : "."}`;
    throw new ProfferError("refused", message, hintFor(this.service, reply, words));
  }
}
