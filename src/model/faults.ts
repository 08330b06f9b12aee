/** Classifies the ways in which a request can fail. */

import { codeOf, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { readErrorBody } from "./error-body.ts";

export type Fault =
  /** Worth another try: overload, a rate limit, a broken or stalled stream. */
  | "transient"
  /** Nothing listens at the endpoint, or the certificate is not trusted. */
  | "unreachable"
  /** The key or the model is not accepted. */
  | "denied"
  /** The account has no credit left, or has reached a spend limit. */
  | "exhausted"
  | "overflow"
  | "invalid";

export interface FaultDetails {
  /** The HTTP status, or the one that an error inside a stream stands for. */
  status?: number;
  /** The field of the request that the server blames. */
  param?: string;
  retryAfterMs?: number;
  window?: number;
  outputLimit?: number;
  aboutImages?: boolean;
}

export class GatewayError extends Error {
  constructor(
    readonly fault: Fault,
    message: string,
    readonly details: FaultDetails = {},
  ) {
    super(oneLine(message, 600));
  }
}

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const overflowWords = anyOf(
  /(prompt|input) (is )?too long|context[ _-]?(length|window|size|limit)|\brequest_too_large|too many tokens/,
  /input token count.*exceeds/, // Gemini
  /maximum (prompt|allowed input) length/, // xAI, OpenRouter
  /reduce the length of the messages/, // Groq, Cerebras
  /exceeded model token limit|token limit exceeded/, // Kimi
  /prompt exceeds max length/, // Z.ai
  /token count of \d+ exceeds|range of input length|body exceeds \d+ bytes/, // Copilot, DashScope, proxies
);
/** A rate limit also speaks of too many tokens. */
const rateLimitWords = /rate[ _-]?limit|too many requests|throttl|tokens per (min|hour|day)|please wait before/i;
/** One request is larger than a whole minute's limit, so no wait helps. OpenAI answers 429 then, and Groq 413. */
const overMinuteLimit = /request too large for .* tokens per min.*?: limit (\d+)/i;
const exhaustedWords = anyOf(
  /insufficient[ _](quota|balance|credits)|credit balance is too low|billing_hard_limit/,
  /reached your (specified )?(workspace )?API usage limits|spend(ing)?[ _]limit/, // Anthropic, xAI
  /credit_balance_exhausted|organization_usage_limit_exceeded/, // OpenAI
  /exceeded_current_quota/, // Kimi
  /key limit exceeded|budget_exceeded|budget has been exceeded/, // OpenRouter, LiteLLM
);
/** Gemini and xAI refuse a bad key with status 400, and many servers use it for an unknown model. */
const deniedWords = anyOf(
  /model_not_found|(unknown|invalid|no such) model|unknown provider for model|not a valid model|model not exist/,
  /api[ _]key[ _](not valid|invalid)|(incorrect|invalid)[ _]api[ _]key|pass a valid api key/,
);
const windowInWords = anyOf(
  overMinuteLimit,
  /> (\d+) maximum|\+ \d+ > (\d+)/,
  /maximum (?:context|prompt|allowed input) length (?:is |of |\()(\d[\d,]*)/,
  /context (?:size|length) (?:\(|is |of only )(\d[\d,]*)|with (\d+) maximum context/,
  /tokens allowed \(?(\d+)|model token limit: (\d+)|while limit is (\d+)|exceeds the limit of (\d+)/,
);
const outputLimitInWords = /^max_tokens: \d+ > (\d+)|max_tokens.*(?:at most |range.*\[1, )(\d+)/;
/** The name of a model, such as `grok-vision-beta`, says nothing about images. */
const imageWords = /(?<!-)(image|multimodal|\bvision)(?!-\w)/i;

const numberIn = (text: string, pattern: RegExp): number | undefined =>
  Number(pattern.exec(text)?.slice(1).find(Boolean)?.replaceAll(",", "")) || undefined;

const statusOfType = new Map([
  ["invalid_request_error", 400],
  ["invalid_prompt", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
]);

function statusOfCode(code: string): number | undefined {
  if (/^[45]\d\d$/.test(code)) return Number(code);
  // The Responses API has a dozen codes for an image that it cannot use.
  return statusOfType.get(code) ?? (/image|_policy/.test(code) ? 400 : undefined);
}

function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^[\d.]+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function faultOf(status: number, words: string): Fault {
  // Groq could not parse what the model wrote, and another sample usually works.
  if (/tool_use_failed|output_parse_failed/.test(words)) return "transient";
  if (status === 402 || exhaustedWords.test(words)) return "exhausted";
  if (status === 413 || overMinuteLimit.test(words)) return "overflow";
  if (status === 401) return "denied";
  if (status === 429 || rateLimitWords.test(words)) return "transient";
  if (overflowWords.test(words)) return "overflow";
  if ([408, 409, 498].includes(status) || status >= 500) return "transient";
  return status === 403 || status === 404 || deniedWords.test(words) ? "denied" : "invalid";
}

/** Classifies an error reply. One that arrives with status 200 may name a status, or a type that stands for one. */
export function replyError(httpStatus: number | undefined, body: string, retryAfter?: string): GatewayError {
  const { cause, codes, param } = readErrorBody(body);
  const status = httpStatus ?? codes.map(statusOfCode).find(Boolean);
  const label = httpStatus ? `HTTP ${httpStatus}` : (codes.find((code) => code !== "error") ?? "error");
  return new GatewayError(faultOf(status ?? 500, `${cause} ${codes.join(" ")}`), `${label}: ${cause}`, {
    status,
    param,
    // Gemini names the wait in the body.
    retryAfterMs: retryAfterMs(retryAfter ?? /"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]),
    aboutImages: status !== 429 && imageWords.test(cause),
    window: numberIn(cause, windowInWords) ?? numberIn(body, /"n_ctx\\?":\s*(\d+)/),
    outputLimit: numberIn(cause, outputLimitInWords),
  });
}

/** Classifies whatever a request threw. The SDKs wrap what our `fetch` throws as a cause. */
export function toGatewayError(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  if (error instanceof Error && error.cause) return toGatewayError(error.cause);
  const code = codeOf(error) ?? "";
  const unreachable =
    /^E(CONNREFUSED|NOTFOUND|HOSTUNREACH|NETUNREACH|PROTO|AI_AGAIN|PERM|ACCES)$|CERT|SSL|SIGNATURE/.test(code);
  return new GatewayError(unreachable ? "unreachable" : "transient", messageOf(error) || code);
}
