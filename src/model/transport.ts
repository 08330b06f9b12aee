/**
 * The only code that sends a key anywhere. The SDKs get it as their `fetch`, and their headers are dropped: left to
 * themselves they add keys and headers from the environment and follow redirects with them.
 */

import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { parseJson } from "../base/text.ts";
import { fields } from "./assembly.ts";
import { GatewayError, replyError } from "./faults.ts";
import type { Gateway } from "./gateway.ts";
import { exchange, type Sending } from "./http.ts";
import { Headers } from "./web-classes.ts";

function headersFor({ api, apiKey }: Gateway): Record<string, string> {
  return {
    "user-agent": "proffer",
    "content-type": "application/json",
    // The SDK's own version is newer than most gateways know.
    ...(api === "anthropic" && { "anthropic-version": "2023-06-01" }),
    ...(apiKey && { "x-api-key": apiKey, authorization: `Bearer ${apiKey}` }),
  };
}

/** A successful response, or a `GatewayError`. Redirects are followed only within the endpoint's origin. */
export async function send(
  gateway: Gateway,
  address: string,
  sending: Pick<Sending, "body" | "signal">,
  hops = 0,
): Promise<IncomingMessage> {
  const url = new URL(address);
  const response = await exchange(url, {
    ...sending,
    method: sending.body ? "POST" : "GET",
    headers: headersFor(gateway),
  });
  const { statusCode: status = 0, headers } = response;
  if (status < 300) return response;
  const content = (await text(response)).slice(0, 20_000);
  if (status >= 400 || !headers.location) throw replyError(status, content, headers["retry-after"]);
  const next = new URL(headers.location, url);
  if (next.origin === url.origin && hops < 3) return send(gateway, next.href, sending, hops + 1);
  throw new GatewayError("denied", `it redirects to ${next.origin}${next.pathname}, and the key does not follow`);
}

/** Proxies answer with a page, and some gateways with an error in JSON, and both under status 200. */
async function streamIn(response: IncomingMessage): Promise<Readable> {
  const { "content-type": type = "", "content-length": length } = response.headers;
  if (/html/.test(type)) {
    response.destroy();
    throw new GatewayError("transient", "the reply is an HTML page, not a stream of events");
  }
  // It may be a stream under the wrong name, so only a body that is complete is read ahead.
  if (!/json/.test(type) || length === undefined) return response;
  const content = await text(response);
  const json = parseJson(content);
  if (json === undefined) return Readable.from([Buffer.from(content)]);
  if (fields(json).error) throw replyError(undefined, content);
  throw new GatewayError("invalid", "the reply is JSON, not a stream of events");
}

/** Options for either SDK's client. Node's own `fetch` would cost a WebAssembly parser and 20 MB at start-up. */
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
    const response = await send(gateway, String(address), {
      body: init?.body as string,
      signal: init?.signal as AbortSignal,
    });
    const body = await streamIn(response);
    // The SDKs read a body as any async iterable of bytes, which spares a web stream for each turn.
    return { ok: true, status: 200, url: String(address), headers: new Headers(), body } as unknown as Response;
  };
  // A placeholder key keeps the SDKs from looking for one.
  return { baseURL, apiKey: "unused", maxRetries: 0, timeout: 2 ** 31 - 1, logLevel: "off", fetch: viaSend };
}
