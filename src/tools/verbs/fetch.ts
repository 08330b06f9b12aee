import type { IncomingMessage } from "node:http";
import { MIMEType } from "node:util";
import { codeOf, exitCodes, messageOf, ProfferError } from "../../base/errors.ts";
import { imageTypeOf, maxImageBytes } from "../../base/images.ts";
import { byteSize, oneLine } from "../../base/text.ts";
import { exchange } from "../../model/http.ts";
import { bodyOf } from "../../model/http-body.ts";
import type { Guard } from "../../permissions/paths.ts";
import { onlyArgument, refusal, wrongCall } from "../arguments.ts";
import { storedPage } from "../output/page.ts";
import { checkHost, NeedsApproval } from "../permissions.ts";
import type { Verb } from "../verb.ts";

const limits = { bytes: 5 * 1024 * 1024, seconds: 30, redirects: 10 };
const headers = {
  "user-agent": "proffer",
  accept: "text/markdown, text/*;q=0.9, */*;q=0.5",
  "accept-encoding": "gzip",
};

function webAddress(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw wrongCall(`"${oneLine(text, 200)}" is not a URL that starts with http:// or https://.`);
}

async function get(url: URL, signal: AbortSignal, guard?: Guard, hops = 0): Promise<[IncomingMessage, URL]> {
  checkHost(url, guard);
  const response = await exchange(url, { method: "GET", headers, signal });
  const { location } = response.headers;
  if (!location || !String(response.statusCode).startsWith("3")) return [response, url];
  response.destroy();
  if (hops === limits.redirects) throw new Error(`it redirects more than ${limits.redirects} times`);
  return get(webAddress(location, url), signal, guard, hops + 1);
}

function decode(bytes: Buffer, contentType: string): string {
  try {
    const inPage = /<meta[^>]*charset=["']?([\w-]+)/i.exec(bytes.toString("latin1", 0, 1024))?.[1];
    return new TextDecoder(new MIMEType(contentType).params.get("charset") ?? inPage).decode(bytes);
  } catch {
    // The type or its charset is unknown.
    return new TextDecoder().decode(bytes);
  }
}

async function htmlAsText(html: string): Promise<string> {
  const { convert } = await import("html-to-text");
  return convert(html, {
    wordwrap: false,
    limits: { maxDepth: 200 },
    selectors: [
      ...["nav", "img", "svg", "template"].map((selector) => ({ selector, format: "skip" })),
      ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
      { selector: "a", options: { hideLinkHrefIfSameAsText: true } },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
    ],
  });
}

export const fetchVerb: Verb = {
  name: "fetch",
  usage: "fetch URL",
  about: "a web page as text",
  effect: "reads",
  async run(args, { signal, outputs, number, unpaged, guard }) {
    const asked = webAddress(onlyArgument(args, "URL").trim());
    const deadline = AbortSignal.timeout(limits.seconds * 1000);
    const { response, url, bytes } = await get(asked, AbortSignal.any([signal, deadline]), guard)
      .then(async ([response, url]) => ({ response, url, bytes: await bodyOf(response, limits.bytes) }))
      .catch((error) => {
        if (error instanceof NeedsApproval || (error instanceof ProfferError && error.exitCode === exitCodes.refused))
          throw error;
        const reason = deadline.aborted
          ? `no whole answer within ${limits.seconds} s`
          : messageOf(error) || codeOf(error);
        throw refusal(`Cannot fetch ${asked.href}: ${reason}`, "");
      });
    const {
      statusCode = 0,
      headers: { "content-type": type = "" },
    } = response;
    const heading = `${statusCode} ${oneLine(url.href, 400)}`;
    const failed = statusCode >= 400;
    const mediaType = bytes.length <= maxImageBytes && imageTypeOf(bytes);
    if (mediaType) return { text: heading, failed, image: { mediaType, data: bytes.toString("base64") } };
    const text = decode(bytes, type);
    if (text.includes("\0"))
      return { text: `${heading} is binary (${oneLine(type, 80)}, ${byteSize(bytes.length)}).`, failed };

    const readable = /html/i.test(type) ? await htmlAsText(text) : text;
    return { text: `${heading}\n${unpaged ? readable : await storedPage(readable, { outputs, number })}`, failed };
  },
};
