/** Turns each way in which a request can fail into a type. Nothing else looks at a gateway's words. */

import { codeOf, messageOf } from "../base/errors.ts";
import { oneLine, parseJson } from "../base/text.ts";

export type Fault =
  /** Worth another try: overload, a rate limit, a broken or stalled stream. */
  | "transient"
  /** Nothing listens there, or the certificate is not trusted. */
  | "unreachable"
  /** The key or the model is not accepted. */
  | "denied"
  /** The account has run out. */
  | "exhausted"
  | "overflow"
  | "invalid";

export class GatewayError extends Error {
  constructor(
    readonly fault: Fault,
    message: string,
    readonly details: { retryAfterMs?: number; window?: number; outputLimit?: number; aboutImages?: boolean } = {},
  ) {
    super(oneLine(message, 600));
  }
}

const overflowWords =
  /prompt is too long|input is too long|context[ _-]?(length|window|size|limit)|request_too_large|too many tokens/i;
const windowInWords =
  /> (\d+) maximum|maximum context length is (\d+)|"n_ctx":\s*(\d+)|context size \((\d+)|\+ \d+ > (\d+)/;
const outputLimitInWords = /^max_tokens: \d+ > (\d+)|max_tokens.*(?:at most |range.*\[1, )(\d+)/;
const numberIn = (text: string, pattern: RegExp): number | undefined =>
  Number(pattern.exec(text)?.slice(1).find(Boolean)) || undefined;

const statusOfType: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};

function retryAfterMs(header: string | undefined): number | undefined {
  const ms = /^[\d.]+$/.test(header ?? "") ? Number(header) * 1000 : Date.parse(header ?? "") - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function faultOf(status: number, body: string): Fault {
  if (status === 402 || /insufficient_quota|credit balance is too low/.test(body)) return "exhausted";
  if (status === 429) return "transient";
  if (status === 413 || overflowWords.test(body)) return "overflow";
  if (status === 408 || status === 409 || status >= 500) return "transient";
  const noSuchModel = /model_not_found|(unknown|invalid|no such) model|unknown provider for model/i.test(body);
  return [401, 403, 404].includes(status) || noSuchModel ? "denied" : "invalid";
}

interface ErrorBody {
  error?: string | { type?: string; code?: unknown; message?: string };
  message?: string;
}

/** For an error reply. One that arrives with status 200 may name a status, or a type that stands for one. */
export function replyError(status: number | undefined, body: string, retryAfter?: string): GatewayError {
  const parsed = parseJson(body) as ErrorBody | undefined;
  const { type, code, message } = typeof parsed?.error === "string" ? { message: parsed.error } : (parsed?.error ?? {});
  const words = message ?? parsed?.message ?? body.replace(/<[^>]*>/g, " ");
  const named = /^[45]\d\d$/.test(String(code)) ? Number(code) : statusOfType[type ?? ""];
  return new GatewayError(
    faultOf(status ?? named ?? 500, body),
    `${status ? `HTTP ${status}` : (type ?? "error")}: ${words}`,
    {
      retryAfterMs: retryAfterMs(retryAfter),
      aboutImages: /image|multimodal|\bvision/i.test(words),
      window: numberIn(body, windowInWords),
      outputLimit: numberIn(words, outputLimitInWords),
    },
  );
}

/** For whatever a request threw. The SDKs wrap what our `fetch` throws as a cause. */
export function toGatewayError(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  if (error instanceof Error && error.cause) return toGatewayError(error.cause);
  const code = codeOf(error) ?? "";
  const unreachable =
    /^E(CONNREFUSED|NOTFOUND|HOSTUNREACH|NETUNREACH|PROTO|AI_AGAIN|PERM|ACCES)$|CERT|SSL|SIGNATURE/.test(code);
  return new GatewayError(unreachable ? "unreachable" : "transient", messageOf(error) || code);
}
