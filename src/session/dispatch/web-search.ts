/** The `web-search` verb. It runs in the host, so that the service's key never enters the sandbox. */
import type { IncomingHttpHeaders } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { withTimeout } from "../../base/concurrency.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import { oneLine, parseJson, someOf } from "../../base/text.ts";
import { readErrorBody } from "../../model/error-body.ts";
import { exchange } from "../../model/http.ts";
import { bodyOf } from "../../model/http-body.ts";
import type { Gate } from "../../network/gate.ts";
import type { SearchService } from "../../settings/web-search.ts";
import { wrongCall } from "../../tools/arguments.ts";
import type { ToolResult } from "../../tools/tool-process.ts";
import type { Reporter } from "../reporter.ts";
import { type Found, maxHits, searchOf } from "./search-services.ts";

const limits = { bytes: 2 * 1024 * 1024, seconds: 30, queryLength: 2000, tries: 5, waitSecs: 3 };
const usualHeaders = { "user-agent": "proffer", accept: "application/json", "accept-encoding": "gzip" };
const checkAddress = "Check the url in the setting `webSearch`.";

/** Brave lists its windows side by side, such as a second and a month. Those that are used up decide the wait. */
function secondsToWait(headers: IncomingHttpHeaders): number {
  const numbers = (name: string): number[] => String(headers[name]).split(",").map(Number);
  const remaining = numbers("x-ratelimit-remaining");
  const allowed = numbers("x-ratelimit-limit");
  const resets = numbers("x-ratelimit-reset").filter((_, at) => remaining[at] === 0 && allowed[at] !== 0);
  return resets.length > 0 ? Math.max(...resets) : Number(headers["retry-after"]);
}

/** It follows no redirect, which would take the key to another address. */
async function get(url: URL, headers: Record<string, string>, signal: AbortSignal, gate?: Gate) {
  for (let tries = 1; ; tries++) {
    const response = await exchange(url, { method: "GET", headers: { ...usualHeaders, ...headers }, signal, gate });
    const body = (await bodyOf(response, limits.bytes)).toString();
    const { statusCode: status = 0 } = response;
    const seconds = secondsToWait(response.headers);
    if (status !== 429 || tries === limits.tries || !(seconds <= limits.waitSecs)) return { status, body };
    await sleep(Math.max(1, seconds) * 1000, undefined, { signal });
  }
}

function listing({ hits, silent = [] }: Found): ToolResult {
  const entries = hits.slice(0, maxHits).map(({ url, title, excerpt, date }, at) => {
    const day = /^\d{4}-\d\d-\d\d/.exec(date ?? "")?.[0];
    const heading = `${at + 1}. ${oneLine(title || "(no title)", 200)}${day ? ` (${day})` : ""}`;
    return [heading, oneLine(url, 2000), oneLine(excerpt ?? "", 400)].filter(Boolean).join("\n");
  });
  if (entries.length > 0) return { text: entries.join("\n\n"), failed: false };
  if (silent.length === 0) return { text: "No results.", failed: false };
  return { text: `No results, and these engines did not answer: ${oneLine(someOf(silent), 500)}`, failed: true };
}

export async function webSearch(
  args: readonly string[],
  service: SearchService,
  { redactor, notify }: Pick<Reporter, "redactor" | "notify">,
  signal: AbortSignal,
  gate?: Gate,
): Promise<ToolResult> {
  const query = (args[0] === "--" ? args.slice(1) : args).join(" ").replace(/\s+/g, " ").trim();
  if (!query) throw wrongCall("A QUERY is needed.");
  if (query.length > limits.queryLength) throw wrongCall(`A QUERY can have at most ${limits.queryLength} characters.`);
  const search = searchOf(service, query);
  const failure = (reason: string, remedy?: string): ToolResult => {
    const text = `The search with ${search.name} failed: ${oneLine(redactor.text(reason), 400).replace(/\.?$/, ".")}`;
    if (remedy) notify(`${text} ${remedy}`);
    return { text, failed: true };
  };
  const timed = withTimeout(signal, limits.seconds * 1000);
  try {
    const { status, body } = await get(search.url, search.headers, timed, gate);
    if (status >= 300 && status < 400) return failure(`HTTP ${status}, and redirects are not followed`, checkAddress);
    if (status !== 200) {
      const { cause, codes } = readErrorBody(body);
      return failure(`HTTP ${status}: ${cause}`, status === 404 ? checkAddress : search.remedy(status, codes));
    }
    // A service may quote the request, key included.
    const found = await search.read(redactor.data(parseJson(body)));
    return found ? listing(found) : failure("the answer is not that service's JSON", checkAddress);
  } catch (error) {
    if (signal.aborted) return { text: "Cancelled.", failed: true };
    if (timed.aborted) return failure(`no whole answer came within ${limits.seconds} s`);
    const isUnreachable = ["ECONNREFUSED", "ENOTFOUND"].includes(codeOf(error) ?? "");
    return failure(messageOf(error) || String(codeOf(error)), isUnreachable ? checkAddress : undefined);
  }
}
