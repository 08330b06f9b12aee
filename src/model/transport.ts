/**
 * The only code that sends a key anywhere. The SDKs get it as their `fetch`, and their headers are dropped: left to
 * themselves they add keys and headers from the environment and follow redirects with them.
 */

import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { unlessAborted } from "../base/concurrency.ts";
import { parseJson } from "../base/text.ts";
import { fields } from "./assembly.ts";
import { GatewayError, replyError } from "./faults.ts";
import { apiRoot, type Gateway, versionedRoot } from "./gateway.ts";
import { exchange, type HttpRequest } from "./http.ts";
import type { AuthStyle } from "./profiles.ts";

function keyHeaders(key: string, auth: AuthStyle = "both"): Record<string, string> {
  return {
    ...((auth === "bearer" || auth === "both") && { authorization: `Bearer ${key}` }),
    ...((auth === "x-api-key" || auth === "both") && { "x-api-key": key }),
    ...(auth === "api-key" && { "api-key": key }),
  };
}

type Payload = Pick<HttpRequest, "body" | "signal">;

/** Sends a request with the gateway's credentials. After a 401 it obtains new ones and sends it once more. */
async function authorised(gateway: Gateway, url: URL, { body, signal }: Payload): Promise<IncomingMessage> {
  const { api, apiKey, auth } = gateway;
  const own = Object.fromEntries(
    Object.entries(gateway.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
  );
  const headers = {
    "user-agent": "proffer",
    "content-type": "application/json",
    // The SDK's own version is newer than most gateways know.
    ...(api === "anthropic" && { "anthropic-version": "2023-06-01" }),
    ...own,
  };
  const method = body ? "POST" : "GET";
  const credentials = apiKey || auth === "none" ? undefined : gateway.credentials;
  for (let isFirst = true; ; isFirst = false) {
    const secret = credentials
      ? await unlessAborted(signal, credentials.obtain({ url, method, headers, body }))
      : apiKey;
    const authHeaders = typeof secret === "string" ? keyHeaders(secret, auth) : secret;
    const response = await exchange(url, { method, body, signal, headers: { ...authHeaders, ...headers } });
    if (response.statusCode !== 401 || !credentials || !secret || !isFirst) return response;
    response.resume();
    credentials.forget(secret);
  }
}

/** Redirects are followed only within the endpoint's origin. */
async function followed(gateway: Gateway, url: URL, payload: Payload, hops = 0): Promise<IncomingMessage> {
  const response = await authorised(gateway, url, payload);
  const { statusCode: status = 0, headers } = response;
  if (status < 300 || status >= 400 || !headers.location) return response;
  response.resume();
  const next = new URL(headers.location, url);
  if (next.origin === url.origin && hops < 3) return followed(gateway, next, payload, hops + 1);
  throw new GatewayError("denied", `it redirects to ${next.origin}${next.pathname}, and the key does not follow`);
}

function withQuery(address: string, { endpoint }: Gateway): URL {
  const url = new URL(address);
  url.search = [new URL(endpoint).search, url.search].flatMap((query) => query.slice(1) || []).join("&");
  return url;
}

/** The endpoints that turned out to need `/v1` appended. */
const needVersion = new Set<string>();

/** Returns a successful response, or throws a `GatewayError`. */
async function send(gateway: Gateway, address: string, payload: Payload): Promise<IncomingMessage> {
  const root = apiRoot(gateway);
  const versioned = address.replace(root, () => versionedRoot(root));
  const first = needVersion.has(gateway.endpoint) ? versioned : address;
  const response = await followed(gateway, withQuery(first, gateway), payload);
  const { statusCode: status = 0, headers } = response;
  if (status < 300) return response;
  const content = (await text(response)).slice(0, 20_000);
  // Version 0.1 appended /v1 to every path that did not end in a version, and settings from then rely on it.
  if (status === 404 && first !== versioned && !gateway.profile && !gateway.endpoint.includes("?")) {
    const second = await followed(gateway, new URL(versioned), payload);
    if (second.statusCode !== 404) needVersion.add(gateway.endpoint);
    if (second.statusCode === 200) return second;
    if (second.statusCode === 404) second.resume();
    else throw replyError(second.statusCode, (await text(second)).slice(0, 20_000), second.headers["retry-after"]);
  }
  throw replyError(status, content, headers["retry-after"]);
}

/** The JSON at an address, or undefined if it is something else. With a `body` the request is a POST. */
export async function askJson(gateway: Gateway, address: string, signal: AbortSignal, body?: object): Promise<unknown> {
  return parseJson(await text(await send(gateway, address, { signal, body: body && JSON.stringify(body) })));
}

/** Obtains the credentials that a request would carry, and sends nothing to the gateway. */
export async function checkCredentials({ credentials, endpoint }: Gateway, signal: AbortSignal): Promise<void> {
  if (credentials)
    await unlessAborted(signal, credentials.obtain({ url: new URL(endpoint), method: "GET", headers: {} }));
}

/** Vertex takes a request of the Messages API with the model in the path and the version in the body. */
function forVertex(address: string, body: string): [address: string, body: string] {
  const { model, ...rest } = JSON.parse(body);
  const path = `/publishers/anthropic/models/${encodeURIComponent(model).replace("%40", "@")}:streamRawPredict`;
  const root = address.replace(/(\/publishers\/.*|\/messages)$/, "");
  return [root + path, JSON.stringify({ anthropic_version: "vertex-2023-10-16", ...rest })];
}

/** Returns the event stream. It throws for a proxy's HTML page or a JSON error, which can both come with status 200. */
async function streamIn(response: IncomingMessage): Promise<Readable> {
  const { "content-type": type = "", "content-length": length } = response.headers;
  if (/html/.test(type)) {
    response.destroy();
    throw new GatewayError("transient", "the reply is an HTML page, not a stream of events");
  }
  // A stream may be mislabelled as JSON, so the body is read ahead only if its length is given.
  if (!/json/.test(type) || length === undefined) return response;
  const content = await text(response);
  const json = parseJson(content);
  if (json === undefined) return Readable.from([Buffer.from(content)]);
  if (fields(json).error) throw replyError(undefined, content);
  throw new GatewayError("invalid", "the reply is JSON, not a stream of events");
}

/** Options for either SDK's client. Node 20's own `fetch` knows no proxy. */
export function clientOptions(
  gateway: Gateway,
  baseURL: string,
): {
  baseURL: string;
  apiKey: string;
  maxRetries: number;
  timeout: number;
  logLevel: "off";
  fetch: typeof fetch;
} {
  const viaSend = async (address: unknown, init?: RequestInit): Promise<Response> => {
    const given: [string, string] = [String(address), init?.body as string];
    const [url, sent] = gateway.profile === "vertex" && gateway.api === "anthropic" ? forVertex(...given) : given;
    const response = await send(gateway, url, { body: sent, signal: init?.signal as AbortSignal });
    const body = await streamIn(response);
    // The SDKs read a body as any async iterable of bytes, which spares a web stream for each turn.
    return { ok: true, status: 200, url: String(address), headers: new Headers(), body } as unknown as Response;
  };
  // A placeholder key keeps the SDKs from looking for one.
  return { baseURL, apiKey: "unused", maxRetries: 0, timeout: 2 ** 31 - 1, logLevel: "off", fetch: viaSend };
}
