// Stand-ins for the two search services, each a request handler that refuses what the real one refuses.
import { gzipSync } from "node:zlib";

function send(request, response, status, json, headers = {}) {
  const zips = /\bgzip\b/.test(request.headers["accept-encoding"] ?? "");
  response.writeHead(status, {
    "content-type": "application/json",
    ...(zips && { "content-encoding": "gzip" }),
    ...headers,
  });
  response.end(zips ? gzipSync(JSON.stringify(json)) : JSON.stringify(json));
}

/**
 * Source: https://docs.searxng.org/dev/search_api. It answers at / and /search, `q` is required, and a format that
 * `search.formats` does not list gets 403. `answer` gives the fields of the reply to a query.
 */
export function searxng(answer, { base = "", formats = ["html", "json"] } = {}) {
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://searxng");
    const page = (status, text) => response.writeHead(status, { "content-type": "text/html" }).end(`<h1>${text}</h1>`);
    const [query, format] = [searchParams.get("q"), searchParams.get("format") ?? "html"];
    if (![`${base}/`, `${base}/search`].includes(pathname)) return page(404, "Not Found");
    if (!formats.includes(format)) return page(403, "Forbidden");
    if (format === "html") return page(200, "Results");
    if (!query) return send(request, response, 400, { error: "No query" });
    send(request, response, 200, { query, results: [], answers: [], unresponsive_engines: [], ...answer(query) });
  };
}

/**
 * Sources: https://api-dashboard.search.brave.com/api-reference/web/search/get for the header and the parameters, and
 * https://api.search.brave.com/app/documentation/web-search/response-headers for the rate limits. The error bodies are
 * shaped like those in public bug reports. The plan allows one request a second, and `monthly` in all.
 */
export function brave(key, resultsFor, { monthly = 2000 } = {}) {
  let [used, lastAt] = [0, 0];
  return (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://brave");
    const refuse = (status, code, detail, headers) =>
      send(request, response, status, { type: "ErrorResponse", error: { status, code, detail, meta: {} } }, headers);
    const { accept = "application/json", "cache-control": cache = "no-cache" } = request.headers;
    const [query, count] = [searchParams.get("q") ?? "", Number(searchParams.get("count") ?? 20)];
    if (request.method !== "GET" || pathname !== "/res/v1/web/search") return refuse(404, "NOT_FOUND", "Not found");
    if (request.headers["x-subscription-token"] !== key) {
      return refuse(422, "SUBSCRIPTION_TOKEN_INVALID", "The provided subscription token is invalid.");
    }
    const fits = query && [...query].length <= 400 && query.split(/\s+/).length <= 50 && count >= 1 && count <= 20;
    if (!fits || !["application/json", "*/*"].includes(accept) || cache !== "no-cache") {
      return refuse(422, "VALIDATION", "Unable to validate request parameter(s)");
    }
    if (used === monthly || Date.now() - lastAt < 1000) {
      return refuse(429, "RATE_LIMITED", "Request rate limit exceeded for plan.", {
        "x-ratelimit-limit": `1, ${monthly}`,
        "x-ratelimit-remaining": `0, ${monthly - used}`,
        "x-ratelimit-reset": "1, 1419704",
      });
    }
    [used, lastAt] = [used + 1, Date.now()];
    const results = resultsFor(query).slice(0, count);
    send(request, response, 200, {
      type: "search",
      query: { original: query },
      ...(results[0] && { web: { results } }),
    });
  };
}
